"""Nodes that cannot run jobs make a run fail, with the cause in plain words."""

import json

import pytest

from faultkit import ONE_GPU_GONE

NEW = "slurmwright: new, and not checked yet"
# slurmd registers and the health check passes, but no task can start.
NO_PROGRAMS = tuple(f"chmod o{sign}x /usr/bin/printenv /usr/bin/python3" for sign in "-+")


@pytest.fixture
def topology(tmp_path):
    def with_only(nodes):
        (tmp_path / "topology.conf").write_text(f"SwitchName=leaf Nodes={nodes}\n")
        return {
            "slurm_config": {"TopologyPlugin": "topology/tree"},
            "slurm_files": {"topology.conf": str(tmp_path / "topology.conf")},
        }

    return with_only


def drained(reason):
    update = "scontrol update NodeName=node2"
    return f"{update} State=DRAIN Reason='{reason}'", f"{update} State=UNDRAIN; true"


def after_the_summary(run):
    assert "TASK [summary : Summary]" in run.output, run.output[-3000:]
    return run.text.partition("TASK [summary : Summary]")[2]


def test_a_node_on_which_jobs_fail_fails_a_run_that_changes_nothing(lab):
    with lab.planted("node2", *NO_PROGRAMS):
        run = lab.failure("site")
    assert "A test GPU job ran on node1." in after_the_summary(run)
    assert "node2: a test GPU job failed" in after_the_summary(run)
    assert "Permission denied" in after_the_summary(run)
    assert run.changed_hosts == set()


@pytest.mark.usefixtures("restored")
def test_a_good_change_is_kept_though_a_node_was_broken_before_it(lab):
    with lab.planted("node2", *NO_PROGRAMS):
        run = lab.failure("site", slurm_config={"KillWait": 19})
    assert "node2: a test GPU job failed" in after_the_summary(run)
    assert "KillWait=19" in lab.root("node0").output("cat /var/lib/slurmwright/last-good/slurm.conf")


def test_a_node_that_slurm_drained_fails_the_run(lab):
    with lab.planted("node0", *drained("Kill task failed")):
        assert "node2: it is out of service" in after_the_summary(lab.failure("site"))
        assert "- drained (node2)" in lab.failure("doctor").text
        assert lab.node_state("node2") == "drained Kill task failed"


def test_a_node_that_lost_a_gpu_fails_the_run(lab):
    with lab.planted("node2", *ONE_GPU_GONE):
        assert "it shows 1 of its 2 GPUs" in after_the_summary(lab.failure("site"))
    assert "Checked and in service: node2" in lab.site().text


def test_a_change_that_leaves_a_node_out_of_the_topology_is_rolled_back(lab, user, topology):
    reason = lab.failure("site", **topology("node1")).text.rpartition("rolled back")[2]
    assert "node2: a test GPU job failed" in reason
    assert "topology.conf" in reason
    assert user.output("srun --immediate=20 --nodelist=node2 hostname") == "node2"


@pytest.mark.usefixtures("restored")
def test_a_new_node_that_the_topology_lacks_is_not_let_in(lab, topology):
    lab.play("remove_node", nodes="node2")
    lab.site(**topology("node1"))
    try:
        run = lab.failure("add_node", nodes="node2", **topology("node1"))
        assert "Checked and in service" not in run.text
        assert "topology.conf" in after_the_summary(run)
        assert lab.node_state("node2") == f"drained {NEW}"
    finally:
        run = lab.site(**topology("node[1-2]"))
    assert "Checked and in service: node2" in run.text


def test_after_a_run_with_bad_cores_the_nodes_take_jobs(lab, user):
    gpus = [{"Type": "v100", "File": "/dev/nvidia[0-1]", "Cores": "0-63"}]
    # Slurm gives no reason for this drain, and may go on showing that of an earlier one.
    for name in ("node1", "node2"):
        update = f"scontrol update NodeName={name}"
        lab.root("node0").output(f"{update} State=DRAIN Reason='new fan' && {update} State=UNDRAIN")
    if lab.system == "debian12":
        # Slurm 22.05 ignores cores that a node lacks, so there is nothing to roll back.
        assert "rolled back" not in lab.site(slurm_gpus=gpus).text
    else:
        assert "rolled back" in lab.failure("site", slurm_gpus=gpus).text
    assert [lab.node_state(name) for name in ("node1", "node2")] == ["idle none"] * 2
    assert sorted(user.output("srun --immediate=20 -N2 --gres=gpu:1 hostname").split()) == ["node1", "node2"]


def test_a_spank_plugin_that_does_not_load_is_named(lab, user, tmp_path):
    (tmp_path / "plugstack.conf").write_text("required /usr/lib/absent.so\n")
    run = lab.failure(
        "site",
        slurm_files={"plugstack.conf": str(tmp_path / "plugstack.conf")},
        slurm_registration_timeout=30,
    )
    reason = run.output.rpartition("rolled back")[2]
    assert "\\n" not in reason, reason
    assert "/usr/lib/absent.so" in reason
    assert "A SPANK plugin does not load" in reason
    assert sorted(user.output("srun --immediate=20 -N2 hostname").split()) == ["node1", "node2"]


@pytest.mark.parametrize("options", [[], ["--check"]], ids=["", "check"])
def test_the_doctor_tries_a_job_on_each_node(lab, tmp_path, options):
    with lab.planted("node2", *NO_PROGRAMS):
        run = lab.failure("doctor", *options, slurm_doctor_json=str(tmp_path / "report.json"))
    report = json.loads((tmp_path / "report.json").read_text())
    assert [(finding["kind"], finding["hosts"]) for finding in report["findings"]] == [
        ("job_fails", ["node2"])
    ]
    assert "A test GPU job ran on node1." in run.text
    assert run.changed_hosts == set()


def test_the_doctor_vouches_only_for_hosts_that_it_examined(lab):
    assert "Not examined: node[0,2]" in lab.play("doctor", "--limit", "node1").text
    lab.play("remove_node", nodes="node2")
    try:
        run = lab.failure("doctor", "--limit", "node2")
    finally:
        lab.play("add_node", nodes="node2")
    assert "no fault" not in run.text
    assert "not_examined" in run.text

"""These run in order, on one cluster."""

import base64
import re

import pytest

from labkit import eventually

ADMINS_DRAIN = "drained new fan"
ROLLED_BACK = "The change failed, and was rolled back"


@pytest.fixture(scope="module", autouse=True)
def admins_drain(lab):
    lab.root("node0").output("scontrol update NodeName=node2 State=DRAIN Reason='new fan'")


@pytest.fixture(autouse=True)
def nothing_is_lost(lab, jobs):
    yield
    # A mark after the state is about the last ping, not about the drain.
    assert re.sub(r"\*", "", lab.node_state("node2")) == ADMINS_DRAIN


@pytest.fixture
def demo(lab):
    return lab.session("demo")


def setting(demo, key):
    return demo.output(f"scontrol show config | grep '^{key} '").split()[2]


def calls_to(lab, name, run):
    return len(re.findall(rf"<{lab.members[name]}> SSH: EXEC", run.output))


def test_an_added_node_is_checked_and_shares_a_job_with_an_old_one(lab, demo):
    before = lab.starts()
    lab.up("--compute", "4")
    waiting = demo.submit("--nodes=2 --exclude=node1 --output=/dev/null", "true", state="PENDING")

    run = lab.play("add_node", "-vvv", nodes="node4")

    assert "Checked and in service: node4" in run.text
    proof_ended = demo.output("squeue -h -t all -n slurmwright-proof -w node4 -o %e -S i | head -1")
    demo.wait_for(f"squeue --noheader --states=all --jobs={waiting} --format=%T", "COMPLETED", seconds=90)
    assert "" < proof_ended <= demo.output(f"squeue --noheader --states=all --jobs={waiting} --format=%S")
    assert demo.output("srun --nodelist=node1,node4 hostname | sort").split() == ["node1", "node4"]
    assert lab.root("node3").output("grep -c node4 /etc/hosts") == "1"
    assert "Access allowed" in lab.root("node0").output(f"chronyc accheck {lab.members['node4']}")
    if lab.system in ("debian12", "ubuntu2404", "el9", "el9-standin"):
        assert lab.restarted_since(before) == {
            ("node0", "slurmctld"),
            *((f"node{n}", "slurmd") for n in "123"),
        }
    else:
        assert lab.restarted_since(before) == set()
        assert [calls_to(lab, f"node{n}", run) for n in "123"] == [1, 1, 1]


def test_check_mode_prints_the_plan_and_changes_nothing(lab):
    files, before = lab.live_files(), lab.starts()
    run = lab.site("--check", "--diff", slurm_config={"KillWait": 17})
    assert "Set KillWait to 17. Steps: reconfigure, with no restart. Jobs at risk: none." in run.text
    assert "+KillWait=17" in run.output
    assert (lab.live_files(), lab.starts()) == (files, before)


def test_a_harmless_change_restarts_nothing(lab, demo):
    before = lab.starts()
    lab.site(slurm_config={"KillWait": 17})
    assert setting(demo, "KillWait") == "17"
    assert "KillWait=17" in lab.root("node0").output("cat /var/lib/slurmwright/last-good/slurm.conf")
    assert lab.restarted_since(before) == set()


def test_a_config_that_the_trial_rejects_touches_nothing(lab):
    files, before = lab.live_files(), lab.starts()
    run = lab.failure("site", slurm_config={"Licenses": "matlab:many"})
    assert "A trial slurmctld rejects the new configuration" in run.text
    assert "fatal: Invalid configured licenses: matlab:many" in run.text
    assert (run.changed_hosts, lab.live_files(), lab.starts()) == (set(), files, before)


def test_a_change_that_only_slurmd_rejects_is_rolled_back(lab, demo):
    files = lab.live_files()
    run = lab.failure(
        "site", slurm_cgroup_config={"CgroupMountpoint": "/nowhere"}, slurm_registration_timeout=15
    )
    reason = run.text.rpartition(ROLLED_BACK)[2]
    assert ROLLED_BACK in run.text
    assert "cgroup" in reason
    assert "Still not back" not in reason
    assert lab.live_files() == files
    assert demo.output("srun --nodelist=node1,node3 hostname | sort").split() == ["node1", "node3"]


def test_harm_is_refused_before_any_change(lab, jobs):
    files = lab.live_files()
    newcomer = {"slurm_users": {"newcomer": {"uid": 2500}}}
    running, waiting = f"{jobs.running} (demo, running)", f"{jobs.waiting} (demo, pending)"

    run = lab.failure(
        "site", slurm_gpus=[{"Type": "v100", "Count": 1}], slurm_cluster_name="other", **newcomer
    )
    assert f"GPUs of node[1-4] change, which would end or strand {running}. Fix: Drain it" in run.text
    assert "ClusterName changes from cluster to other" in run.text
    assert run.changed_hosts == set()

    run = lab.failure("site", slurm_partitions={"renamed": {}}, **newcomer)
    assert f"the change would end {running}, {waiting}" in run.text
    assert "main: {State: DRAIN}" in run.text
    assert (run.changed_hosts, lab.live_files()) == (set(), files)


def test_a_stopped_node_and_one_outside_the_limit_keep_their_lines(lab, demo):
    lines = re.findall(r"(?m)^NodeName=.*", lab.live_files())
    with lab.stopped("node3"):
        run = lab.site("--limit", "!node4", slurm_config={"KillWait": 19})
    assert "Unreachable: node3 Outside --limit: node4" in run.text
    assert re.findall(r"(?m)^NodeName=.*", lab.live_files()) == lines
    for node in ("node3", "node4"):
        demo.wait_for(
            f"srun --immediate=5 -w {node} grep ^KillWait /run/slurm/conf/slurm.conf", "KillWait=19"
        )


def test_the_next_run_finishes_a_killed_one_and_its_restart(lab, demo):
    change = {"slurm_config": {"KillWait": 21, "AuthInfo": "cred_expire=300"}}
    before = lab.starts()
    lab.kill_after("slurm_config : Write slurm.conf", "site", **change)
    assert "KillWait=21" in lab.live_files()
    assert setting(demo, "KillWait") == "19"
    assert demo.output("srun --nodelist=node3 hostname") == "node3"

    run = lab.site(**change)

    assert "Finish what an earlier run began." in run.text
    assert setting(demo, "KillWait") == "21"
    assert lab.restarted_since(before) == {("node0", "slurmctld"), *((f"node{n}", "slurmd") for n in "1234")}


def test_the_other_nodes_are_maintained_and_rebooted_one_at_a_time(lab, demo):
    short = demo.submit("--nodelist=node4", "until [ -e go-on ]; do sleep 0.5; done")
    before = lab.starts()
    with lab.start("maintain", nodes="node[2-4]", slurm_maintain_reboot=True) as process:
        eventually(lambda: lab.node_state("node4"), "draining slurmwright: maintenance", seconds=300)
        assert lab.node_state("node3") == "idle none"
        assert lab.starts()["node4", "munge"] == before["node4", "munge"]
        demo.output("touch go-on")
        output = process.stdout.read()
    assert process.returncode == 0, output
    assert demo.output(f"squeue --noheader --states=all --jobs={short} --format=%T") == "COMPLETED"
    assert {host for host, daemon in lab.restarted_since(before) if daemon == "munge"} == {
        "node2",
        "node3",
        "node4",
    }
    assert demo.output("srun --nodes=2 --gres=gpu:1 hostname | sort").split() == ["node3", "node4"]


def test_the_munge_key_is_rotated_and_stays_secret(lab, demo):
    old = lab.munge_key("node0")
    assert "these still run" in lab.failure("rotate_munge_key", slurm_drain_timeout=0).text
    # The watched job starts no step meanwhile.
    run = lab.play("rotate_munge_key", "-vvv", "--diff", slurm_allow_job_loss=True)
    (new,) = {lab.munge_key(name) for name in lab.members}
    assert new != old
    assert new[:24] not in run.output
    assert base64.b64decode(new).hex()[:24] not in run.output
    assert lab.root("node1").output("ls /etc/munge | grep -v replaced") == "munge.key"
    assert demo.output("srun --nodelist=node1,node3 hostname | sort").split() == ["node1", "node3"]


def test_a_removed_node_loses_its_key_and_stays_out(lab, demo):
    short = demo.submit("--nodelist=node4", "sleep 15")
    lab.play("remove_node", nodes="node4")
    assert demo.output(f"squeue --noheader --states=all --jobs={short} --format=%T") == "COMPLETED"
    assert (
        lab.root("node4").output("ls /etc/munge; systemctl is-active slurmd munge | xargs")
        == "inactive inactive"
    )

    run = lab.site()

    assert "Removed, until add_node.yml brings it back: node4" in run.text
    assert run.changed_hosts == set()
    assert demo.output("sinfo --noheader --format=%N") == "node[1-3]"


def test_after_all_that_the_doctor_finds_nothing(lab):
    run = lab.play("doctor")
    assert "Examined node[0-3], and found no fault. Out of service: node2 (new fan)" in run.text
    assert run.changed_hosts == set()

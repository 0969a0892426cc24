"""These run in order, on one cluster."""

import re

import pytest

from faultkit import nvidia_smi

pytestmark = pytest.mark.usefixtures("jobs")


@pytest.fixture
def demo(lab):
    return lab.session("demo")


def state_of(demo, job):
    return demo.output(f"squeue --noheader --states=all --jobs={job} --format=%T")


def test_site_yml_adds_a_node(lab, demo):
    before = lab.starts()

    lab.up("--compute", "2")
    run = lab.site()

    assert "Nodes: 2 (node[1-2])" in run.text
    assert demo.output("srun --gres=gpu:1 hostname") == "node2"
    # Slurm 22.05 cannot take a new node without restarts, and 24.11 can.
    needed = {("node0", "slurmctld"), ("node1", "slurmd")} if lab.system == "debian12" else set()
    assert lab.restarted_since(before) == needed


def test_a_new_node_that_fails_its_checks_takes_no_job(lab, demo):
    lab.up("--compute", "3")
    with lab.planted("node3", "echo 'server:/data /data nfs' >>/etc/fstab", "sed -i '$d' /etc/fstab"):
        assert "node3: its health check fails: /data" in lab.failure("add_node", nodes="node3").text
        assert lab.node_state("node3") == "drained slurmwright: new, and not checked yet"
    waiting = demo.submit("--nodelist=node3", "true", state="PENDING")
    lab.play("add_node", nodes="node3")
    demo.wait_for(f"squeue --noheader --states=all --jobs={waiting} --format=%T", "COMPLETED", seconds=90)
    assert lab.site().changed_hosts == set()


def test_check_mode_removes_and_maintains_nothing(lab):
    files, before = lab.live_files(), lab.starts()
    assert "Remove the node node3." in lab.play("remove_node", "--check", nodes="node3").text
    assert (
        "Would drain and work on node3"
        in lab.play("maintain", "--check", nodes="node3", slurm_maintain_reboot=True).text
    )
    assert "Would give 4 hosts" in lab.play("rotate_munge_key", "--check").text
    assert (lab.live_files(), lab.starts(), lab.node_state("node3")) == (files, before, "idle none")


def test_maintenance_upgrades_packages_and_stops_at_the_first_batch_that_fails(lab):
    make_old = "sed -i '/^Package: logrotate$/,/^$/s/^Version: .*/Version: 0.1/' /var/lib/dpkg/status"
    version = "dpkg-query --show --showformat='${Version}' logrotate"
    for name in ("node2", "node3"):
        lab.root(name).output(make_old)
    with lab.planted("node2", *nvidia_smi("exit 9")):
        assert "node2: its health check fails" in lab.failure("maintain", nodes="node[2-3]").text
    assert [lab.root(name).output(version) == "0.1" for name in ("node2", "node3")] == [False, True]
    lab.site()
    assert [lab.node_state(name) for name in ("node2", "node3")] == [
        "drained slurmwright: maintenance",
        "idle none",
    ]

    assert (
        "Checked and in service: node[2-3]"
        in lab.play("maintain", nodes="node[2-3]", slurm_maintain_batch=2).text
    )
    assert lab.root("node3").output(version) != "0.1"


def test_a_removal_waits_only_so_long_and_kills_only_when_told(lab, demo):
    running = demo.submit("--nodelist=node3 --exclusive")
    waiting = demo.submit("--nodelist=node3", state="PENDING")
    assert f"would end {waiting} (demo, pending)" in lab.failure("remove_node", nodes="node3").text
    assert lab.node_state("node3") == "allocated none"

    demo.output(f"scancel {waiting}")
    run = lab.failure("remove_node", nodes="node3", slurm_drain_timeout=3)
    assert f"these jobs still run there: {running} (demo" in run.text
    assert (state_of(demo, running), lab.node_state("node3")) == (
        "RUNNING",
        "draining slurmwright: being removed",
    )

    waiting = demo.submit("--nodelist=node3 --array=1-4%2", state="PENDING")
    lab.play("remove_node", nodes="node3", slurm_drain_timeout=0, slurm_kill_jobs=True)
    assert [state_of(demo, job) for job in (running, waiting)] == ["CANCELLED"] * 2
    assert demo.output("sinfo --noheader --format=%N") == "node[1-2]"


def test_add_node_brings_it_back_and_with_the_sites_dns_calls_no_other_node(lab, demo):
    run = lab.play(
        "add_node", "-vvv", nodes="node3", slurm_manage_hosts_file=False, slurm_network=network_of(lab)
    )
    assert demo.output("srun --nodelist=node1,node3 hostname | sort").split() == ["node1", "node3"]
    called = {
        name for name, address in lab.members.items() if re.search(rf"<{address}> SSH: EXEC", run.output)
    }
    assert called == ({"node0", "node3"} if lab.system == "debian13" else set(lab.members))


def network_of(lab):
    return f"{lab.members['node0']}/24"


def test_a_node_that_died_under_a_job_is_removed_and_wiped_if_it_ever_returns(lab, demo):
    demo.submit("--nodelist=node3 --no-requeue")
    lab.container("node3").kill()
    try:
        asked = {"nodes": "node3", "slurm_drain_timeout": 0, "slurm_kill_jobs": True}
        run = lab.failure("remove_node", **asked)
        lab.play("remove_node", slurm_disk_gone="node3", **asked)
    finally:
        lab.boot("node3")
    assert "still holds the munge key: node3" in run.text
    lab.site()
    assert demo.output("sinfo --noheader --format=%N") == "node[1-2]"
    assert lab.play("remove_node", nodes="node3").changed_hosts == {"node3"}
    assert lab.root("node3").output("ls /etc/munge") == ""

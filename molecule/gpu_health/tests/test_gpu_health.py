"""These run in order, on one cluster."""

import time

import pytest

from labkit import eventually

HEALTH = "slurmwright: health: "
REPAIR = {"slurm_auto_repair": True, "slurm_auto_repair_batch": 1}


def wait_for_state(lab, node, start, seconds=60):
    eventually(lambda: lab.node_state(node)[: len(start)], start, seconds)


def repairs_of(lab, node):
    """The course of each."""
    lines = lab.root("node0").output("slurmwright-repair").splitlines()
    return [
        course.strip() for head, course in zip(lines[::2], lines[1::2], strict=False) if f" {node}: " in head
    ]


def test_a_users_own_bug_never_drains_a_node(lab):
    for xid in (13, 31, 43):
        lab.gpu("node1", 0, xid=xid)
    # Nor can a user write into the kernel's log.
    lab.session("demo").output("srun --nodelist=node1 logger -t kernel 'NVRM: Xid (PCI:0000:01:00): 79, x'")
    assert lab.root("node1").output("journalctl --dmesg | grep -c Xid") == "3"
    assert lab.root("node1").output("slurmwright-health") == ""
    assert lab.node_state("node1") == "idle none"


def test_xid_79_drains_the_node_with_the_card_and_the_cause_and_its_job_goes_on(lab, user):
    job = user.submit("--nodelist=node1 --gres=gpu:1")
    lab.gpu("node1", 0, xid=79)
    cause = "needs a reboot: /dev/nvidia0 (0000:02:00): Xid 79, it has fallen off the bus"
    wait_for_state(lab, "node1", f"draining {HEALTH}{cause}")
    assert user.job_identity(job)[0] == "RUNNING"
    lab.gpu("node1", 0, xid=0)
    assert lab.root("node1").run("slurmwright-health --report").stdout.strip() == cause
    lab.root("node1").output("slurmwright-health --clear-xids")
    wait_for_state(lab, "node1", "mixed none")


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("ecc_errors", "needs a reset: /dev/nvidia1 (0000:01:00): uncorrected ECC errors: 1"),
        ("remap_pending", "needs a reset: /dev/nvidia1 (0000:01:00): a row of memory waits to be remapped"),
        ("remap_failure", "/dev/nvidia1 (0000:01:00): a row of memory could not be remapped"),
        (
            "fabric_pending",
            "/dev/nvidia1 (0000:01:00): its NVLink fabric is In Progress, so check Fabric Manager",
        ),
    ],
)
def test_what_a_card_reports_drains_its_node_until_it_is_gone(lab, key, cause):
    lab.gpu("node2", 1, **{key: 1})
    eventually(lambda: lab.node_state("node2"), f"drained {HEALTH}{cause}")
    lab.gpu("node2", 1, **{key: 0})
    wait_for_state(lab, "node2", "idle none")


def test_a_reset_returns_a_node_when_its_job_has_ended_and_leaves_an_admins_drain(lab, user):
    assert "automatic repair" in lab.site(**REPAIR).text
    lab.root("node0").output("scontrol update NodeName=node3 State=DRAIN Reason='new fan'")
    lab.gpu("node3", 0, remap_pending=1)
    user.output("rm -f stop")
    running = user.submit("--nodelist=node1 --gres=gpu:2", "until [ -e stop ]; do sleep 0.5; done")
    waiting = user.submit("--nodelist=node1 --gres=gpu:2", "true", state="PENDING")
    boot = lab.root("node1").output("cat /proc/sys/kernel/random/boot_id")
    lab.gpu("node1", 0, remap_pending=1, xid=95)
    wait_for_state(lab, "node1", f"draining {HEALTH}needs a reset")
    lab.root("node0").output("slurmwright-repair --run")
    assert repairs_of(lab, "node1") == []
    user.output("touch stop")
    ask = f"squeue --noheader --states=all --jobs={running},{waiting} --Format=State,RestartCnt | xargs"
    user.wait_for(ask, "COMPLETED 0 COMPLETED 0", seconds=180)
    assert repairs_of(lab, "node1") == ["reset, resumed"]
    assert lab.root("node1").output("cat /proc/sys/kernel/random/boot_id") == boot
    assert "Disabled" not in lab.root("node1").output("nvidia-smi --query-gpu=persistence_mode --format=csv")
    assert (lab.node_state("node3"), repairs_of(lab, "node3")) == ("drained new fan", [])


def test_it_gives_up_on_a_node_that_fails_again(lab):
    lab.gpu("node1", 1, remap_pending=1)
    wait_for_state(lab, "node1", "drained slurmwright: repair: gave up: a second fault in 7 days")
    lab.gpu("node1", 1, remap_pending=0)
    assert "Checked and in service: node1" in lab.site(**REPAIR).text


def test_reboots_go_one_at_a_time_and_a_node_that_then_fails_its_test_job_stays_out(lab, user):
    lab.gpu("node3", 0, cuda_error=802)
    for node in ("node2", "node3"):
        lab.gpu(node, 1, xid=79)
    lab.root("node0").output("scontrol update NodeName=node3 State=UNDRAIN")
    waiting = user.submit("--nodelist=node2 --gres=gpu:2 --begin=now+10", "true", state="PENDING")
    deadline = time.monotonic() + 400
    while "gave up" not in lab.node_state("node3") or repairs_of(lab, "node2")[-1:] != ["reboot, resumed"]:
        assert lab.root("node0").output("slurmwright-repair").count("under way") <= 1
        assert time.monotonic() < deadline, lab.root("node0").output("slurmwright-repair; sinfo -R")
        time.sleep(2)
    assert "Fabric Manager" in lab.node_state("node3")
    user.wait_for(
        f"squeue --noheader --states=all --jobs={waiting} --Format=State,RestartCnt | xargs", "COMPLETED 0"
    )


def test_turned_off_it_repairs_nothing_and_keeps_its_record(lab):
    lab.gpu("node3", 0, cuda_error=0)
    assert "Checked and in service: node3" in lab.site().text
    assert lab.root("node0").run("systemctl is-active slurmwright-repair.timer").stdout.strip() == "inactive"
    assert repairs_of(lab, "node2") == ["reboot, resumed"]
    assert lab.site().changed_hosts == set()

"""Reading nodes' states from slurmctld, and draining and resuming them."""

import pytest
from ansible.module_utils._slurmwright import slurm

from hostkit import fails, node_listing

LISTING = """NodeName=n1 Arch=x86_64 CoresPerSocket=10
   CPUAlloc=4 CPUEfctv=38 RealMemory=1000 AllocMem=100 MemSpecLimit=10
   Gres=mps:100,gpu:v100:2(S:0)
   NodeAddr=192.0.2.1 NodeHostName=n1 Port=7000
   State=MIXED*+DRAIN ThreadsPerCore=2
   Partitions=main,gpu
   BootTime=2027-01-15T07:43:20 SlurmdStartTime=2027-01-15T07:44:00
   Reason=was State=IDLE [see ticket] [root@2027-01-15T07:50:00]
   Comment=Port=1

NodeName=n2 CoresPerSocket=1
   Gres=notgpu:1
   State=UNKNOWN
   BootTime=None SlurmdStartTime=None
   Extra=Partitions=main

NodeName=n3 State=FUTURE
"""


def node(state, reason=None):
    return slurm.parse_nodes(node_listing(n1=(state, reason)))["n1"]


def test_the_listing_is_read_and_free_text_changes_no_field():
    flags, reason = {"MIXED", "NOT_RESPONDING", "DRAIN"}, "was State=IDLE [see ticket]"
    nodes = slurm.parse_nodes(LISTING)
    assert nodes["n1"][:7] == (flags, "2027-01-15T07:44:00", 2, ["main", "gpu"], reason, "192.0.2.1", 7000)
    assert nodes["n2"][:7] == ({"UNKNOWN"}, None, False, [], "", "n2", None)
    assert nodes["n3"][:7] == ({"FUTURE"}, None, False, [], "", "n3", None)
    assert [(n.reason_by, n.free_cpus, n.free_memory_mb) for n in nodes.values()] == [
        ("root", 34, 890),
        ("", 0, 0),
        ("", 0, 0),
    ]


@pytest.mark.parametrize(
    ("state", "reason", "is_broken"),
    [
        ("IDLE", "", False),
        ("IDLE+DRAIN", "new fan [root@2027]", False),
        ("IDLE+DRAIN", "new fan", False),
        ("IDLE+DRAIN", "slurmwright: maintenance [root@2027]", False),
        ("IDLE+DRAIN", "slurmwright: health: / is full [root@2027]", True),
        ("IDLE+DRAIN", "Kill task failed [root@2027]", True),
        ("IDLE+DRAIN", "Low CPUs [root@2027]", True),
        ("IDLE+DRAIN", "anything [slurm@2027]", True),
    ],
)
def test_a_node_is_broken_unless_an_admin_took_it_out(state, reason, is_broken):
    assert slurm.parse_nodes(f"NodeName=n1 State={state}\n   Reason={reason}\n")["n1"].is_broken is is_broken


def test_a_node_that_saves_power_or_is_yet_to_come_counts_as_powered_down():
    states = ("FUTURE", "IDLE+POWERED_DOWN", "IDLE+POWERING_DOWN", "MIXED+POWERING_UP", "IDLE")
    assert [node(state).is_powered_down for state in states] == [True, True, True, True, False]


@pytest.mark.parametrize(
    ("state", "is_out_of_service", "is_busy", "may_run_jobs"),
    [
        ("IDLE", False, False, True),
        ("ALLOCATED", False, True, True),
        ("MIXED+DRAIN", True, True, True),
        ("IDLE+COMPLETING+FAIL", True, True, True),
        ("IDLE+DRAIN", True, False, False),
        ("DOWN", True, False, False),
    ],
)
def test_a_drained_node_may_still_run_jobs(state, is_out_of_service, is_busy, may_run_jobs):
    found = node(state)
    assert (found.is_out_of_service, found.is_busy, found.may_run_jobs) == (
        is_out_of_service,
        is_busy,
        may_run_jobs,
    )


@pytest.mark.parametrize(
    ("state", "reason", "is_only_away", "is_mismatch"),
    [
        ("DOWN*", "Not responding", True, False),
        ("DOWN", "Node unexpectedly rebooted", True, False),
        ("DOWN+DRAIN", "Not responding", False, False),
        ("DOWN", "new fan", False, False),
        ("IDLE+DRAIN", "Low RealMemory", False, True),
    ],
)
def test_slurms_own_reasons_are_told_from_an_admins(state, reason, is_only_away, is_mismatch):
    assert (node(state, reason).is_only_away, node(state, reason).has_mismatch_reason) == (
        is_only_away,
        is_mismatch,
    )


def test_nodes_out_of_service_are_listed_with_their_reasons(host):
    host.programs.script(
        "scontrol --all show nodes", node_listing(n1="IDLE", n2=("IDLE+DRAIN", "fan"), n3="DOWN")
    )
    assert slurm.out_of_service() == {
        "n2": {"state": "DRAIN+IDLE (fan)", "reason": "fan", "is_broken": False},
        "n3": {"state": "DOWN", "reason": "", "is_broken": True},
    }
    assert slurm.node_states("n1")
    assert host.programs.ran()[-1] == "scontrol --all show nodes n1"


def test_nodes_with_one_reason_share_a_call_and_a_complaint_stops_no_other(host):
    host.programs.script("scontrol update", fails("Invalid node name"), "")
    assert slurm.drain({"n1": "a", "n2": "b", "n3": "a"}) == ["Invalid node name"]
    assert host.programs.ran() == [
        "scontrol update NodeName=n1,n3 State=DRAIN Reason=a",
        "scontrol update NodeName=n2 State=DRAIN Reason=b",
    ]


def test_only_a_node_that_is_down_is_resumed_and_the_others_undrained(host):
    host.programs.script("scontrol update", "", fails("Invalid node state"))
    assert slurm.resume({"n1": node("IDLE+DRAIN"), "n2": node("DOWN+DRAIN")}) == ["Invalid node state"]
    assert host.programs.ran() == [
        "scontrol update NodeName=n2 State=RESUME",
        "scontrol update NodeName=n1 State=UNDRAIN",
    ]


def test_thousands_of_nodes_go_in_batches_and_each_once(host):
    host.programs.script("scontrol update")
    names = [f"n{number}" for number in range(2001)]
    assert slurm.update_nodes(names, "State=DRAIN") == []
    batches = [call.words[2].removeprefix("NodeName=").split(",") for call in host.programs.calls]
    assert (list(map(len, batches)), [name for batch in batches for name in batch]) == (
        [1000, 1000, 1],
        names,
    )


def test_no_answer_is_not_an_empty_queue(host):
    host.programs.script("squeue --all --noheader --format=%i", "", "", fails("Unable to contact"))
    assert (slurm.queue("%i", "--states=PENDING"), slurm.job_listing()) == ("", "")
    assert host.programs.calls[0].words[-1] == "--states=PENDING"
    # Whatever root's shell has set, times can be read and an array's id is not cut short.
    assert (
        host.programs.calls[0].env.items()
        >= {"SLURM_TIME_FORMAT": "standard", "SLURM_BITSTR_LEN": "0"}.items()
    )
    with pytest.raises(slurm.NoAnswer, match="Unable to contact"):
        slurm.queue("%i")
    assert slurm.job_listing() is None


def test_the_controller_is_asked_for_its_settings_and_partitions(host):
    host.programs.script("scontrol show config", "MinJobAge               = 300 sec\n")
    host.programs.script("sinfo --all --noheader --format=%R %a", "main up\nold inact\n")
    host.programs.script("scontrol show hostnames n[1-2]", "n1\nn2\n")
    assert (slurm.setting("MinJobAge"), slurm.setting("JobAge")) == ("300", None)
    assert slurm.partition_states() == {"main": "up", "old": "inactive"}
    assert slurm.hostnames("n[1-2]") == ["n1", "n2"]


def test_a_controller_may_run_and_not_answer(host):
    host.programs.script(
        "systemctl show", lambda call: f"ActiveState={'active' * (call.words[-1] == 'slurmctld')}\n"
    )
    host.programs.script(
        "scontrol ping", "Slurmctld(primary) at head is DOWN\n", "Slurmctld(primary) at head is UP\n"
    )
    assert slurm.is_controller_running()
    assert [slurm.does_controller_answer(), slurm.does_controller_answer()] == [False, True]

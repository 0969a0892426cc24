"""The written rules, on files as small as an admin would write: whom each stops, and what it tells them."""

import pytest

from builders import job
from slurmwright._base.faults import Refusal, Report
from slurmwright._base.release import Release
from slurmwright._cluster.change import name_jobs_at_risk, plan_change, refuse_harm
from slurmwright._slurm.queue import UnknownQueue, read_jobs

QUEUE = job(1, nodes="n1") + job(2, nodes="n2", left="INVALID") + job(3, nodes="n[1-2]") + job(4, "PENDING")
USUAL = {
    "controller": "SlurmctldHost=head",
    "line": "",
    "n1": "CPUs=4 Gres=gpu:t4:2",
    "partition": "",
    "gres": "Type=t4 File=/dev/nvidia[0-1]",
}
DATABASE = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost="
ENFORCE = "AccountingStorageEnforce=associations\n"
BY_PRIORITY = "PreemptType=preempt/partition_prio"
OUR_SCRIPT = "Prolog=/usr/local/lib/slurmwright/prolog"


def files(**parts):
    text = (
        "{controller}\n{line}\nNodeName=n1 {n1}\nNodeName=n2\nPartitionName=main Nodes=n[1-2] {partition}\n"
    )
    parts = USUAL | parts
    gres = f"NodeName=n1 Name=gpu {parts['gres']}\n" if parts["gres"] else ""
    return {"slurm.conf": text.format(**parts), "gres.conf": gres}


def change(old, new, version="24.11", queue=QUEUE, absent=(), aliases=()):
    """`queue` is None if slurmctld does not answer. The nodes name the running jobs all the same."""
    running = [each for each in read_jobs(queue or QUEUE) if not each.is_pending]
    options = {"absent": frozenset(absent), "controller_aliases": frozenset(aliases)}
    return plan_change(
        [files(**old)], files(**new), Release.parse(version), read_jobs(queue), running, **options
    )


def refusal(planned):
    refuse_harm(planned, report := Report())
    try:
        report.raise_if_refused()
    except Refusal as refused:
        return " ".join(str(refused).split())
    return None


@pytest.mark.parametrize(
    ("old", "new", "options", "hit", "what", "safe_way"),
    [
        ({}, {"line": "ClusterName=b"}, {}, "1234", "ClusterName changes from", "State=DRAIN"),
        ({}, {"line": "SlurmdSpoolDir=/b"}, {}, "123", "to /b", "State=DOWN"),
        ({}, {"line": "SlurmdPort=7000"}, {"absent": ["n2"]}, "23", "from 6818 to 7000", "Bring n2 into"),
        ({}, {"controller": "SlurmctldHost=new"}, {"version": "24.05"}, "123", "moves to new", "State=DOWN"),
        ({}, {"controller": "SlurmctldHost=new"}, {"absent": ["n1"]}, "13", "moves to new", "Bring n1 into"),
        ({}, {"line": f"{ENFORCE}{DATABASE}db"}, {}, "1234", "own slurmdbd", "database on first"),
        *(
            ({}, {"line": f"PrologFlags=NoHold,{flag}"}, {}, "3", f"becomes NoHold,{flag}", "several nodes")
            for flag in ("Alloc", "Contain", "X11", "RunInJob")
        ),
        ({}, {"line": OUR_SCRIPT}, {"absent": ["n2"]}, "23", "scripts that n2 lacks", "Bring those nodes"),
        (
            {"partition": "OverTimeLimit=9"},
            {"line": "OverTimeLimit=9"},
            {},
            "2",
            "OverTimeLimit",
            "past their",
        ),
        (
            {"line": "ResvOverRun=UNLIMITED"},
            {"line": "ResvOverRun=9"},
            {},
            "123",
            "ResvOverRun",
            "State=DOWN",
        ),
        (
            {"line": "AccountingStorageEnforce=safe"},
            {"line": "AccountingStorageEnforce=qos,Limits"},
            {},
            "123",
            "without safe",
            "Add safe",
        ),
        ({"line": "ResvOverRun=1"}, {}, {}, "123", "ResvOverRun is lowered", "State=DOWN"),
        ({}, {"line": "PreemptType=preempt/qos"}, {}, "123", "preemption is turned on", "State=DOWN"),
        ({}, {"line": f"{BY_PRIORITY}\nPreemptMode=cancel"}, {}, "123", "preemption", "State=DOWN"),
        (
            {},
            {"line": BY_PRIORITY, "partition": "PreemptMode=REQUEUE"},
            {},
            "123",
            "preemption",
            "State=DOWN",
        ),
        ({}, {"n1": "CPUs=2 Gres=gpu:t4:2"}, {}, "13", "cores or GPUs of n1", "NodeName=n1 State=DRAIN"),
        ({}, {"n1": "CPUs=4"}, {}, "13", "cores or GPUs of n1", "NodeName=n1 State=DRAIN"),
        ({}, {"gres": "Type=t4 File=/dev/nvidia[1-2]"}, {}, "13", "GPUs of n1", "State=DRAIN"),
        ({}, {"gres": "File=/dev/nvidia[0-1]"}, {}, "13", "GPUs of n1", "State=DRAIN"),
    ],
)
def test_a_refusal_names_the_change_the_jobs_and_the_safe_way(old, new, options, hit, what, safe_way):
    planned = change(old, new, **options)
    assert "".join(each.id for each in planned.jobs_at_risk) == hit
    cause, _, fix = refusal(planned).partition("which would end or strand " + name_jobs_at_risk(planned))
    assert "jobs:" in cause
    assert what in cause
    assert safe_way in fix
    assert "slurm_allow_job_loss" in fix


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        ({"line": "SelectType=select/cons_res"}, {"line": "SelectType=select/cons_tres"}, {}),
        ({}, {"controller": "SlurmctldHost=new"}, {}),
        ({}, {"controller": "SlurmctldHost=new"}, {"version": "22.05", "aliases": ["head"]}),
        ({}, {"line": f"{ENFORCE}{DATABASE}head"}, {}),
        ({}, {"line": ENFORCE}, {}),
        ({"line": f"{DATABASE}db"}, {"line": f"{ENFORCE}{DATABASE}db"}, {}),
        ({"line": "PrologFlags=Alloc"}, {"line": "PrologFlags=Contain"}, {}),
        ({}, {"line": "PrologFlags=Serial"}, {}),
        ({}, {"line": OUR_SCRIPT}, {}),
        ({}, {"line": "KillWait=5"}, {"absent": ["n2"]}),
        ({"line": "PreemptType=preempt/qos"}, {"line": f"{BY_PRIORITY}\nPreemptMode=CANCEL"}, {}),
        ({}, {"line": "PreemptMode=CANCEL"}, {}),
        ({}, {"line": BY_PRIORITY}, {}),
        ({}, {"line": f"{BY_PRIORITY}\nPreemptMode=CANCEL", "partition": "PreemptMode=OFF"}, {}),
        ({"gres": ""}, {}, {}),
        ({"gres": "Type=T4 File=/dev/nvidia[0-3]"}, {}, {}),
        ({"n1": "Gres=gpu:2"}, {"n1": "Gres=gpu:2", "gres": "Type=other File=/dev/nvidia[0-1]"}, {}),
        ({"n1": "Gres=gpu:2"}, {"n1": "Gres=gpu:2", "gres": "File=/dev/nvidia[0-1]"}, {}),
    ],
)
def test_a_change_that_only_looks_dangerous_goes_through(old, new, options):
    planned = change(old, new, **options)
    assert (refusal(planned), name_jobs_at_risk(planned)) == (None, "")


def test_an_unknown_queue_stops_what_could_hit_waiting_jobs():
    planned = change({}, {"line": "ClusterName=b"}, queue=None)
    assert [type(jobs) for _, jobs in planned.hazards] == [UnknownQueue]
    assert name_jobs_at_risk(planned) == "not known"
    assert "jobs: ClusterName changes" in refusal(planned)
    assert "slurmctld does not answer" in refusal(planned)
    assert "Start slurmctld" in refusal(planned)


def test_jobs_may_be_waiting_in_an_unknown_queue():
    assert len(change({}, {"line": "PreemptType=preempt/qos"}, queue=None).jobs_at_risk) == 3


def test_each_set_of_files_that_may_be_live_adds_to_the_plan():
    first = files(line="SlurmdSpoolDir=/a\nNodeName=old1\nPartitionName=p1", n1="CPUs=2")
    second = files(line="OverTimeLimit=9\nNodeName=old2\nNodeName=n3 Weight=2\nPartitionName=p2")
    new = files(line="NodeName=n3")
    for live in ([first, second], [second, first]):
        planned = plan_change(live, new, Release(24, 11), [], [])
        assert (planned.is_first, planned.restarts_slurmctld, planned.restarts_slurmd) == (
            False,
            True,
            {"n1", "n2"},
        )
        assert (planned.added_nodes, planned.altered_nodes) == ({"n3"}, {"n1", "n3"})
        assert (planned.dropped_nodes, planned.dropped_partitions) == ({"old1", "old2"}, {"p1", "p2"})
        assert len(planned.hazards) == 3
        assert {"Remove the partition p1.", "Remove the partition p2."} <= set(planned.differences)


def test_an_unfinished_change_is_finished_even_if_the_files_are_right():
    planned = plan_change([files()], files(), Release(24, 11), [], [], is_unfinished=True)
    assert (planned.reconfigures, planned.differences) == (True, ["Finish what an earlier run began."])
    assert plan_change([], files(), Release(24, 11), [], []).is_first

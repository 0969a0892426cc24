"""Reading slurmctld's job records. What cannot be read is never an empty queue."""

from math import inf

import pytest
from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.slurm import NoAnswer

from hostkit import fails
from slurmkit import job, queue


def test_every_job_is_read_whatever_its_owner_typed(slurm):
    listed = [job(1, "RUNNING"), job(2, Feature="a|b\n\x1fc"), job(3, "COMPLETED")]
    slurm.live.take(*listed)
    assert jobs.read((*jobs.ALL_FIELDS, "Name")) == queue(*listed)
    assert list(jobs.read(states="running")) == ["1"]


def test_what_slurm_shows_for_nothing_is_empty(slurm):
    slurm.live.take(job(1, QOS="(null)", HetJobID="N/A"))
    assert jobs.read_if_known(("JobID", "QOS", "HetJobID"))["1"].fields == {
        "JobID": "1",
        "QOS": "",
        "HetJobID": "",
    }


def test_a_waiting_task_with_a_record_of_its_own_is_not_hidden_in_its_array(slurm):
    slurm.live.take(
        job(7, JobArrayID="7_[1-11%2]", tasks=[10, 11, 2, 3, 4, 6]), job(8, "RUNNING", JobArrayID="7_1")
    )
    fields = ("JobID", "JobArrayID", "TimeLimit")
    assert [each.fields["JobArrayID"] for each in jobs.read(fields).values()] == ["7_[1-11%2]", "7_1"]
    slurm.live.take(job(9, JobArrayID="7_5", TimeLimit="9:00", is_folded=True))
    found = jobs.read(fields)
    assert [each.fields["JobArrayID"] for each in found.values()] == ["7_[2-4,6,10-11]", "7_1", "7_5"]
    assert found["9"].fields["TimeLimit"] == "9:00"


def test_a_job_that_has_lost_its_reservation_still_waits_runs_or_has_ended(host, slurm):
    slurm.live.take(*(job(number, "RESV_DEL_HOLD") for number in (1, 2, 3)), job(4, "FAILED"))
    host.programs.script("squeue --all --noheader --format=%A|%N", "1|\n2|n1\n")
    found = jobs.read(("JobID", "State")).values()
    assert [each.state for each in found] == ["RESV_DEL_HOLD", "RUNNING", "ENDED", "FAILED"]
    assert [each.has_ended for each in found] == [False, False, True, True]


def test_an_empty_queue_is_known(slurm):
    assert jobs.read_if_known() == {}


@pytest.mark.parametrize("answer", [fails("Socket timed out"), "1 PENDING\n", "1\x1fa\x1fb\x1f\x1e\n"])
def test_a_listing_that_cannot_be_read_is_not_known(host, slurm, answer):
    host.programs.script("squeue", answer)
    assert jobs.read_if_known(("JobID", "State")) is None
    with pytest.raises(NoAnswer, match=r"timed out|cannot be read"):
        jobs.read(("JobID", "State"))


def test_squeue_is_not_kept_waiting_for_a_controller_that_is_down(host, slurm):
    slurm.live.is_up = False
    assert jobs.read_if_known() is None
    assert host.programs.ran("squeue") == []


@pytest.mark.parametrize(
    ("states", "truths"),
    [
        ("PENDING REQUEUE_HOLD SPECIAL_EXIT RESV_DEL_HOLD", (True, False, False)),
        ("RUNNING SUSPENDED CONFIGURING STOPPED NEW_IN_A_LATER_SLURM", (False, True, False)),
        ("COMPLETED COMPLETING CANCELLED NODE_FAIL TIMEOUT", (False, False, True)),
    ],
)
def test_a_job_waits_runs_or_has_ended(states, truths):
    listed = [job(1, state) for state in states.split()]
    assert {(each.is_waiting, each.is_running, each.has_ended) for each in listed} == {truths}


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("5:30", 5.5), ("2:00:00", 120), ("3-01:02:00", 4382), ("UNLIMITED", inf), ("NOT_SET", inf), ("", inf)],
)
def test_times_are_read_in_minutes(text, minutes):
    assert jobs.minutes(text) == minutes


@pytest.mark.parametrize(
    ("memory", "allocated", "megabytes"),
    [
        ("500", "", (500, 500)),
        ("512K", "cpu=4,mem=2M,node=1", (0.5, 2)),
        ("1.50G", "mem=3T", (1536, 3 * 1024**2)),
        ("", "gres/gpumem=4G", (0, 0)),
    ],
)
def test_a_jobs_size_is_its_time_and_its_memory(memory, allocated, megabytes):
    assert job(1, MinMemory=memory, **{"tres-alloc": allocated}).size == (30, *megabytes)


def test_jobs_that_differ_only_in_size_are_of_one_kind():
    assert job(1).kind == job(2, TimeLimit="9:00:00", MinMemory="1M", Reason="Priority").kind
    assert job(1, HetJobID="0").kind == job(2, HetJobID="0").kind


def test_anything_else_that_the_scheduler_weighs_makes_another_kind():
    others = [job(1, **{name: "other"}) for name in jobs.REQUEST]
    others += [job(1), job(1, MinMemory="0"), job(1, HetJobID="1"), job(2, HetJobID="1")]
    assert len({each.kind for each in others}) == len(others)


def test_jobs_are_named_in_order_and_no_more_than_twenty():
    array = job(10, JobArrayID="10_[1-5]")
    assert jobs.name([array, job(9, "RUNNING")]) == "9 (ada, running), 10_[1-5] (ada, pending)"
    assert jobs.name(map(job, range(1, 21))).endswith(", 20 (ada, pending)")
    assert jobs.name(map(job, range(1, 1022))).endswith(", 20 (ada, pending) and 1,001 more")

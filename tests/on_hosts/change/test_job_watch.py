"""Noticing each job that a run loses, and none that ends by itself."""

import time

import pytest
from ansible.module_utils._slurmwright import lock
from ansible.module_utils._slurmwright.change import job_hold, job_watch

from hostkit import fails
from library import slurmwright_compare_jobs
from slurmkit import job

BEFORE_THE_RUN = "2027-01-01T00:00:00"


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(time.time()))


@pytest.fixture
def live(slurm):
    """In a run that has had its first look."""
    lock.take("run")
    slurm.live.take(job(1, "RUNNING"), job(2))
    assert lost() == {}
    return slurm.live


def lost():
    return job_watch.look()["lost"]


def test_a_job_that_vanishes_is_lost_for_the_rest_of_the_run(host, live):
    del live.jobs["2"]
    assert lost() == lost() == {"2": "2 (ada, pending) has vanished from the queue"}
    assert host.access("/run/slurmwright-watch") == "root:root 700"
    assert host.access("/run/slurmwright-watch/jobs.json") == "root:root 600"
    lock.release("run")
    lock.take("next run")
    assert lost() == {}


def test_a_submission_that_slurm_turned_down_is_no_loss(live):
    live.take(job(3, "FAILED", Reason="BadConstraints", EndTime=now()))
    assert lost() == {}


@pytest.mark.parametrize(
    ("state", "reason"),
    [("NODE_FAIL", "None"), ("BOOT_FAIL", "None"), ("COMPLETING", "NodeDown"), ("FAILED", "BadConstraints")],
)
def test_a_job_that_slurm_ends_is_lost(live, state, reason):
    live.take(job(1, state, Reason=reason))
    assert lost() == {"1": f"1 (ada, {state.lower()}) was ended by Slurm, for the reason {reason}"}


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        *(("COMPLETED", "None"), ("CANCELLED", "None"), ("TIMEOUT", "TimeLimit"), ("COMPLETING", "None")),
        *(("FAILED", "NonZeroExitCode"), ("FAILED", "RaisedSignal:9(Killed)"), ("PENDING", "NodeDown")),
    ],
)
def test_a_job_that_ends_by_itself_is_not_lost_and_may_be_purged(live, state, reason):
    live.take(job(2, state, Reason=reason))
    assert lost() == {}
    if state != "PENDING":
        del live.jobs["2"]
    assert lost() == {}


def test_a_job_that_came_and_was_ended_between_two_looks_is_lost(live):
    live.take(job(3, "NODE_FAIL", EndTime=now()), job(4, "NODE_FAIL", EndTime=BEFORE_THE_RUN))
    assert list(lost()) == ["3"]


def test_a_job_that_was_ended_before_the_run_and_is_stuck_completing_is_not_its_loss(live):
    live.take(job(3, "COMPLETING", Reason="NodeDown", EndTime=BEFORE_THE_RUN))
    assert lost() == lost() == {}


def test_a_job_that_was_ended_before_the_run_is_its_concern_only_once_it_lives_again(live):
    for state, end in (("NODE_FAIL", BEFORE_THE_RUN), ("COMPLETING", now()), ("PENDING", "")):
        live.take(job(3, state, Reason="NodeDown", EndTime=end))
        assert lost() == {}
    live.take(job(3, "NODE_FAIL", EndTime=now()))
    assert list(lost()) == ["3"]


def test_a_loss_keeps_its_first_wording(live):
    live.take(job(1, "COMPLETING", Reason="NodeDown", EndTime=now()))
    first = lost()
    live.take(job(1, "NODE_FAIL", Reason="NodeDown", EndTime=now()))
    assert lost() == first != {}


@pytest.mark.parametrize(
    ("node", "reason", "is_lost"),
    [
        ({}, "BeginTime", False),
        ({}, "launch failed requeued held", True),
        ({}, "launch_failed_requeued_held", True),
        ({"SlurmdStartTime": "2027-01-15T08:00:05"}, "BeginTime", True),
        ({"State": "DOWN", "Reason": "Not responding"}, "BeginTime", True),
    ],
)
def test_a_requeue_is_a_loss_unless_the_node_and_its_slurmd_stayed(live, node, reason, is_lost):
    live.nodes["n1"] |= node
    live.nodes["n2"]["SlurmdStartTime"] = "2027-01-15T08:00:09"
    live.take(job(1, RestartCnt="1", Reason=reason))
    text = "1 (ada, running) was requeued, and so runs again from its start"
    assert lost() == ({"1": text} if is_lost else {})


def test_a_requeue_is_seen_while_the_job_is_still_completing(live):
    live.take(job(1, "COMPLETING", NodeList="n1"))
    live.nodes["n1"] |= {"State": "DOWN", "Reason": "Not responding"}
    assert lost() == {}
    live.take(job(1, RestartCnt="1"))
    assert list(lost()) == ["1"]


def test_a_restart_of_slurmd_alone_loses_nothing(live):
    live.nodes["n1"]["SlurmdStartTime"] = "2027-01-15T08:00:05"
    live.take(job(2, RestartCnt="1"))
    assert lost() == {}


@pytest.mark.parametrize(
    ("age", "seconds", "is_lost"),
    [("300", 300, True), ("300", 301, False), ("1", 2, False), ("0", 9999, True), ("NONE", 9999, True)],
)
def test_a_record_may_have_been_purged_only_after_min_job_age(host, live, age, seconds, is_lost):
    live.settings["MinJobAge"] = age
    lost()
    host.clock.sleep(seconds)
    del live.jobs["1"]
    assert bool(lost()) == is_lost


def test_an_outage_is_not_known_and_excuses_no_loss(host, live):
    live.is_up = False
    assert job_watch.look()["is_known"] is False
    host.clock.sleep(1000)
    live.is_up, live.jobs = True, {}
    notes = job_watch.look()
    assert (notes["is_known"], list(notes["lost"])) == (True, ["1", "2"])


def test_a_controller_that_has_not_answered_yet_has_nothing_to_lose(slurm):
    slurm.live.is_up = False
    assert job_watch.look()["is_known"]


@pytest.mark.parametrize(("age", "looks"), [("300", 1), ("0", 1), ("30", 5), (None, 59)])
def test_the_watch_looks_before_a_record_can_go_and_ends_with_the_lease(host, slurm, age, looks):
    lock.take("run")
    slurm.live.settings["MinJobAge"], slurm.live.is_up = age, age is not None
    job_watch.look()
    job_watch.follow("run")
    assert (len(host.programs.ran("scontrol ping")) - 1, host.clock.elapsed) == (looks, lock.LEASE_SECONDS)


def test_the_watch_ends_when_another_run_has_the_lock(host, slurm):
    lock.take("next run")
    job_watch.follow("run")
    assert (host.programs.ran(), host.clock.elapsed) == ([], 0.5)


def test_no_more_than_twenty_losses_are_spelled_out():
    def lines(count):
        return job_watch.describe({number: f"job {number}" for number in range(count)}).split("\n")

    assert lines(1) == ["These jobs were lost during this run:", "- job 0."]
    assert (lines(20)[-1], lines(22)[-2:]) == ("- job 19.", ["- job 19.", "- And 2 more."])


def test_a_run_that_lost_nothing_passes(host, live):
    result = host.run_module(slurmwright_compare_jobs)
    assert result == {"failed": False, "changed": False, "verdict": "", "warnings": []}


def test_a_run_fails_for_a_lost_job_and_for_a_silent_controller(host, live):
    del live.jobs["1"]
    loss = job_watch.describe(lost())
    assert host.run_module(slurmwright_compare_jobs)["msg"] == loss
    live.is_up = False
    result = host.run_module(slurmwright_compare_jobs)
    assert (result["failed"], result["msg"]) == (True, f"{loss}\n{job_watch.NOT_KNOWN}")


def test_an_accepted_loss_is_still_named(host, live):
    assert host.run_module(slurmwright_compare_jobs, may_lose_jobs=True)["warnings"] == []
    del live.jobs["1"]
    result = host.run_module(slurmwright_compare_jobs, may_lose_jobs=True)
    assert not result["failed"]
    assert "1 (ada, running) has vanished" in result["warnings"][0]


def test_after_a_roll_back_jobs_may_start_and_the_loss_is_returned(host, live):
    job_hold.begin()
    del live.jobs["1"]
    result = host.run_module(slurmwright_compare_jobs, after_roll_back=True)
    assert (result["failed"], result["verdict"], live.reserved) == (False, job_watch.describe(lost()), {})
    job_hold.begin()
    host.programs.script("scontrol delete", fails("busy"))
    assert (
        ".\nJobs are still held back: busy"
        in host.run_module(slurmwright_compare_jobs, after_roll_back=True)["verdict"]
    )


def test_a_job_may_be_forgotten_early_when_the_run_lowers_min_job_age(host, live):
    live.settings["MinJobAge"] = "4"
    del live.jobs["1"]
    host.clock.sleep(5)
    assert lost() == {}

"""The copy of the saved state: the files that fit it, and how it may lag behind slurmctld."""

import itertools
from types import SimpleNamespace

import pytest
from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.rehearsal import run_rehearsal, state_copy
from ansible.module_utils._slurmwright.rehearsal.run_rehearsal import StateLacksJobs
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected

from rehearsalkit import NO_FEATURE, NO_SMALL, harms, rehearse, stranded
from slurmkit import STATE_FOLDER, conf, job, plan_for


@pytest.mark.parametrize("is_up", [True, False])
@pytest.mark.parametrize("edit", ["Bad=1", NO_SMALL, "MaxJobCount=1"])
def test_the_old_side_is_the_files_on_which_the_queue_is_whole(slurm, is_up, edit):
    slurm.submit(job(1, "RUNNING"), job(2, Partition="small"))
    slurm.live.is_up = is_up
    assert harms(NO_SMALL, old=[{"slurm.conf": conf(edit)}, {"slurm.conf": conf()}]) == [
        "end 2 (ada, pending)"
    ]


def test_of_files_that_all_lose_jobs_those_that_keep_the_most_count(slurm):
    slurm.submit(job(1, "RUNNING"), job(2, Partition="small"), job(3, Partition="long gone"))
    slurm.live.is_up = False
    assert harms(NO_SMALL, old=[{"slurm.conf": conf(NO_SMALL)}, {"slurm.conf": conf()}]) == [
        "end 2 (ada, pending)"
    ]


def test_partitions_that_were_saved_before_a_node_went_do_not_fail_the_last_look(slurm):
    slurm.live.partitions["small"]["is_stale"] = True
    slurm.submit(job(1))
    assert harms(old=[], must_start=True) == []


def test_files_of_which_none_start_are_rejected(slurm):
    slurm.submit()
    for old in (conf(), conf("Bad=2")):
        with pytest.raises(Rejected, match="Unknown key Bad"):
            rehearse("Bad=1", old=[{"slurm.conf": old}])


@pytest.mark.parametrize("unsaved", [job(2), job(1, "RUNNING"), job(3)])
def test_state_that_stays_behind_the_daemon_would_lose_jobs(host, slurm, unsaved):
    slurm.submit(job(1), job(3, "COMPLETED"))
    slurm.live.take(unsaved, job(4, "COMPLETED"))
    slurm.live.saves_when_asked = False
    text = f"the saved state in {STATE_FOLDER} lacks {unsaved}, which slurmctld would lose"
    with pytest.raises(StateLacksJobs) as caught:
        rehearse()
    assert (str(caught.value), host.clock.elapsed) == (text, pytest.approx(15, abs=0.2))
    assert harms(may_lose_jobs=True) == [text]


@pytest.mark.parametrize("trial_seconds", [1, 60])
def test_a_job_that_backfill_has_started_is_rehearsed_as_running(host, slurm, monkeypatch, trial_seconds):
    look = state_copy.compare_state.look
    monkeypatch.setattr(
        state_copy.compare_state, "look", lambda trial: host.clock.sleep(trial_seconds) or look(trial)
    )
    slurm.submit(job(1, Partition="small"))
    slurm.live.take(job(1, "RUNNING", NodeList="n2", Partition="small"))
    assert harms(NO_SMALL) == ["end 1 (ada, running)"]


def test_state_that_lacks_a_job_after_every_save_is_not_copied_for_ever(slurm, monkeypatch):
    saves = itertools.count()
    monkeypatch.setattr(state_copy.StateCopy, "_saved_at", lambda _: next(saves))
    slurm.submit(job(1))
    slurm.live.take(job(2))
    slurm.live.saves_when_asked = False
    with pytest.raises(StateLacksJobs, match="lacks 2 "):
        rehearse()


@pytest.mark.parametrize(("state", "restarts"), [("RUNNING", "0"), ("COMPLETING", "1")])
def test_a_job_that_was_requeued_since_the_last_save_must_be_able_to_start(host, slurm, state, restarts):
    slurm.submit(job(1, state, RestartCnt=restarts, Feature="fast"))
    host.clock.sleep(1)
    slurm.live.take(job(1, RestartCnt="1", Feature="fast"))
    assert harms(NO_FEATURE) == stranded(1, why="BadConstraints")


def test_a_job_that_has_ended_since_the_last_save_is_in_no_trial_of_the_new_files(host, slurm):
    slurm.submit(job(1, "RUNNING", Partition="small"))
    host.clock.sleep(1)
    slurm.live.take(job(1, "COMPLETED"))
    assert harms(NO_SMALL) == []
    assert slurm.trials[-1].controller.jobs["1"]["State"] == "COMPLETED"


def test_a_job_that_has_ended_and_is_forgotten_is_no_reason_to_refuse(slurm):
    slurm.submit(job(1, "RUNNING", Partition="small"))
    del slurm.live.jobs["1"]
    assert harms(NO_SMALL) == []


def test_state_that_is_up_to_date_is_copied_once(slurm):
    slurm.submit(job(1, "RUNNING"), job(2, "COMPLETED"), job(3, "COMPLETING"), job(4, RestartCnt="1"))
    assert harms() == []
    assert [trial.options for trial in slurm.trials].count(["-D", "-R"]) == 1


def test_a_job_that_is_saved_a_moment_later_is_rehearsed(host, slurm, monkeypatch):
    def save(seconds):
        host.clock.sleep(seconds)
        if host.clock.elapsed > 5:
            slurm.submit(job(2, Feature="fast"))

    slurm.submit(job(1))
    slurm.live.take(job(2, Feature="fast"))
    slurm.live.saves_when_asked = False
    monkeypatch.setattr(state_copy, "time", SimpleNamespace(sleep=save, monotonic=host.clock.monotonic))
    assert harms(NO_FEATURE) == stranded(2, why="BadConstraints")
    assert host.clock.elapsed < 7


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_job_that_was_cancelled_since_the_last_save_is_no_reason_to_refuse(slurm, is_forgotten):
    slurm.submit(job(1, Feature="fast"), job(2, Feature="fast"), job(3, Partition="small"))
    slurm.live.take(job(1, "CANCELLED"), job(3, "CANCELLED"))
    if is_forgotten:
        del slurm.live.jobs["1"], slurm.live.jobs["3"]
    verdict = rehearse(NO_FEATURE, NO_SMALL)
    assert verdict.harms == [f"the change would {stranded(2, why='BadConstraints')[0]}"]
    assert verdict.words == []


def test_a_job_that_came_after_the_look_at_the_queue_is_rehearsed_too(slurm):
    slurm.submit(job(1, Feature="fast"))
    assert len(run_rehearsal.rehearse(plan_for(NO_FEATURE), {}, set()).harms) == 1


@pytest.mark.parametrize(("is_saved", "found"), [(True, stranded(1, why="BadConstraints")), (False, [])])
def test_a_job_that_was_updated_just_now_is_rehearsed_as_it_is_saved_next(
    host, slurm, monkeypatch, is_saved, found
):
    def save(seconds):
        host.clock.sleep(seconds)
        if is_saved and host.clock.elapsed > 5:
            slurm.live.save()

    slurm.submit(job(1))
    slurm.live.take(job(1, Feature="fast"))
    monkeypatch.setattr(state_copy, "time", SimpleNamespace(sleep=save, monotonic=host.clock.monotonic))
    assert harms(NO_FEATURE) == found
    assert 5 < host.clock.elapsed < 9


@pytest.mark.parametrize("since", [[], [job(2, "COMPLETED")]])
def test_an_unsaved_job_that_has_ended_since_is_not_lost(slurm, since):
    slurm.submit(job(1, "RUNNING"))
    slurm.live.take(*since)
    live = jobs.read() | {"2": job(2)}
    assert run_rehearsal.rehearse(plan_for(), live, set()).harms == []


def test_a_lost_state_folder_lacks_every_job(host, slurm):
    host.write("/etc/slurm/slurm.conf")
    slurm.live.take(job(1))
    with pytest.raises(StateLacksJobs, match=r"in /empty lacks 1 \(ada"):
        rehearse(state_folder="/empty")


def test_with_a_silent_controller_the_state_must_hold_what_the_nodes_run(host, slurm):
    host.write("/etc/slurm/slurm.conf")
    slurm.submit(job(1, "RUNNING"), job(2), job(3, "COMPLETING"))
    slurm.live.is_up = False
    assert harms(jobs_on_nodes={"1": "n1", "3": "n1"}) == []
    started = host.clock.elapsed
    with pytest.raises(
        StateLacksJobs, match=r"lacks 2 \(running on n2\), 4 \(running on n2\),.* 22 [^,]*, which"
    ):
        rehearse(jobs_on_nodes=dict.fromkeys(map(str, range(1, 30)), "n2"))
    assert host.clock.elapsed == started

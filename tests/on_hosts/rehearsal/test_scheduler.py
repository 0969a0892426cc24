"""Telling the waiting jobs that can never start from those that only have to wait."""

import contextlib
import datetime
from math import inf
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.rehearsal import empty_cluster, scheduler, waiting_jobs
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected, SavedState, Trial
from ansible.module_utils._slurmwright.slurm import partition_states

from slurmkit import STATE_FOLDER, conf, job, reservation

LONG = {"TimeLimit": "2-00:00:00"}


def start(*edits):
    state = SavedState(STATE_FOLDER)
    trial = Trial(Path("/trial"), {"slurm.conf": conf(*edits), "gres.conf": "Name=gpu"}, state)
    trial.give_scripts_to(state.jobs_with_scripts)
    trial.start("-R")
    return trial


def open_partitions():
    return {name for name, state in partition_states().items() if state in ("up", "drain")}


def never(trial=None, opened=(), prepare=lambda: None):
    trial = trial or start()
    waiting = [each for each in jobs.read().values() if each.is_waiting]
    return scheduler.try_jobs(trial, waiting_jobs.distinct(waiting), set(opened), prepare)


def test_the_largest_jobs_of_a_kind_speak_for_the_rest():
    small, long, big, other = job(1), job(2, **LONG), job(3, MinMemory="2G"), job(4, UserName="bob")
    waiting = [small, long, big, other, job(5)]
    assert waiting_jobs.largest(waiting) == [long, big, other]
    assert waiting_jobs.distinct(waiting) == [long, big, job(5), other]
    assert waiting_jobs.not_covered(waiting, [long]) == [big, other]


def test_jobs_take_turns_from_the_largest_and_those_that_cannot_have_slurms_reason(host, slurm):
    slurm.submit(job(1, Feature="fast"), job(2, Feature="fast", **LONG), job(3, Partition="small", **LONG))
    slurm.submit(job(4, Feature="fast", UserName="bob", JobArrayID="4_[1-9]"), job(5, Feature="none"))
    assert never() == {"3": "PartitionTimeLimit", "5": "BadConstraints"}
    assert slurm.trials[-1].controller.started == ["2", "4"]
    assert (host.read("/trial/gres.conf"), slurm.trials[-1].options) == ("Name=gpu", ["-D", "-R", "-i"])


def test_with_shards_the_nodes_are_first_saved_by_a_start_that_has_no_job(slurm):
    slurm.submit(job(1), job(2, Feature="none"))
    assert never(start("GresTypes=gpu,shard")) == {"2": "BadConstraints"}
    assert [len(trial.controller.jobs) for trial in slurm.trials] == [2, 0, 2]


def test_a_job_is_tried_whatever_it_waits_for(slurm):
    waits = [{"PriorityLong": "0"}, {"Dependency": "afterok:7"}, {"StartTime": "tomorrow"}]
    slurm.submit(*(job(n, UserName=str(n), **each) for n, each in enumerate(waits, 1)))
    assert never() == {}


def test_a_job_keeps_off_the_nodes_that_it_excludes_even_if_one_of_them_has_gone(slurm):
    slurm.submit(
        job(1, ExcNodes="gone,n2", Dependency="after:7"), job(2, ExcNodes="n[1-3]", Dependency="after:7")
    )
    assert never() == {"2": "BadConstraints"}


def test_a_node_that_is_drained_or_busy_for_now_counts_with_the_features_that_it_was_given(slurm):
    slurm.live.nodes["n2"] |= {"State": "DRAIN", "Reason": "fan"}
    slurm.submit(job(1, "SUSPENDED", NodeList="n2"), job(2, Feature="by-hand"))
    trial = start()
    slurm.trials[0].controller.nodes["n2"]["Features"] = "by-hand"
    assert never(trial) == {}


def test_an_arrays_waiting_task_is_not_cancelled_with_the_arrays_own_job(slurm):
    slurm.submit(job(1, "RUNNING", NodeList="n2"), job(2, ArrayJobID="1"))
    assert never() == {}


def test_no_job_starts_until_all_is_prepared_and_then_only_in_an_open_partition(slurm):
    def prepare():
        seen.append(open_partitions())

    slurm.live.partitions |= {name: {"State": name.upper(), "MaxTime": "60"} for name in ("down", "drain")}
    slurm.live.partitions["small"]["State"] = "DOWN"
    slurm.submit(job(1, Partition="down"), job(2, Partition="drain"), job(3, Partition="small"))
    seen = [open_partitions()]
    assert never(opened=["small"], prepare=prepare) == {"1": "PartitionDown"}
    assert seen == [{"main", "drain"}, set()]


def test_a_reservation_that_ends_is_in_nobodys_way(slurm):
    slurm.live.reserved["slurmwright-change"] = reservation(Nodes="ALL")
    slurm.submit(job(1, **LONG))
    assert never() == {}
    assert slurm.trials[-1].controller.passes == 1


@pytest.mark.parametrize("starts_in", [0, 600])
def test_a_job_is_tried_in_its_reservation_and_the_others_after_it(host, slurm, starts_in):
    slurm.live.reserved["course"] = reservation(starts_in, Nodes="n2")
    slurm.submit(
        job(1, Reservation="course"), job(2, Reservation="course", Feature="fast"), job(3, ExcNodes="n1")
    )
    assert never() == {"2": "BadConstraints"}
    assert sum("update ReservationName" in call.stdin for call in host.programs.calls) == bool(starts_in)


def test_a_recurring_reservation_shuts_out_the_jobs_that_fit_no_gap(slurm):
    slurm.live.reserved["nightly"] = reservation(Flags="DAILY")
    slurm.submit(job(1, TimeLimit="23:00:00"), job(2, TimeLimit="23:01:00"))
    slurm.submit(job(3, MinTime="1:00:00", **LONG), job(4, MinTime="0:00", **LONG))
    assert sorted(never()) == ["2", "4"]


def test_a_job_that_one_reservation_only_delays_is_not_blamed_on_another(slurm):
    slurm.live.reserved["often"] = reservation(Nodes="n2", Duration="00:10:00", Flags="HOURLY")
    slurm.live.reserved["maintenance"] = reservation(Nodes="n1", Flags="WEEKLY")
    slurm.submit(job(1, **LONG))
    assert never() == {}


@pytest.mark.parametrize(
    ("flags", "duration", "gap"),
    [
        *(("HOURLY", "00:10:00", 50), ("MAINT,DAILY", "02:00:00", 22 * 60), ("WEEKDAY", "01:00:00", 71 * 60)),
        *(
            ("WEEKEND", "01:00:00", 143 * 60),
            ("WEEKLY", "1-00:00:00", 144 * 60),
            ("TIME_FLOAT", "01:00:00", 90),
        ),
        *(("", "360-00:00:00", 90), ("", "359-23:59:00", inf)),
    ],
)
def test_the_longest_gap_that_a_reservation_leaves(flags, duration, gap):
    shown = {"Flags": flags, "Duration": duration, "StartTime": "2027-01-15T09:30:00"}
    assert scheduler.longest_gap(shown, datetime.datetime(2027, 1, 15, 8)) == gap


def test_the_empty_cluster_has_no_preemption_and_keeps_out_the_nodes_that_the_files_do():
    given = "MinJobAge=300\nPreemptType=preempt/qos\nPartitionName=a PreemptMode=CANCEL State=UP\n"
    given += "NodeName=a\nNodeName=b state=unknown CPUs=2\nNodeName=c State=FUTURE\nSuspendTime=5\n"
    lines = list(filter(None, empty_cluster.as_empty_cluster(given, "24.11.5").split("\n")))
    assert lines[:4] == [
        "PartitionName=a  State=UP",
        *("NodeName=a State=CLOUD", "NodeName=b CPUs=2 State=CLOUD", "NodeName=c State=FUTURE"),
    ]
    assert {"MinJobAge=86400", "SchedulerType=sched/backfill"} < set(lines[4:])


@pytest.mark.parametrize(
    ("version", "flags"), [("25.11.5", "DebugFlags=Gres"), ("26.05.0", "DebugFlags=HetJob")]
)
def test_backfill_is_made_to_log_the_jobs_that_it_starts(version, flags):
    lines = empty_cluster.as_empty_cluster("DebugFlags=Gres\n", version).splitlines()
    assert [line for line in lines if line.startswith("DebugFlags")] == [flags]


def test_the_scheduler_is_kept_awake_for_two_whole_passes(slurm):
    slurm.submit(job(1), job(2, Feature="none"))
    assert never() == {"2": "BadConstraints"}
    # One pass started a job, and the next may have begun before that was cancelled.
    assert slurm.trials[-1].controller.passes == 2 + 2
    assert "Comment" in slurm.trials[-1].controller.settings


def test_a_heterogeneous_job_goes_last(slurm):
    slurm.submit(job(1, Feature="fast", HetJobID="1", **LONG), job(2, Feature="fast"))
    assert never() == {}
    assert slurm.trials[-1].controller.started == ["2", "1"]


def test_an_interactive_job_counts_as_started_although_slurm_ends_it_at_once(slurm):
    slurm.submit(job(1, BatchFlag="0"), job(2, BatchFlag="0", Feature="none"))
    assert never() == {"2": "BadConstraints"}


def test_an_array_is_cancelled_by_names_that_scancel_takes(slurm):
    slurm.submit(job(1, JobArrayID="1_[1-9%2]"))
    assert never() == {}
    assert sorted(slurm.trials[-1].controller.cancelled) == ["1_1", "1_[1-9]"]


@pytest.mark.parametrize(
    ("shown", "is_free"),
    [
        ({"GresUsed": "gpu:3090:0(IDX:N/A),mps:0"}, True),
        ({"GresUsed": "gpu:v100:1(IDX:0)"}, False),
        ({"State": "IDLE+CLOUD+NOT_RESPONDING"}, False),
        ({"State": "DOWN+CLOUD"}, False),
        ({"State": "MIXED+CLOUD"}, False),
        ({"State": "DOWN"}, True),
    ],
)
def test_a_cluster_that_does_not_come_free_shows_nothing(slurm, shown, is_free):
    slurm.submit(job(1, Feature="none"))
    with contextlib.nullcontext() if is_free else pytest.raises(CannotRun, match="does not come free"):
        assert list(never(prepare=lambda: slurm.trials[-1].controller.nodes["n2"].update(shown))) == ["1"]


def test_a_scheduler_that_never_ends_a_pass_shows_nothing(host, slurm):
    host.programs.script("sdiag", lambda call: host.clock.sleep(100) or "Total cycles: 9 Total cycles: 0")
    slurm.submit(job(1))
    with pytest.raises(CannotRun, match="not all tried in 900 s"):
        never()
    assert host.clock.elapsed < 1000


def test_a_trial_that_dies_of_scheduling_has_rejected_the_files(host, slurm):
    slurm.submit(job(1))
    with pytest.raises(Rejected):
        never(prepare=lambda: setattr(slurm.trials[-1], "poll", lambda: 1))


def test_many_jobs_are_cancelled_in_batches_that_fit_a_command_line(host, slurm, monkeypatch):
    monkeypatch.setattr(empty_cluster, "_IDS_A_CALL", 2)
    slurm.submit(job(1), *(job(number, "RUNNING") for number in range(2, 7)))
    never()
    assert sorted(slurm.trials[-1].controller.cancelled) == list("123456")
    assert [len(ran.split()) - 2 for ran in host.programs.ran("scancel")] == [2, 2, 1, 1]
    assert {call.timeout for call in host.programs.calls if call.stdin or "scancel" in call.words} == {900}


@pytest.mark.parametrize(("busy_for", "looks"), [(0, 5), (8, 9)])
def test_a_job_that_backfill_does_not_even_try_ends_the_wait_too(host, slurm, busy_for, looks):
    def sdiag(call):
        count = len(host.programs.ran("sdiag"))
        warning = "data obtained in the middle of backfilling execution" if count <= busy_for else ""
        return f"Total cycles: {count}\nBackfilling stats {warning}\nTotal cycles: 7"

    host.programs.script("sdiag", sdiag)
    slurm.submit(job(1))
    assert list(never()) == ["1"]
    assert len(host.programs.ran("sdiag")) == looks

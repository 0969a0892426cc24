"""Finds the waiting jobs that can never start, by letting Slurm's scheduler try them on an empty cluster."""

from __future__ import annotations

import datetime
import re
import time
from typing import Callable, NamedTuple

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.jobs import Job
from ansible.module_utils._slurmwright.rehearsal.empty_cluster import (
    cancel,
    empty_the_cluster,
    raise_unless_empty,
    run_scontrol,
    scancel_name,
)
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Trial
from ansible.module_utils._slurmwright.rehearsal.waiting_jobs import by_kind, is_covered
from ansible.module_utils._slurmwright.reservations import reservation_steps

# In place of a reason, before the limit that a job would get.
CUT = "cut to "

_SECONDS = 900
# In minutes. Backfill gives a year to a job that has no limit.
_NO_LIMIT = 365 * 1440
_IDLE_SECONDS = 0.2
# Such as 5, 7_1(19) or 8+0(8): the name that scancel takes, then the id if that differs.
_STARTED = re.compile(r"(?:sched: Allocate|_start_job: (?:HETJOB: )?Started) JobId=([\d_+]+)(?:\((\d+)\))?")


def try_jobs(
    trial: Trial, chosen: list[Job], opened: set[str], prepare: Callable[[], None]
) -> dict[str, str]:
    """Returns Slurm's reason for each of the chosen that never starts as it asked. It uses the trial up.

    The partitions in `opened` count as up.
    `prepare` runs when the cluster is empty, and before any job can start.
    """
    partitions = {name: "up" if name in opened else s for name, s in slurm.partition_states().items()}
    had_nodes = empty_the_cluster(trial, chosen, list(partitions))
    prepare()
    scheduler = _Scheduler(trial, chosen)
    standing = scheduler.drop_reservations_that_end()
    run_scontrol(f"update PartitionName={name} State={state}" for name, state in partitions.items())
    scheduler.run()
    for name, shown in standing.items():
        scheduler.get_past(name, shown)
    return _cut_short(chosen, had_nodes) | scheduler.never | scheduler.reasons()


def _cut_short(chosen: list[Job], were_running: set[str]) -> dict[str, str]:
    """A job that names no time limit shows its partition's, and gets its QOS's or account's as it starts."""
    asked = {job.id: job for job in chosen}
    return {
        job.id: f"{CUT}{ran.fields['TimeLimit']}"
        for ran in jobs.read(("JobID", "ArrayJobID", "NodeList", "TimeLimit")).values()
        if ran.fields["NodeList"]
        and ran.id not in were_running
        and (job := asked.get(ran.id) or asked.get(ran.fields["ArrayJobID"]))
        and jobs.minutes(ran.fields["TimeLimit"]) < min(_least_minutes(job), _NO_LIMIT)
    }


def longest_gap(shown: dict[str, str], now: datetime.datetime) -> float:
    """The most minutes that a job can ever run on a reservation's nodes."""
    flags, length = reservation_steps.flags_of(shown), jobs.minutes(shown["Duration"])
    periods = {"HOURLY": 1, "DAILY": 24, "WEEKDAY": 72, "WEEKEND": 144, "WEEKLY": 168}
    if hours := [hours for flag, hours in periods.items() if flag in flags]:
        return float(hours[0] * 60 - length)
    # Slurm shows a reservation with no end as one of a year.
    if "TIME_FLOAT" in flags or length >= 360 * 1440:
        return (datetime.datetime.fromisoformat(shown["StartTime"]) - now).total_seconds() / 60
    return float("inf")


class _Passes(NamedTuple):
    """How often each scheduler has gone over the queue."""

    main: int
    backfill: int
    is_backfilling: bool

    def are_enough_since(self, before: _Passes) -> bool:
        # Backfill counts no pass if no job is eligible. Both schedulers try once a second.
        if not self.is_backfilling and self.main - before.main >= 4:
            return True
        # The first may have begun earlier, and a heterogeneous job starts at the end of one.
        return self.backfill - before.backfill >= 2


class _Scheduler:
    def __init__(self, trial: Trial, chosen: list[Job]) -> None:
        self._trial, self._deadline = trial, time.monotonic() + _SECONDS
        self._waiting = {job.id: job for job in chosen}
        self._kinds = by_kind(chosen)
        self.never: dict[str, str] = {}

    def drop_reservations_that_end(self) -> dict[str, dict[str, str]]:
        """Returns the others, with the one that leaves the longest gaps first."""
        live, now = (
            reservation_steps.parse(slurm.ask("scontrol", "show", "reservations")),
            datetime.datetime.now(),
        )
        gaps = {name: longest_gap(shown, now) for name, shown in live.items()}
        ending = [name for name in live if gaps[name] == float("inf") and not self._users_of(name)]
        run_scontrol(f"delete ReservationName={name}" for name in ending)
        return {
            name: live[name]
            for name in sorted(live, key=gaps.__getitem__, reverse=True)
            if name not in ending
        }

    def _users_of(self, name: str) -> list[Job]:
        return [job for job in self._waiting.values() if name in job.fields["Reservation"].split(",")]

    def get_past(self, name: str, shown: dict[str, str]) -> None:
        """Plays the time in which the reservation is active, and then the time after it."""
        if self._users_of(name) and shown["State"] != "ACTIVE":
            run_scontrol(
                [f"update ReservationName={name} StartTime=now Duration={shown['Duration']} Flags+=OVERLAP"]
            )
            self.run()
        gap = longest_gap(shown, datetime.datetime.now())
        too_long = [
            job
            for job in self._waiting.values()
            if not job.fields["Reservation"] and _least_minutes(job) > gap
        ]
        reasons, shut_out = self.reasons(), [*self._users_of(name), *too_long]
        for job in shut_out:
            self.never[job.id] = reasons[job.id]
            del self._waiting[job.id]
        cancel(map(scancel_name, shut_out))
        run_scontrol([f"delete ReservationName={name}"])
        self.run()

    def run(self) -> None:
        """Until every job has started, or the scheduler has gone over the queue and started none.

        The backfill scheduler counts: in the main one, a job can keep the nodes that it names from others.
        """
        passes_before = None
        while self._waiting:
            if time.monotonic() > self._deadline:
                raise CannotRun(f"the waiting jobs were not all tried in {_SECONDS} s")
            if self._cancel_started_jobs(_IDLE_SECONDS):
                passes_before = None
            elif passes_before is None:
                passes_before = self._passes()
            elif self._passes().are_enough_since(passes_before) and not self._cancel_started_jobs(
                _IDLE_SECONDS
            ):
                raise_unless_empty()
                return
            else:
                # Backfill rests while nothing changes. An update of a job would clear its InvalidQOS.
                run_scontrol([f"update NodeName=ALL Comment={time.monotonic()}"])

    def _cancel_started_jobs(self, seconds: float) -> bool:
        """Waits for one to start. By the log, since each squeue would also fetch all the jobs not tried."""
        until = time.monotonic() + seconds
        while not (started := _STARTED.findall(self._trial.new_words())):
            if time.monotonic() > until:
                return False
            time.sleep(0.005)
        # The task of an array gets an id of its own when it starts.
        ids = {number if number in self._waiting else name.partition("_")[0] for name, number in started}
        proven = [self._waiting[job] for job in ids if job in self._waiting]
        covered = {job.id for by in proven for job in self._kinds[by.kind] if is_covered(job, by)}
        done = [self._waiting.pop(job) for job in covered if job in self._waiting]
        cancel([*(name for name, _ in started), *map(scancel_name, done)])
        return True

    def _passes(self) -> _Passes:
        self._trial.raise_if_dead()
        shown = slurm.ask("sdiag")
        main, backfill = map(int, re.findall(r"Total cycles: *(\d+)", shown))
        return _Passes(main, backfill, "in the middle of backfilling" in shown)

    def reasons(self) -> dict[str, str]:
        shown = jobs.read(("JobID", "Reason")) if self._waiting else {}
        return {job: shown[job].fields["Reason"] if job in shown else "" for job in self._waiting}


def _least_minutes(job: Job) -> float:
    least = jobs.minutes(job.fields["MinTime"])
    return float(min(least, job.size[0]) if least else job.size[0])

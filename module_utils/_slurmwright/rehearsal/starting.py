"""Finds the waiting jobs that can never start, by letting Slurm's scheduler try them on an empty cluster.

The trial's nodes become cloud nodes that are off. Slurm gives jobs to those without asking them, and has
them back as soon as a job is cancelled. With no ResumeProgram they stay off: one that powers up is lost.
"""

from __future__ import annotations

import datetime
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Callable, NamedTuple

from ansible.module_utils._slurmwright import jobs, reservations, slurm
from ansible.module_utils._slurmwright.jobs import Job
from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial import Trial, with_nodes_off
from ansible.module_utils._slurmwright.system import says_yes

# In place of a reason, before the limit that a job would get.
CUT = "cut to "

_SECONDS = 900
# In minutes. Backfill gives a year to a job that has no limit.
_NO_LIMIT = 365 * 1440
_IDLE_SECONDS = 0.2
_IDS_A_CALL = 5000
_TO_CANCEL = ("JobID", "JobArrayID", "ArrayJobID", "State")
# Such as 5, 7_1(19) or 8+0(8): the name that scancel takes, then the id if that differs.
_STARTED = re.compile(r"(?:sched: Allocate|_start_job: Started) JobId=([\d_+]+)(?:\((\d+)\))?")
_SCHEDULER = (
    "sched_interval=1,sched_min_interval=0,default_queue_depth=1000000,max_sched_time=5",
    # No job keeps another waiting. Backfill pauses after each job, which leaves time to cancel that.
    "bf_interval=1,bf_min_prio_reserve=4000000000,bf_max_job_test=1000000,bf_continue",
    "bf_max_time=3600,bf_yield_interval=1,bf_yield_sleep=30000",
)
_EMPTY_CLUSTER = {
    "SchedulerParameters": ",".join(_SCHEDULER),
    "SchedulerType": "sched/backfill",
    "MinJobAge": "0",
    "SlurmctldDebug": "info",
    # Before 23.02, this shows the nodes that are off.
    "PrivateData": "cloud",
    "CompleteWait": "0",
}


def is_covered(job: Job, by: Job) -> bool:
    """Of two jobs of one kind: if `by` can start, so can `job`."""
    return all(own <= other for own, other in zip(job.size, by.size))


def _by_kind(waiting: Iterable[Job]) -> dict[str, list[Job]]:
    """The largest of each kind come first."""
    kinds = defaultdict(list)
    for job in sorted(waiting, key=lambda job: job.size, reverse=True):
        kinds[job.kind].append(job)
    return kinds


def largest(waiting: Iterable[Job]) -> list[Job]:
    """If these few can start, all can."""
    found = []
    for alike in _by_kind(waiting).values():
        kept: list[Job] = []
        for job in alike:
            if not any(is_covered(job, other) for other in kept):
                kept.append(job)
        found += kept
    return found


def smallest(waiting: Iterable[Job]) -> list[Job]:
    return [min(alike, key=lambda job: job.size[-1]) for alike in _by_kind(waiting).values()]


def distinct(waiting: Iterable[Job]) -> list[Job]:
    return [job for alike in _by_kind(waiting).values() for job in {j.size: j for j in alike}.values()]


def not_covered(waiting: Iterable[Job], started: Iterable[Job]) -> list[Job]:
    kinds = _by_kind(started)
    return [job for job in waiting if not any(is_covered(job, other) for other in kinds.get(job.kind, ()))]


def try_jobs(
    trial: Trial, chosen: list[Job], opened: set[str], prepare: Callable[[], None]
) -> dict[str, str]:
    """Returns Slurm's reason for each of the chosen that never starts as it asked. It uses the trial up.

    The partitions in `opened` count as up.
    `prepare` runs when the cluster is empty, and before any job can start.
    """
    partitions = {name: "up" if name in opened else s for name, s in slurm.partition_states().items()}
    had_nodes = _empty_the_cluster(trial, chosen, list(partitions))
    prepare()
    contest = _Contest(trial, chosen)
    standing = contest.drop_reservations_that_end()
    _scontrol(f"update PartitionName={name} State={state}" for name, state in partitions.items())
    contest.run()
    for name, shown in standing.items():
        contest.get_past(name, shown)
    return _cut_short(chosen, had_nodes) | contest.never | contest.reasons()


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


def _empty_the_cluster(trial: Trial, chosen: list[Job], partitions: list[str]) -> set[str]:
    """Returns the jobs that have had their turn already."""
    features = [row.split() for row in slurm.ask("sinfo", "--all", "-h", "-o%N %f").splitlines()]
    _scontrol([*(f"update PartitionName={name} State=DOWN" for name in partitions), *_releases(chosen)])
    trial.stop(must_save=True)
    arrays = {job.fields["ArrayJobID"] for job in chosen}
    trial.give_scripts_to(arrays | {job.id for job in chosen})
    with acting_as("slurm"):
        for path in trial.state_folder.glob("node_state*"):
            path.unlink()
    trial.files["slurm.conf"] = as_empty_cluster(trial.files["slurm.conf"])
    # With the partitions as they were saved.
    trial.start("-R")
    everything = jobs.read(_TO_CANCEL).values()
    left = [job for job in everything if not job.has_ended]
    _cancel(_name(job) for job in left if job.is_running or job.fields["ArrayJobID"] not in arrays)
    # Someone may have set them with scontrol, and they went with the nodes' state.
    _scontrol(
        f"update NodeName={row[0]} AvailableFeatures={row[1]} ActiveFeatures={row[1]}"
        for row in features
        if len(row) == 2 and row[1] != "(null)"
    )
    return {job.id for job in everything if not job.is_waiting}


def _releases(chosen: list[Job]) -> Iterator[str]:
    """Frees each job from what it waits for. The largest go first, since they speak for the others."""
    lists = {job.fields["ExcNodes"] for job in chosen} - {""}
    nodes = slurm.node_states() if lists else {}
    # Slurm lets a job exclude a node that has gone, but takes no update of that job.
    excluded = {text: ",".join(name for name in slurm.hostnames(text) if name in nodes) for text in lists}
    # The main scheduler does not go past a heterogeneous job.
    for place, job in enumerate(sorted(chosen, key=lambda job: job.is_part_of_several)):
        if job.fields["PriorityLong"] == "0":
            yield f"release {job.id}"
        command = f"update JobId={job.id} Dependency= StartTime=now Priority={len(chosen) - place}"
        yield f"{command} ExcNodeList={excluded[text]}" if (text := job.fields["ExcNodes"]) else command


def as_empty_cluster(text: str) -> str:
    text = re.sub(r"\bPreempt(Type|Mode)=\S+", "", text)
    text = re.sub(rf"(?m)^({'|'.join(_EMPTY_CLUSTER)})=.*", "", text)
    return with_nodes_off(text) + "".join(f"{key}={value}\n" for key, value in _EMPTY_CLUSTER.items())


def _scontrol(commands: Iterable[str]) -> None:
    """One process for all. What Slurm turns down shows later, as a job that does not start."""
    if script := "".join(f"{command}\n" for command in commands):
        says_yes("scontrol", stdin=script, timeout=_SECONDS)


def _name(job: Job) -> str:
    """22.05 knows an array's task only as 7_1, and scancel does not take squeue's 7_[2-9%2]."""
    return re.sub(r"%\d+", "", job.fields["JobArrayID"])


def _cancel(names: Iterable[str]) -> None:
    """One that has ended since is no fault, and `_raise_unless_empty` finds any that stayed."""
    listed = list(set(names))
    for start in range(0, len(listed), _IDS_A_CALL):
        says_yes("scancel", "--quiet", *listed[start : start + _IDS_A_CALL], timeout=_SECONDS)


def longest_gap(shown: dict[str, str], now: datetime.datetime) -> float:
    """The most minutes that a job can ever run on a reservation's nodes."""
    flags, length = reservations.flags_of(shown), jobs.minutes(shown["Duration"])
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


class _Contest:
    def __init__(self, trial: Trial, chosen: list[Job]) -> None:
        self._trial, self._deadline = trial, time.monotonic() + _SECONDS
        self._waiting = {job.id: job for job in chosen}
        self._kinds = _by_kind(chosen)
        self.never: dict[str, str] = {}

    def drop_reservations_that_end(self) -> dict[str, dict[str, str]]:
        """Returns the others, with the one that leaves the longest gaps first."""
        live, now = reservations.parse(slurm.ask("scontrol", "show", "reservations")), datetime.datetime.now()
        gaps = {name: longest_gap(shown, now) for name, shown in live.items()}
        ending = [name for name in live if gaps[name] == float("inf") and not self._users_of(name)]
        _scontrol(f"delete ReservationName={name}" for name in ending)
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
            _scontrol(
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
        _cancel(map(_name, shut_out))
        _scontrol([f"delete ReservationName={name}"])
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
                _raise_unless_empty()
                return
            else:
                # Backfill rests while nothing changes. An update of a job would clear its InvalidQOS.
                _scontrol([f"update NodeName=ALL Comment={time.monotonic()}"])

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
        _cancel([*(name for name, _ in started), *map(_name, done)])
        return True

    def _passes(self) -> _Passes:
        self._trial.raise_if_dead()
        shown = slurm.ask("sdiag")
        main, backfill = map(int, re.findall(r"Total cycles: *(\d+)", shown))
        return _Passes(main, backfill, "in the middle of backfilling" in shown)

    def reasons(self) -> dict[str, str]:
        shown = jobs.read(("JobID", "Reason")) if self._waiting else {}
        return {job: shown[job].fields["Reason"] if job in shown else "" for job in self._waiting}


def _raise_unless_empty() -> None:
    """Or a job would count as unable to start, with the old files too, for the rehearsal's own fault."""
    listing = slurm.ask("scontrol", "--all", "--details", "show", "nodes")
    if taken := re.search(r"GresUsed=\S*:[1-9]\d*[KMG]?(?=[,\s])", re.sub(r"\(\S*?\)", "", listing)):
        raise CannotRun(f"one of its nodes does not come free: {taken[0]}")
    for name, node in slurm.parse_nodes(listing).items():
        if "CLOUD" in node.flags and (node.is_busy or node.flags & {"NOT_RESPONDING", "DOWN"}):
            raise CannotRun(f"its node {name} does not come free: {node}")


def _least_minutes(job: Job) -> float:
    least = jobs.minutes(job.fields["MinTime"])
    return float(min(least, job.size[0]) if least else job.size[0])

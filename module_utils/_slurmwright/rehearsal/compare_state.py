"""Compares what slurmctld holds on the old files with what it holds on the new."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from typing import NamedTuple

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.jobs import Job, Jobs
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Trial
from ansible.module_utils._slurmwright.reservations import reservation_steps

# What a job asked for or was given. Slurm works the other fields out from the files, so they may differ.
_OF_A_JOB = (
    *("UserName", "NodeList", "RestartCnt", "Partition", "Reservation", "Licenses", "Feature", "ReqNodes"),
    *("ExcNodes", "tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task"),
)
# These are empty without the database.
_FROM_THE_DATABASE = ("Account", "QOS")
_OF_A_RESERVATION = ("Users", "Groups", "Licenses", "Features", "PartitionName")


class View(NamedTuple):
    jobs: Jobs
    reservations: dict[str, dict[str, str]]
    # Whether each node is out of service.
    nodes: dict[str, bool]
    complaints: list[str]
    # Whether jobs can start in each partition.
    partitions: dict[str, bool]


def look(trial: Trial) -> View:
    reserved = reservation_steps.parse(slurm.ask("scontrol", "show", "reservations"))
    nodes = slurm.parse_nodes(slurm.ask("scontrol", "--all", "show", "nodes"))
    return View(
        jobs.read(),
        {name: shown for name, shown in reserved.items() if not name.startswith("slurmwright-")},
        {name: node.is_out_of_service and not node.is_only_away for name, node in nodes.items()},
        trial.complaints(),
        {name: state in ("up", "drain") for name, state in slurm.partition_states().items()},
    )


def new_complaints(before: View, after: View) -> list[str]:
    """Not those about jobs that had ended."""
    ended = {job.id for job in before.jobs.values() if job.has_ended}
    return [
        line
        for line in after.complaints
        if line not in before.complaints
        and ended.isdisjoint(re.findall(r"(?:JobId=|\d\()(\d+)\b(?!_)", line))
    ]


def harm_to_jobs(before: Jobs, after: Jobs, may_get_new_accounts: bool) -> dict[str, list[Job]]:
    """The jobs, by what would happen to them."""
    found = defaultdict(list)
    for job in (job for job in before.values() if not job.has_ended):
        if harm := _harm(job, after.get(job.id), may_get_new_accounts):
            found[harm].append(job)
    return found


def _harm(old: Job, new: Job | None, may_get_new_account: bool) -> str | None:
    if new is None or new.has_ended or new.is_running != old.is_running:
        return "would end"
    names = list(_OF_A_JOB)
    if not may_get_new_account:
        names += [name for name in _FROM_THE_DATABASE if old.fields[name] and new.fields[name]]
    for name in names:
        # Slurm sorts a job's partitions by their priority.
        if set(old.fields[name].split(",")) != set(new.fields[name].split(",")):
            return (
                f"would change {name} from {old.fields[name] or 'none'} to {new.fields[name] or 'none'} for"
            )
    # A job that names no limit has its partition's.
    if new.size[0] < old.size[0]:
        return f"would cut the time limit to {new.fields['TimeLimit']} for"
    return None


def cut_by_reservations(before: View, after: View) -> list[Job]:
    """Slurm ends a job with its reservation, whatever its own limit."""
    now = datetime.datetime.now()
    return [
        job
        for job in before.jobs.values()
        if job.fields["Reservation"] and not job.has_ended and job.id in after.jobs
        if _minutes_left(after.jobs[job.id], after, now) + 1 < _minutes_left(job, before, now)
    ]


def _minutes_left(job: Job, view: View, now: datetime.datetime) -> float:
    def minutes_until(time: str) -> float:
        return (datetime.datetime.fromisoformat(time) - now).total_seconds() / 60

    has_end = job.is_running and job.fields["EndTime"][:1].isdecimal()
    own = minutes_until(job.fields["EndTime"]) if has_end else job.size[0]
    named = [
        shown for name, shown in view.reservations.items() if name in job.fields["Reservation"].split(",")
    ]
    if not named or any("FLEX" in reservation_steps.flags_of(shown) for shown in named):
        return float(own)
    spans = (minutes_until(each["EndTime"]) - max(minutes_until(each["StartTime"]), 0) for each in named)
    return float(min(own, max(spans)))


def harm_to_the_rest(before: View, after: View, redeclared: set[str]) -> list[str]:
    """`redeclared` holds the reservations that the run makes anew or deletes in any case."""
    found = []
    for name, old in before.reservations.items():
        new = after.reservations.get(name)
        if name in redeclared:
            continue
        if new is None:
            found.append(f"would delete the reservation {name}")
        elif changed := [key for key in _OF_A_RESERVATION if old.get(key) != new.get(key)]:
            found.append(f"would change {' and '.join(changed)} of the reservation {name}")
    if resumed := [
        name for name, is_out in before.nodes.items() if is_out and after.nodes.get(name) is False
    ]:
        found.append(f"would put the drained node {','.join(resumed)} back into service")
    return found

"""Reads slurmctld's job records, and tells which waiting jobs ask for the same."""

from __future__ import annotations

import hashlib
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ansible.module_utils._slurmwright import slurm

# In the names of squeue --Format.
RECORD = ("JobID", "JobArrayID", "ArrayJobID", "UserName", "State", "Reason", "RestartCnt", "NodeList")
REQUEST = (
    *("UserName", "GroupID", "Account", "QOS", "Partition", "Reservation", "Licenses", "Feature", "Prefer"),
    *("ReqNodes", "ExcNodes", "NumNodes", "MaxNodes", "NumCPUs", "MinCPUs", "NumTasks", "cpus-per-task"),
    *("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task", "cpus-per-tres", "mem-per-tres"),
    *("SCT", "NTPerNode", "NTPerSocket", "NTPerCore", "Contiguous", "CoreSpec", "OverSubscribe", "Network"),
    *("MinTmpDisk", "MCSLabel", "HetJobID", "MinTime"),
)
ALL_FIELDS = tuple(
    dict.fromkeys([*RECORD, *REQUEST, "TimeLimit", "MinMemory", "tres-alloc", "PriorityLong", "EndTime"])
)
ENDED = frozenset(
    {
        *("BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "DEADLINE", "FAILED", "NODE_FAIL"),
        *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "STAGE_OUT", "TIMEOUT"),
        # Our own word, for an end that RESV_DEL_HOLD hides.
        "ENDED",
    }
)
WAITING = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT")
_MOST_NAMED = 20


@dataclass(frozen=True)
class Job:
    fields: dict[str, str]

    @property
    def id(self) -> str:
        return self.fields["JobID"]

    @property
    def state(self) -> str:
        return self.fields["State"]

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED

    @property
    def is_waiting(self) -> bool:
        return self.state in WAITING

    @property
    def is_running(self) -> bool:
        return not (self.has_ended or self.is_waiting)

    @cached_property
    def kind(self) -> str:
        """Jobs of one kind differ in nothing that the scheduler weighs, but their size."""
        parts = [self.fields[name] for name in REQUEST]
        # --mem=0 asks for all of a node's memory.
        parts.append(str(_megabytes(self.fields["MinMemory"]) == 0))
        parts.append(self.id if self.is_part_of_several else "")
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    @cached_property
    def size(self) -> tuple[float, float, float]:
        """Its time, its memory for each node or CPU, and its memory in all."""
        total = re.search(r"\bmem=([^,]+)", self.fields["tres-alloc"])
        memory = _megabytes(self.fields["MinMemory"])
        return minutes(self.fields["TimeLimit"]), memory, _megabytes(total[1]) if total else memory

    @property
    def is_part_of_several(self) -> bool:
        return self.fields["HetJobID"] not in ("", "0")

    def __str__(self) -> str:
        return f"{self.fields['JobArrayID']} ({self.fields['UserName']}, {self.state.lower()})"


Jobs = dict[str, Job]


def read(fields: tuple[str, ...] = ALL_FIELDS, states: str = "all") -> Jobs:
    """By id, with those that have just ended. An array's waiting tasks are one job. Raises NoAnswer."""
    found = {job.id: job for job in _list(fields, states)}
    arrays = [job for job in found.values() if "[" in job.fields.get("JobArrayID", "")]
    return found | _unfolded(arrays, set(found), fields, states) if arrays else found


def _unfolded(arrays: list[Job], seen: set[str], fields: tuple[str, ...], states: str) -> Jobs:
    """squeue folds a waiting task into its array's line, even one with settings of its own."""
    by_name = {job.fields["JobArrayID"].partition("_")[0]: job for job in arrays}
    own, hidden = defaultdict(list), set()
    for task in _list(("JobID", "JobArrayID"), states, "--array"):
        name, _, index = task.fields["JobArrayID"].partition("_")
        if name in by_name and task.id == by_name[name].id:
            own[name].append(index)
        elif name in by_name and task.id not in seen:
            hidden.add(task.id)
    if not hidden:
        return {}
    found = {job.id: job for job in _list(fields, states, "--array") if job.id in hidden}
    for name, indexes in own.items():
        found[by_name[name].id] = Job(by_name[name].fields | {"JobArrayID": f"{name}_[{_ranges(indexes)}]"})
    return found


def _ranges(indexes: list[str]) -> str:
    numbered = enumerate(sorted(map(int, indexes)))
    runs = ([index for _, index in run] for _, run in groupby(numbered, lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _list(fields: tuple[str, ...], states: str, *options: str) -> list[Job]:
    # Some fields are whatever a user typed, so only a separator that nobody can guess is safe.
    end = f"|{secrets.token_hex(3)}"
    layout = ",".join(f"{name}:{end}" for name in fields) + f"{end}."
    listing = slurm.ask("squeue", "--all", "--noheader", f"--states={states}", f"--Format={layout}", *options)
    rows = [row.split(end) for row in listing.split(f"{end}{end}.\n")[:-1]]
    if any(len(row) != len(fields) for row in rows) or (listing.strip() and not rows):
        raise slurm.NoAnswer("squeue's listing cannot be read")
    listed = [Job({n: "" if v in ("(null)", "N/A") else v for n, v in zip(fields, row)}) for row in rows]
    if all(job.fields.get("State") != "RESV_DEL_HOLD" for job in listed):
        return listed
    alive = dict(row.split("|") for row in slurm.queue("%A|%N", *options).splitlines())
    return [Job(job.fields | {"State": true_state(job.state, alive.get(job.id))}) for job in listed]


def true_state(shown: str, nodes: str | None) -> str:
    """`nodes` is None if the job has ended.

    When slurmctld starts or reconfigures, each job whose user may no longer use its reservation
    shows as RESV_DEL_HOLD from then on, even one that runs or has ended.
    """
    if shown != "RESV_DEL_HOLD" or nodes == "":
        return shown
    return "RUNNING" if nodes else "ENDED"


def read_if_known(fields: tuple[str, ...] = ALL_FIELDS) -> Jobs | None:
    """squeue takes ten seconds to give up on a controller that is down, and a ping none."""
    try:
        return read(fields) if slurm.does_controller_answer() else None
    except slurm.NoAnswer:
        return None


def now() -> str:
    """As Slurm shows a time."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(time.time()))


def minutes(text: str) -> float:
    """From [DAYS-][HOURS:]MINUTES:SECONDS. Any word, such as UNLIMITED, means no limit."""
    if not re.fullmatch(r"[0-9:-]+", text):
        return float("inf")
    parts = reversed([int(part) for part in re.findall(r"\d+", text)])
    return sum(part * unit for part, unit in zip(parts, (1 / 60, 1, 60, 1440)))


def _megabytes(text: str) -> float:
    found = re.fullmatch(r"([0-9.]+)([KMGTP]?)", text)
    return float(found[1]) * 1024.0 ** ("KMGTP".index(found[2] or "M") - 1) if found else 0


def name(jobs: Iterable[Job]) -> str:
    ordered = sorted(jobs, key=lambda job: int(job.id))
    more = f" and {len(ordered) - _MOST_NAMED:,} more" if len(ordered) > _MOST_NAMED else ""
    return ", ".join(map(str, ordered[:_MOST_NAMED])) + more

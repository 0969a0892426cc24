"""Jobs as slurmctld holds them, and as the database has recorded them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from ansible.module_utils._slurmwright.jobs import true_state
from ansible.module_utils._slurmwright.reports import listing
from ansible.module_utils._slurmwright.reports.listing import Row, number, seconds

_PER = ("tres-per-job", "tres-per-node", "tres-per-task")
_IN_QUEUE = (
    *("JobID", "JobArrayID", "ArrayTaskID", "Name", "UserName", "UserID", "Account", "Partition", "QOS"),
    *("State", "Reason", "tres-alloc", *_PER, "NumNodes", "NumTasks", "NodeList", "SubmitTime", "StartTime"),
    *("EndTime", "TimeUsed", "TimeLimit", "exit_code", "PriorityLong"),
    *("STDOUT", "Reservation", "Dependency", "ReqNodes", "Feature", "Licenses", "EligibleTime", "Deadline"),
)
_IN_DATABASE = (
    *("JobID", "JobIDRaw", "JobName", "User", "UID", "Account", "Partition", "QOS", "State", "AllocTRES"),
    *(
        "NodeList",
        "Submit",
        "Start",
        "End",
        "ElapsedRaw",
        "Timelimit",
        "ExitCode",
        "TotalCPU",
        "TRESUsageInTot",
    ),
)
_UNFINISHED = ("PENDING", "RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED", "REQUEUE_HOLD", "RESV_DEL_HOLD")


@dataclass
class Step:
    state: str
    started: int | None
    ended: int | None
    cpu_seconds: float
    # The sum of its tasks' peaks. None if Slurm has not measured it.
    memory_mb: float | None


@dataclass
class Job:
    # As squeue shows it, such as 12, 12_3 or 12+1, and then the number that is its own.
    id: str
    number: int
    name: str
    user: str
    uid: int
    account: str
    partition: str
    qos: str
    state: str
    # What it holds or asks for, by Slurm's names. Memory is in megabytes.
    tres: dict[str, float]
    nodes: str
    submitted: int | None
    # For a job that waits, the scheduler's estimate.
    started: int | None
    ended: int | None
    elapsed: float
    time_limit: float | None
    exit_code: int
    signal: int
    # The waiting tasks of an array share a record.
    tasks: int = 1
    reason: str = ""
    cancelled_by: int | None = None
    steps: list[Step] = field(default_factory=list)
    earlier_endings: list[str] = field(default_factory=list)
    # The rest of its line, while slurmctld has it.
    queued: Row = field(default_factory=dict)

    @property
    def waits(self) -> bool:
        return self.state in ("PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")

    @property
    def has_ended(self) -> bool:
        return self.state not in _UNFINISHED and not self.waits

    @property
    def gpus(self) -> int:
        return int(self.tres.get("gres/gpu", 0))

    @property
    def gpu_types(self) -> list[str]:
        return [name.partition(":")[2] for name in self.tres if name.startswith("gres/gpu:")]

    @property
    def shards(self) -> int:
        return int(self.tres.get("gres/shard", 0))

    @property
    def node_count(self) -> int:
        return int(self.tres.get("node", 1)) or 1

    @property
    def array(self) -> str:
        """The number of its array, if it is a task of one."""
        return self.id.partition("_")[0] if "_" in self.id else ""


def count_tasks(ranges: str) -> int:
    """From 1,5-9:2%4."""
    found = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", ranges.partition("%")[0])
    return (
        sum(len(range(int(first), int(last or first) + 1, int(step or 1))) for first, last, step in found)
        or 1
    )


def _requested(row: Row, gres: str) -> dict[str, float]:
    """From the first of _PER that names it, such as gres/gpu:a100:2 or gres:gpu."""
    tres: dict[str, float] = {}
    for key, times in zip(_PER, ("1", row["NumNodes"].partition("-")[0], row["NumTasks"])):
        for kind, amount in re.findall(
            rf"\b{gres}(?::(?!\d+(?:,|$))([^:=,]+))?(?:[:=](\d+))?(?=,|$)", row[key]
        ):
            for name in {f"gres/{gres}", f"gres/{gres}:{kind}".rstrip(":")}:
                tres[name] = tres.get(name, 0) + int(amount or 1) * (number(times) or 1)
        if tres:
            break
    return tres


def _tres(row: Row) -> dict[str, float]:
    """Without accounting, Slurm counts no GRES, so the request must tell."""
    tres = listing.amounts(row["tres-alloc"])
    for gres in ("gpu", "shard"):
        if f"gres/{gres}" not in tres and any(gres in row[key] for key in _PER):
            tres |= _requested(row, gres)
    return tres


def in_queue(*filters: str) -> list[Job]:
    jobs = []
    rows = listing.from_controller("squeue", _IN_QUEUE, *filters)
    has_holds = any(row["State"] == "RESV_DEL_HOLD" for row in rows)
    unended = listing.from_controller("squeue", ("JobID", "NodeList")) if has_holds else []
    alive = {row["JobID"]: row["NodeList"] for row in unended}
    for row in rows:
        # Before 23.02, it is the status as wait() gives it.
        code, has_signal, signal = row["exit_code"].partition(":")
        status = number(code) or 0
        job = Job(
            id=row["JobArrayID"],
            number=int(row["JobID"]),
            name=row["Name"],
            user=row["UserName"],
            uid=int(row["UserID"]),
            account=row["Account"].replace("(null)", ""),
            partition=row["Partition"],
            qos=row["QOS"].replace("(null)", ""),
            state=true_state(row["State"], alive.get(row["JobID"])),
            tres=_tres(row),
            nodes=row["NodeList"],
            submitted=number(row["SubmitTime"]),
            started=number(row["StartTime"]),
            ended=number(row["EndTime"]),
            elapsed=seconds(row["TimeUsed"]) or 0,
            time_limit=seconds(row["TimeLimit"]),
            exit_code=status if has_signal else 0 if status & 127 else status >> 8,
            signal=int(signal) if has_signal else status & 127,
            tasks=count_tasks(row["ArrayTaskID"]),
            reason=row["Reason"],
            queued=row,
        )
        job.ended = job.ended if job.has_ended else None
        jobs.append(job)
    return jobs


def waiting_by_reason(queue: list[Job]) -> dict[str, int]:
    """The commonest first. A reason's list of nodes is left out."""
    reasons: Counter[str] = Counter()
    for job in (job for job in queue if job.waits):
        reasons[job.reason.partition(",")[0] or "None"] += job.tasks
    return dict(reasons.most_common())


def step_of(row: Row) -> Step:
    used = dict(re.findall(r"([^,=]+)=([^,]+)", row["TRESUsageInTot"]))
    # TotalCPU misses the children of a process that was killed, and the other figure is only sampled.
    cpu = max(seconds(row.get("TotalCPU", "")) or 0, seconds(used.get("cpu", "")) or 0)
    memory = number(used.get("mem", ""))
    return Step(
        state=row.get("State", ""),
        started=number(row.get("Start", "")),
        ended=number(row.get("End", "")),
        cpu_seconds=cpu,
        memory_mb=None if memory is None else memory / 2**20,
    )


def in_database(job_id: str) -> list[Job]:
    """The latest run of each."""
    jobs: dict[str, Job] = {}
    for row in listing.from_database(_IN_DATABASE, "--duplicates", f"--jobs={job_id}"):
        own, is_step, _ = row["JobID"].partition(".")
        if is_step:
            if own in jobs:
                jobs[own].steps.append(step_of(row))
            continue
        state, _, by = row["State"].partition(" by ")
        code, _, signal = row["ExitCode"].partition(":")
        earlier = jobs.get(own)
        jobs[own] = job = Job(
            id=own,
            number=int(row["JobIDRaw"]),
            name=row["JobName"],
            user=row["User"],
            uid=int(row["UID"]),
            account=row["Account"],
            partition=row["Partition"],
            qos=row["QOS"].replace("Unknown", ""),
            state=state,
            tres=listing.amounts(row["AllocTRES"]),
            nodes=row["NodeList"].replace("None assigned", ""),
            submitted=number(row["Submit"]),
            started=number(row["Start"]),
            ended=number(row["End"]),
            elapsed=int(row["ElapsedRaw"]),
            time_limit=seconds(row["Timelimit"]),
            exit_code=int(code),
            signal=int(signal),
            tasks=count_tasks(own.partition("_")[2]),
            cancelled_by=number(by),
        )
        # Slurm gives a number again once it has used them all.
        if earlier and (earlier.uid, earlier.name) == (job.uid, job.name) and earlier.has_ended:
            job.earlier_endings = [*earlier.earlier_endings, earlier.state]
    return list(jobs.values())

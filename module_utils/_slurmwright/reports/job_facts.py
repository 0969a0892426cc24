"""Gathers what job-report and the job mail say of a job."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field

from ansible.module_utils._slurmwright.reports import arrays, endings, jobs, listing, use, waiting
from ansible.module_utils._slurmwright.reports.jobs import Job
from ansible.module_utils._slurmwright.reports.listing import Unanswered
from ansible.module_utils._slurmwright.reports.privacy import Caller
from ansible.module_utils._slurmwright.reports.reasons import Waiting
from ansible.module_utils._slurmwright.reports.use import Use
from ansible.module_utils._slurmwright.system import Refused


@dataclass
class JobReport:
    id: str
    name: str
    user: str
    account: str
    partition: str
    qos: str
    state: str
    nodes: str
    cpus: int
    memory_mb: float
    gpus: int
    gpu_types: list[str]
    shards: int
    submitted: int | None
    started: int | None
    ended: int | None
    elapsed_seconds: float
    time_limit_seconds: float | None
    exit_code: int
    earlier_endings: list[str]
    output: str
    cause: str | None = None
    use: Use | None = None
    waiting: Waiting | None = None
    advice: list[str] = field(default_factory=list)


@dataclass
class Report:
    # One, or each part of a heterogeneous job. For an array, its first task that waits, if any.
    jobs: list[JobReport]
    array: arrays.Summary | None
    notes: list[str]


def _in_queue(job_id: str) -> list[Job]:
    try:
        return jobs.in_queue("--states=all", f"--jobs={job_id}")
    except Unanswered as failure:
        if "Invalid job id" not in str(failure):
            raise
        return []


def _in_database(job_id: str, caller: Caller) -> list[Job]:
    stored = jobs.in_database(job_id) if caller.has_accounting else []
    if any(job.uid != caller.uid for job in stored) and caller.is_limited("jobs"):
        return [job for job in stored if caller.owns(job.user, job.account)]
    return stored


def _merged(queued: list[Job], stored: list[Job]) -> list[Job]:
    found = {job.id: job for job in queued}
    for job in stored:
        live = found.get(job.id)
        if live is None:
            if job.has_ended or not queued:
                found[job.id] = job
        elif job.has_ended and job.started == live.started:
            job.queued, job.exit_code = live.queued, live.exit_code
            found[job.id] = job
        else:
            # The database lags, or its record is of an earlier run.
            live.steps = job.steps if job.started == live.started else []
            live.earlier_endings = job.earlier_endings + [job.state] * (job.has_ended and not live.has_ended)
    return sorted(found.values(), key=lambda job: [int(part) for part in re.findall(r"\d+", job.id)[:2]])


def _find_jobs(job_id: str, caller: Caller, notes: list[str]) -> list[Job]:
    queued = _in_queue(job_id)
    try:
        stored = _in_database(job_id, caller)
    except Unanswered as failure:
        if not queued:
            raise
        stored = []
        notes.append(f"The database's figures are missing, since {failure}.")
    return _merged(queued, stored)


def is_on_record(job_id: str) -> bool:
    """Whether all that a report will ever show of a job that has ended is there."""
    caller = Caller()
    found = (
        jobs.in_database(job_id)
        if caller.has_accounting
        else jobs.in_queue("--states=all", f"--jobs={job_id}")
    )
    return bool(found) and all(
        job.has_ended and job.state != "COMPLETING" and all(step.ended for step in job.steps) for job in found
    )


def _output_of(job: Job) -> str:
    array, _, task = job.id.partition("_")
    known = {"j": job.number, "A": array, "a": task, "x": job.name, "u": job.user, "%": "%"}
    pattern = job.queued.get("STDOUT", "")
    if "%N" in pattern:
        known["N"] = listing.hosts_in(job.nodes)[0]
    return re.sub(
        r"%(\d?)(.)", lambda found: str(known.get(found[2], found[0])).zfill(int(found[1] or 0)), pattern
    )


def _report_on(job: Job, caller: Caller, notes: list[str]) -> JobReport:
    has_run = bool(job.nodes) and not job.waits
    report = JobReport(
        **{key: getattr(job, key) for key in ("id", "name", "user", "account", "partition", "qos", "state")},
        nodes=job.nodes,
        cpus=int(job.tres.get("cpu", 0)),
        memory_mb=job.tres.get("mem", 0),
        gpus=job.gpus,
        gpu_types=job.gpu_types,
        shards=job.shards,
        submitted=job.submitted,
        started=job.started if has_run else None,
        ended=job.ended,
        elapsed_seconds=job.elapsed,
        time_limit_seconds=job.time_limit,
        exit_code=job.exit_code,
        earlier_endings=job.earlier_endings,
        output=_output_of(job) if has_run else "",
        cause=endings.cause_of(job) if job.has_ended else None,
    )
    if job.waits:
        report.waiting = waiting.explain(job, caller)
        report.advice = report.waiting.advice
    elif has_run:
        report.use = use.measure(job, notes)
        # The database has no GPUs for a job from before accounting.
        report.gpus = max(job.gpus, len(report.use.gpus))
        report.advice = use.advise(job, report.use)
        if job.state == "SUSPENDED":
            notes.append(
                "An admin or a job of a higher priority has suspended it. It goes on when they are done."
            )
        if job.has_ended and not caller.has_accounting:
            notes.append("Without accounting, Slurm keeps no figures of a job that has ended.")
    return report


def read_report(job_id: str) -> Report:
    caller = Caller()
    notes: list[str] = []
    # For 14+1 or 14_1, Slurm also shows a plain job 14.
    found = [job for job in _find_jobs(job_id, caller, notes) if job_id.isdecimal() or not job.id.isdecimal()]
    if not found:
        why = (
            ""
            if caller.has_accounting
            else " Without accounting, it forgets a job a few minutes after its end."
        )
        with suppress(Unanswered):
            why += " PrivateData hides other people's jobs." * caller.is_limited("jobs")
        raise Refused(f"Slurm shows no job {job_id}.{why}")
    if found[0].array and sum(job.tasks for job in found) > 1:
        waits = [_report_on(job, caller, notes) for job in [job for job in found if job.waits][:1]]
        return Report(waits, arrays.summarise(found, notes), notes)
    return Report([_report_on(job, caller, notes) for job in found], None, list(dict.fromkeys(notes)))

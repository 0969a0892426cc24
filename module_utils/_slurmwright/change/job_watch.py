"""Follows the queue for as long as a run holds the lock, and notes each job that does not end by itself.

slurmctld forgets a job MinJobAge seconds after its end, so two looks around a long run would not do.
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright import jobs, lock, slurm, test_jobs
from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.jobs import Job, Jobs
from ansible.module_utils._slurmwright.process import exclusive
from ansible.module_utils._slurmwright.system import read_json

NOT_KNOWN = "slurmctld no longer answers, so it is not known what became of the jobs."

_FOLDER = Path("/run/slurmwright-watch")
_NOTES = _FOLDER / "jobs.json"
_FIELDS = (*jobs.RECORD, "EndTime", "Name")
_LONGEST_PAUSE = 30
# The reasons of a job that failed by what its own script did.
_OWN_FAILURES = ("NonZeroExitCode", "RaisedSignal", "JobLaunchFailure", "None", "TimeLimit", "OutOfMemory")

Notes = dict[str, Any]


def look() -> Notes:
    """`lost` says what became of each such job. `is_known` is false if slurmctld has stopped answering."""
    _FOLDER.mkdir(mode=0o700, exist_ok=True)
    with exclusive(_FOLDER):
        notes: Notes = read_json(_NOTES) or {}
        if notes.get("run") != lock.holder():
            notes = {"run": lock.holder(), "began": jobs.now(), "lost": {}, "jobs": None, "pause": 1}
        queue = jobs.read_if_known(_FIELDS)
        try:
            if queue is not None:
                _compare(notes, {job.id: job for job in queue.values() if not _is_test_job(job)})
        except slurm.NoAnswer:
            queue = None
        notes["is_known"] = queue is not None or notes["jobs"] is None
        write_record(_NOTES, notes, 0o600)
    return notes


def follow(run: str) -> None:
    while True:
        due = time.monotonic() + (read_json(_NOTES) or {}).get("pause", 1)
        while time.monotonic() < due:
            time.sleep(0.5)
            if lock.holder() != run or lock.renewed_at() is None:
                return
        look()


def _is_test_job(job: Job) -> bool:
    """Slurm records one that cannot start at once as failed."""
    return job.fields["Name"] == test_jobs.JOB_NAME and job.fields["UserName"] in ("slurm", "root")


def _compare(notes: Notes, queue: Jobs) -> None:
    before = {job: Job(fields) for job, fields in (notes["jobs"] or {}).items()}
    ended_earlier = {job.id for job in queue.values() if job.id not in before and _ended_earlier(job, notes)}
    queue = {job.id: job for job in queue.values() if job.id not in ended_earlier}
    nodes = {
        name: node.started if not node.is_only_away else None for name, node in slurm.node_states().items()
    }
    age = (slurm.setting("MinJobAge") or "").strip()
    kept_for = int(age) if age.isdecimal() else 0
    # The run may have changed MinJobAge. Time in which slurmctld was down does not age a record.
    since = time.monotonic() - notes.get("at", 0)
    could_be_purged = notes.get("is_known") and any(
        since > age > 0 for age in (notes.get("kept_for", 0), kept_for)
    )
    lost = {}
    for job in before.values():
        now = queue.get(job.id)
        if now is None and not (could_be_purged or job.has_ended):
            lost[job.id] = f"{job} has vanished from the queue"
        elif now and _was_requeued_by_slurm(job, now, notes["nodes"], nodes):
            lost[job.id] = f"{job} was requeued, and so runs again from its start"
    for job in queue.values():
        # A job may stay COMPLETING for days, on a node that hangs.
        was_alive = job.id in before and not before[job.id].has_ended
        # A submission that Slurm turns down also leaves a record, as FAILED.
        came_and_went = job.fields["EndTime"] >= notes["began"] and job.state != "FAILED"
        if (was_alive or came_and_went) and _was_ended_by_slurm(job):
            lost[job.id] = f"{job} was ended by Slurm, for the reason {job.fields['Reason']}"
    notes.update(
        lost={**lost, **notes["lost"]},
        jobs={job.id: job.fields for job in queue.values() if not job.has_ended or job.state == "COMPLETING"},
        ended_earlier=dict.fromkeys(ended_earlier),
        nodes=nodes,
        at=time.monotonic(),
        kept_for=kept_for,
        pause=min(kept_for / 3 or _LONGEST_PAUSE, _LONGEST_PAUSE),
    )


def _ended_earlier(job: Job, notes: Notes) -> bool:
    """Before the run. A reconfigure may requeue such a job, which gives it a new EndTime."""
    if job.id in notes.get("ended_earlier", {}):
        return job.has_ended
    return _was_ended_by_slurm(job) and job.fields["EndTime"] < notes["began"]


def _was_ended_by_slurm(job: Job) -> bool:
    reason = job.fields["Reason"]
    return (
        job.state in ("NODE_FAIL", "BOOT_FAIL")
        or (job.state == "COMPLETING" and reason == "NodeDown")
        or (job.state == "FAILED" and not reason.startswith(_OWN_FAILURES))
    )


def _was_requeued_by_slurm(old: Job, new: Job, before: dict[str, Any], now: dict[str, Any]) -> bool:
    """Its owner may requeue a job, and so may preemption. But then its node and its slurmd stay."""
    if new.fields["RestartCnt"] == old.fields["RestartCnt"]:
        return False
    nodes = slurm.hostnames(old.fields["NodeList"]) if old.fields["NodeList"] else []
    return "launch failed" in new.fields["Reason"].replace("_", " ") or any(
        now.get(name) is None or now[name] != before.get(name) for name in nodes
    )


def describe(lost: dict[str, str]) -> str:
    lines = [f"- {text}." for text in list(lost.values())[:20]]
    more = [f"- And {len(lost) - len(lines):,} more."] if len(lost) > len(lines) else []
    return "\n".join(["These jobs were lost during this run:", *lines, *more])

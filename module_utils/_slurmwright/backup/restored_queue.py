"""Makes a backup's queue safe to start on: it runs no job a second time, and gives out no id again.

A trial slurmctld does the work. The real one would start jobs at once, and overwrite their records.
"""

from __future__ import annotations

import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.backup.job_records import Queue, read_queue
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.jobs import Job
from ansible.module_utils._slurmwright.rehearsal import private_database, sandbox
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    Rejected,
    SavedState,
    Trial,
    make_folder,
    with_and_without_database,
    with_database_at,
    with_nodes_off,
)
from ansible.module_utils._slurmwright.system import Failed, Refused, says_yes

_FIELDS = (*jobs.RECORD, "PriorityLong", "Dependency")
# With a short MinJobAge, slurmctld looks for old records every 10 s.
_PURGE_SECONDS = 40
# Nothing may be left to say how many jobs came after the backup, so this many ids are passed over.
_IDS_A_SECOND, _LEAST_IDS, _MOST_IDS = 10, 10_000, 10_000_000


class SinceTheBackup(NamedTuple):
    seconds: float
    # As the nodes say.
    running: set[str]
    unasked_nodes: set[str]
    # Whether each succeeded, as a database says that outlived the backup, and stays.
    ended: dict[str, bool]
    highest_id: int


class Settled(NamedTuple):
    job_state: bytes
    held: list[Job]
    dropped: list[Job]
    first_id: int
    queue: Queue
    # Slurm keeps an array's last task for as long as any other.
    not_forgotten: tuple[Job, ...] = ()


def settle(state: Path, sets: list[dict[str, str]], port: str | None, since: SinceTheBackup) -> Settled:
    """`sets` holds the trial's files that may fit the state. `port` is that of our slurmdbd, if any."""
    saved = SavedState(str(state), owner="root")
    # It would turn the trial's nodes on again.
    saved.files.pop("node_state", None)
    try:
        with tempfile.TemporaryDirectory(prefix="slurmwright-rehearsal-", dir="/var/tmp") as name:
            folder, inside = Path(name), Path(name, "sandbox")
            make_folder(folder, "root")
            inside.mkdir()
            if port:
                private_database.copy_accounts(folder)

            def work() -> Settled:
                if port:
                    private_database.start(folder, inside, port)
                return _settle(_start(inside, sets, saved, bool(port)), since)

            settled = sandbox.apart(inside, work)
    except (CannotRun, Rejected, Failed, slurm.NoAnswer) as error:
        raise Refused(
            f"The backup's jobs cannot be held, so its queue was not put in place: {error}"
        ) from None
    write_atomically(state / "job_state", settled.job_state, 0o600)
    return settled


def _start(folder: Path, sets: list[dict[str, str]], saved: SavedState, has_database: bool) -> Trial:
    """On the first files that lose none of the jobs, or else the first that work."""
    working, rejection = [], Rejected("it holds no slurm.conf")
    for number, files in enumerate(each for both in sets for each in with_and_without_database(both)):
        trial = Trial(folder / str(number), with_database_at(files, has_database), saved)
        trial.files["slurm.conf"] = with_nodes_off(_without_job_records(trial.files["slurm.conf"]))
        trial.give_scripts_to(saved.jobs_with_scripts)
        try:
            trial.start("-R")
        except Rejected as words:
            rejection = words
            continue
        if trial.has_lost_no_job():
            return trial
        trial.stop()
        working.append(trial)
    if not working:
        raise rejection
    working[0].start("-R")
    return working[0]


def _without_job_records(text: str) -> str:
    """A job would keep the number of its record in the trial's database, and overwrite the real one's."""
    if "accounting_storage/slurmdbd" not in text:
        return text
    line = re.compile(r"(?mi)^AccountingStorageEnforce=(.*)")
    enforced = [value for value in line.findall(text) if value.lower() not in ("", "0", "none")]
    return f"{line.sub('', text)}AccountingStorageEnforce={','.join([*enforced, 'nojobs'])}\n"


def _settle(trial: Trial, since: SinceTheBackup) -> Settled:
    alive = [job for job in jobs.read(_FIELDS).values() if not job.has_ended]
    # The record of an array's waiting tasks stands for many jobs.
    dropped = [job for job in alive if job.id in since.ended and "[" not in job.fields["JobArrayID"]]
    gone = {job.id for job in dropped}
    # By the name of a task, since its id may also stand for the whole array.
    lost = [job.fields["JobArrayID"] for job in alive if job.id not in gone and _is_lost(job, since)]
    _change([order for name in lost for order in (f"update JobId={name} Requeue=1", f"requeuehold {name}")])
    _change([_order(job) for job in jobs.read(_FIELDS).values() if job.id not in gone])
    succeeded = {f"afterok:{job.fields['JobArrayID']}" for job in dropped if since.ended[job.id]}
    _change([_without_conditions(job, succeeded) for job in alive if job.is_waiting and job.id not in gone])
    for start in range(0, len(dropped), 5000):
        says_yes("scancel", *(job.fields["JobArrayID"] for job in dropped[start : start + 5000]))
    after = jobs.read(_FIELDS)
    if loose := [job for job in after.values() if _may_start(job) or (job.id in gone and not job.has_ended)]:
        raise CannotRun(f"Slurm does not hold {jobs.name(loose)}")
    not_forgotten = _forget(trial, gone) if gone else ()
    held = [
        job for job in alive if job.id not in gone and job.id in after and _is_held_anew(job, after[job.id])
    ]
    # Slurm submits a requeued job anew only once its nodes are free.
    queue = read_queue() | {job.id: int(time.time()) for job in held if job.is_running}
    first_id = _skip_ids(trial, since)
    job_state = (trial.state_folder / "job_state").read_bytes()
    return Settled(job_state, held, dropped, first_id, queue, not_forgotten)


def _is_lost(job: Job, since: SinceTheBackup) -> bool:
    """A requeue would kill a job that still runs on a node which did not answer."""
    if not job.is_running or job.id in since.running:
        return False
    return not since.unasked_nodes or since.unasked_nodes.isdisjoint(slurm.hostnames(job.fields["NodeList"]))


def _order(job: Job) -> str:
    if job.is_running:
        # If it ends before slurmctld is back, Slurm would take it for missing and requeue it.
        return f"update JobId={job.fields['JobArrayID']} Requeue=0"
    # One that is completing may be on its way back into the queue. An admin's hold stays the admin's.
    may_wait = job.is_waiting or job.state == "COMPLETING"
    return f"uhold {job.id}" if may_wait and job.fields["PriorityLong"] != "0" else ""


def _without_conditions(job: Job, met: set[str]) -> str:
    """Or the job would wait for ever, since the trial can only cancel the one that succeeded."""
    text = re.sub(r"\(\w+\)", "", job.fields["Dependency"])
    conditions = re.split("[,?]", text)
    if met.isdisjoint(conditions):
        return ""
    left = [] if "?" in text else [each for each in conditions if each not in met]
    return f"update JobId={job.id} Dependency={','.join(left)}"


def _change(commands: list[str]) -> None:
    """Slurm requeues no job of srun or salloc, which cannot run again either."""
    if script := "".join(f"{command}\n" for command in commands if command):
        says_yes("scontrol", stdin=script, timeout=900)


def _may_start(job: Job) -> bool:
    return job.is_waiting and job.fields["PriorityLong"] != "0"


def _is_held_anew(before: Job, after: Job) -> bool:
    return after.fields["PriorityLong"] == "0" != before.fields["PriorityLong"]


def _forget(trial: Trial, gone: set[str]) -> tuple[Job, ...]:
    """At its start, slurmctld writes each ended job to the database again, over the true record."""
    _restart_with(trial, "MinJobAge", 2)
    deadline = time.monotonic() + _PURGE_SECONDS
    while True:
        left = tuple(job for job in jobs.read(_FIELDS).values() if job.id in gone)
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(1)


def _restart_with(trial: Trial, key: str, value: int) -> None:
    trial.stop(must_save=True)
    others = re.sub(rf"(?m)^{key}=.*", "", trial.files["slurm.conf"])
    trial.files["slurm.conf"] = f"{others}{key}={value}\n"
    trial.start("-R")


def _skip_ids(trial: Trial, since: SinceTheBackup) -> int:
    """slurmctld saves the higher of its count and FirstJobId. This stops the trial."""
    settings = slurm.settings()
    used = max(int(settings["NEXT_JOB_ID"]), since.highest_id)
    skipped = min(_LEAST_IDS + int(max(since.seconds, 0) * _IDS_A_SECOND), _MOST_IDS)
    # Past MaxJobId, Slurm starts from the beginning in any case.
    first_id = min(used + skipped, int(settings["MaxJobId"]) - 1)
    _restart_with(trial, "FirstJobId", first_id)
    trial.stop(must_save=True)
    return first_id

"""The queue that a stopped slurmctld has saved, as the old Slurm and the new one read it."""

from __future__ import annotations

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.jobs import Jobs
from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.rehearsal import compare_state, sandbox
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    Rejected,
    SavedState,
    Trial,
    make_folder,
    with_and_without_database,
    with_database_at,
)
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.upgrade import ControllerSwap
from ansible.module_utils._slurmwright.upgrade import overlay, record

_INSTALL_SECONDS = 6


def keep_copy(plan: ControllerSwap, is_stopped: bool) -> None:
    """A job's folder does not change once it is written, so the second call copies only the new ones."""
    source = Path(plan["state_folder"])
    make_folder(record.OLD_STATE.parent, slurm_user())
    # A shared folder may squash root.
    with acting_as(slurm_user()):
        record.OLD_STATE.mkdir(exist_ok=True)
        for path in _files_in(record.OLD_STATE):
            path.unlink()
        for path in [*_files_in(source), *source.glob("hash.?/job.*")]:
            target = record.OLD_STATE / path.relative_to(source)
            # While slurmctld runs, it replaces files and removes folders.
            with suppress(FileNotFoundError):
                if not path.is_dir():
                    shutil.copy2(path, target)
                elif not target.exists() and (is_stopped or path.stat().st_mtime < time.time() - 60):
                    draft = record.OLD_STATE.with_name("draft")
                    shutil.rmtree(draft, ignore_errors=True)
                    draft.mkdir(mode=0o700)
                    for file in path.iterdir():
                        shutil.copy2(file, draft)
                    target.parent.mkdir(mode=0o700, exist_ok=True)
                    draft.rename(target)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.is_dir()]


def put_back(plan: ControllerSwap) -> None:
    """Only the jobs' folders that have gone since, as there may be thousands."""
    target = Path(plan["state_folder"])
    with acting_as(slurm_user()):
        for path in _files_in(target):
            path.unlink()
        for path in _files_in(record.OLD_STATE):
            shutil.copy2(path, target)
        for path in record.OLD_STATE.glob("hash.?/job.*"):
            if not (folder := target / path.relative_to(record.OLD_STATE)).exists():
                shutil.copytree(path, folder)


def _read(plan: ControllerSwap, folder: str, with_new_slurm: bool) -> Jobs:
    state = SavedState(folder)
    files = with_database_at(with_and_without_database(plan["trial_files"])[0], is_private=False)
    with tempfile.TemporaryDirectory(prefix="slurmwright-rehearsal-", dir="/var/tmp") as name:

        def look() -> Jobs:
            if with_new_slurm:
                overlay.lay_over(record.NEW_PROGRAMS)
            trial = Trial(Path(name, "trial"), files, state)
            trial.give_scripts_to(state.jobs_with_scripts)
            trial.start()
            return jobs.read()

        found: Jobs = sandbox.apart(Path(name), look)
    return found


def seconds_to_swap(plan: ControllerSwap) -> float:
    """About how long slurmctld will be away. It saves the queue, and two trials and the new one read it."""
    began = time.monotonic()
    _read(plan, plan["state_folder"], with_new_slurm=True)
    return 4 * (time.monotonic() - began) + _INSTALL_SECONDS


def check_new_slurm_keeps_it(plan: ControllerSwap) -> dict[str, bool]:
    """Jobs have come since the rehearsal. Returns whether each job has ended."""
    before, after = (_read(plan, str(record.OLD_STATE), is_new) for is_new in (False, True))
    if harmed := compare_state.harm_to_jobs(before, after, may_get_new_accounts=False):
        harms = "; ".join(f"{what} {jobs.name(hit)}" for what, hit in harmed.items())
        raise Refused(f"The new slurmctld {harms}.")
    return {job.id: job.has_ended for job in before.values()}


def changes_since(plan: ControllerSwap, earlier: dict[str, bool]) -> list[str]:
    """The jobs that the new slurmctld has taken, or has seen end. The old state knows nothing of that."""
    # A script is on the disk at once, and so shows a job even if slurmctld died before it saved the queue.
    changed = set(SavedState(plan["state_folder"]).jobs_with_scripts)
    changed -= set(SavedState(str(record.OLD_STATE)).jobs_with_scripts)
    try:
        now = _read(plan, plan["state_folder"], with_new_slurm=True)
    except (Rejected, slurm.NoAnswer):
        # The new Slurm cannot go on from this state either.
        now = {}
    for job in now.values():
        is_test_job = job.id not in earlier and job.has_ended and job.fields["UserName"] in ("slurm", "root")
        if earlier.get(job.id) != job.has_ended and not is_test_job:
            changed.add(job.id)
    return sorted(changed, key=int)

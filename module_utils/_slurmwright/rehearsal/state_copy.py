"""Copies slurmctld's saved state, and finds the files that fit it and the jobs that it lacks."""

from __future__ import annotations

import contextlib
import itertools
import time
from pathlib import Path

from ansible.module_utils._slurmwright import jobs, saved_state, slurm
from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.jobs import Job, Jobs
from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.rehearsal import compare_state
from ansible.module_utils._slurmwright.rehearsal.compare_state import View
from ansible.module_utils._slurmwright.rehearsal.stage import Side, Stage
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    Rejected,
    SavedState,
    with_and_without_database,
)
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan

# slurmctld saves its jobs at most 5 s after one is submitted or updated. A start by backfill brings no save.
_USUAL_SAVE_SECONDS, _SAVE_SECONDS = 6, 15
# The first may have been under way before the queue was read.
_SAVES_TO_WAIT_FOR = 2
# Job ids stay below MaxJobId, which cannot be higher than this.
_NO_JOB = "67108863"
# With the second, an array's tasks are listed as they are everywhere else.
_STATE = ("JobID", "JobArrayID", "State")


class StateCopy:
    def __init__(self, plan: RehearsalPlan, stage: Stage) -> None:
        self._plan, self._stage, self._began = plan, stage, jobs.now()
        self._source = saved_state.live_folder(plan["state_folder"])
        # In words, if the state would lose jobs.
        self.lack = ""

    def take(self, live: Jobs | None) -> tuple[Side | None, View]:
        """Copies the saved state, again if it lags behind the daemon."""
        due, saves = time.monotonic() + _USUAL_SAVE_SECONDS, 0
        while True:
            saved_at, is_early = self._saved_at(), time.monotonic() < due
            self._stage.state = SavedState(self._source)
            old, before = None, View({}, {}, {}, [], {})
            if self._source:
                old, before = self._old_side(live)
            lacking = self._lacking(live, before)
            if live is not None and (lacking or _runs_what_has_ended(live, before.jobs)):
                if saves < _SAVES_TO_WAIT_FOR and self._saves_again(saved_at):
                    saves += 1
                    continue
            elif is_early and live and _may_lack_an_update(live, before.jobs):
                time.sleep(max(due - time.monotonic(), 0))
                if self._saved_at() != saved_at:
                    continue
            if lacking:
                folder = self._source or self._plan["state_folder"]
                self.lack = f"the saved state in {folder} lacks {lacking}, which slurmctld would lose"
            if live is not None:
                before = before._replace(jobs=before.jobs | _ended_since(live, before.jobs))
            return old, before

    def _saves_again(self, saved_at: int | None) -> bool:
        """No command asks for a save, but one follows every requeue, even one that fails."""
        with contextlib.suppress(slurm.NoAnswer):
            slurm.ask("scontrol", "requeue", _NO_JOB)
        deadline = time.monotonic() + _SAVE_SECONDS
        while self._saved_at() == saved_at and time.monotonic() < deadline:
            time.sleep(0.1)
        return self._saved_at() != saved_at

    def _saved_at(self) -> int | None:
        with acting_as(slurm_user()), contextlib.suppress(FileNotFoundError):
            return Path(self._source, "job_state").stat().st_mtime_ns if self._source else None
        return None

    def _lacking(self, live: Jobs | None, before: View) -> str:
        if live is None:
            running = {job.id for job in before.jobs.values() if not job.is_waiting}
            lost = {job: nodes for job, nodes in self._plan["jobs_on_nodes"].items() if job not in running}
            named = [f"{job} (running on {nodes})" for job, nodes in itertools.islice(lost.items(), 20)]
            # Such as those whose script is gone.
            failed = [
                job.id
                for job in before.jobs.values()
                if job.state in ("FAILED", "NODE_FAIL") and job.fields["EndTime"] >= self._began
            ]
            return ", ".join([*named, *(f"what job {job} needs" for job in failed[:20])])
        # Those that have ended since are not lost.
        missing = _missing(live, before.jobs)
        now = jobs.read(_STATE) if missing else {}
        return jobs.name(job for job in missing if job.id in now and now[job.id].state == job.state)

    def _old_side(self, live: Jobs | None) -> tuple[Side, View]:
        def find() -> tuple[Side, View]:
            return self._stage.apart(Side({}, is_new=False), lambda: self._fittest_old_side(live))

        try:
            return find()
        except Rejected as words:
            # For some seconds after a reconfigure, the saved partitions still hold the nodes that have gone.
            if (
                "Invalid node names" not in str(words)
                or self._stage.state.files.pop("part_state", None) is None
            ):
                raise
        return find()

    def _fittest_old_side(self, live: Jobs | None) -> tuple[Side, View]:
        """After a killed run or an edit by hand, it is not known which files slurmctld runs on."""
        seen = []
        sets = [*self._plan["old"], self._plan["new"]]
        sides = [Side(files, False) for each in sets for files in with_and_without_database(each)]
        for side in sides:
            trial = self._stage.trial(side)
            try:
                # With what was changed by scontrol, which a restart or a reconfigure takes away.
                trial.start("-R")
                seen.append((side, compare_state.look(trial)))
            except (Rejected, slurm.NoAnswer):
                if side is sides[-1] and not seen:
                    trial.raise_if_dead()
                    raise
                continue
            finally:
                trial.stop()
            if not _missing(live, seen[-1][1].jobs) if live is not None else trial.has_lost_no_job():
                break
        return max(seen, key=lambda each: sum(not job.has_ended for job in each[1].jobs.values()))


def _may_lack_an_update(live: Jobs, saved: Jobs) -> bool:
    """Or the job merely reads otherwise in the trial."""
    return any(
        (job.kind, job.size) != (saved[job.id].kind, saved[job.id].size)
        for job in live.values()
        if job.is_waiting and job.id in saved
    )


def _runs_what_has_ended(live: Jobs, saved: Jobs) -> bool:
    """If the new files end such a job in the trial, its node may stay taken."""
    return any(job.has_ended and job.id in saved and saved[job.id].is_running for job in live.values())


def _ended_since(live: Jobs, saved: Jobs) -> Jobs:
    """slurmctld may take minutes to save that a job was cancelled."""

    def is_gone(job: Job, queue: Jobs) -> bool:
        return job.id not in queue or queue[job.id].has_ended

    suspects = [job for job in saved.values() if not job.has_ended and is_gone(job, live)]
    # One may also have come since `live` was read.
    now = jobs.read(_STATE) if suspects else {}
    return {job.id: Job(job.fields | {"State": "CANCELLED"}) for job in suspects if is_gone(job, now)}


def _missing(live: Jobs, saved: Jobs) -> list[Job]:
    def is_saved(job: Job) -> bool:
        if job.id not in saved:
            return False
        was = saved[job.id]
        if job.is_running:
            return was.is_running
        # It may have started since `live` was read. One that was requeued since the save would go untried.
        return was.is_waiting or (was.is_running and was.fields["RestartCnt"] == job.fields["RestartCnt"])

    return [job for job in live.values() if not job.has_ended and not is_saved(job)]

"""One rehearsal: the old files, the new files, and the difference."""

from __future__ import annotations

import contextlib
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.accounting import sync_associations
from ansible.module_utils._slurmwright.accounting.sacctmgr import Unavailable
from ansible.module_utils._slurmwright.jobs import Job, Jobs
from ansible.module_utils._slurmwright.rehearsal import compare_state, scheduler, waiting_jobs
from ansible.module_utils._slurmwright.rehearsal.compare_state import View
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.stage import Side, Stage
from ansible.module_utils._slurmwright.rehearsal.state_copy import StateCopy
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    Rejected,
    Trial,
    make_folder,
    with_and_without_database,
)
from ansible.module_utils._slurmwright.reservations import sync_reservations
from ansible.module_utils._slurmwright.system import Failed, Refused
from ansible.module_utils._slurmwright.typed_dicts.accounting import AssociationsPlan
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan


class Verdict(NamedTuple):
    harms: list[str]
    # What the trial slurmctld complained of.
    words: list[str]
    # The jobs that it has shown this for.
    jobs: Jobs
    # Those of them that start with neither the old settings nor the new.
    stuck: tuple[Job, ...] = ()


class StateLacksJobs(Exception):
    """A slurmctld that started on the saved state would lose jobs, whatever its files."""


class _Findings(NamedTuple):
    harms: list[str]
    words: list[str]
    # Slurm's reason for each waiting job that does not start.
    never: dict[str, str]
    # The partitions that count as up.
    opened: set[str]


def rehearse(plan: RehearsalPlan, live: Jobs | None, proven: set[str], must_start: bool = False) -> Verdict:
    """`proven` holds the requests that an earlier rehearsal of the same change has passed.

    With `must_start`, the change is live already, and each other waiting job counts as able to start.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="slurmwright-rehearsal-", dir="/var/tmp") as name:
            make_folder(Path(name), "root")
            return _Rehearsal(plan, Path(name), proven, must_start).run(live)
    except (OSError, Failed, slurm.NoAnswer, Unavailable) as error:
        raise CannotRun(str(error)) from None


def request_of(job: Job) -> str:
    return f"{job.kind} {job.size}"


class _Rehearsal:
    def __init__(self, plan: RehearsalPlan, folder: Path, proven: set[str], must_start: bool) -> None:
        self._plan, self._stage, self._proven, self._must_start = (
            plan,
            Stage(plan, folder),
            proven,
            must_start,
        )

    def run(self, live: Jobs | None) -> Verdict:
        copied = StateCopy(self._plan, self._stage)
        old, before = copied.take(live)
        if copied.lack and not self._plan["may_lose_jobs"]:
            raise StateLacksJobs(copied.lack)
        new = self._new_side(old, before, is_running=live is not None)
        found = self._findings(new, before)
        could_not: dict[str, str] = {}
        if found.never and old and not self._must_start:
            side, suspects = self._stage.with_own_database(old), [before.jobs[job] for job in found.never]
            could_not = self._stage.apart(
                side, lambda: self._never_start(side, None, before, suspects, found.opened)
            )
        harms = [
            f"the change {harm}" for harm in [*found.harms, *_stranded(before.jobs, found.never, could_not)]
        ]
        if cut := self._cut_by_reservations(self._stage.with_own_database(new), before):
            harms.append(f"the change would end a reservation before the time is up for {jobs.name(cut)}")
        stuck = tuple(before.jobs[job] for job, why in could_not.items() if not why.startswith(scheduler.CUT))
        return Verdict([*filter(None, [copied.lack]), *harms], found.words, before.jobs, stuck)

    def _findings(self, new: Side, before: View) -> _Findings:
        exact = self._stage.with_own_database(new)
        # slurmctld saves its accounts only every few minutes. That is quick, but too old to refuse on.
        if exact != new:
            with contextlib.suppress(Rejected):
                if not (found := self._stage.apart(new, lambda: self._try_new_side(new, before))).never:
                    return found
        return self._stage.apart(exact, lambda: self._try_new_side(exact, before))

    def _cut_by_reservations(self, new: Side, before: View) -> list[Job]:
        def look() -> View:
            trial = self._play(new, before)[0]
            self._reserve(new)
            return compare_state.look(trial)

        used = {
            name
            for job in before.jobs.values()
            if not job.has_ended
            for name in job.fields["Reservation"].split(",")
        }
        if used.isdisjoint(
            sync_reservations.names_to_change(self._plan["reservations"], before.reservations)
        ):
            return []
        return compare_state.cut_by_reservations(before, self._stage.apart(new, look))

    def _new_side(self, old: Side | None, before: View, is_running: bool) -> Side:
        with_database, *_, plain = with_and_without_database(self._plan["new"]) * 2
        accounts = self._plan["associations"]
        if old is None or all(job.has_ended for job in before.jobs.values()):
            return Side(plain, True)
        is_saved = _database_keys(old.files) == _database_keys(with_database)
        # The database may have changed while slurmctld was stopped, as in a restore.
        if accounts and (not (is_saved and is_running) or _do_accounts_change(accounts, before)):
            return Side(with_database, True, has_own_database=True)
        return Side(with_database if is_saved else plain, True)

    def _try_new_side(self, new: Side, before: View) -> _Findings:
        accounts = self._plan["associations"]
        trial, after = self._play(new, before)
        words = compare_state.new_complaints(before, after)
        leaving = self._jobs_of_leaving_nodes(before)
        staying = {job.id: job for job in before.jobs.values() if job.id not in leaving}
        harmed = compare_state.harm_to_jobs(
            staying, after.jobs, bool(accounts and accounts["starts_enforcing"])
        )
        harms = [f"{what} {jobs.name(hit)}" for what, hit in harmed.items()]
        declared = self._plan["reservations"]
        harms += compare_state.harm_to_the_rest(
            before, after, sync_reservations.names_to_change(declared, before.reservations)
        )
        named = {job.id for hit in harmed.values() for job in hit}
        waiting = [
            job
            for job in staying.values()
            if job.is_waiting and job.id not in named and request_of(job) not in self._proven
        ]
        # A partition that is closed already will be opened some day, and so excuses no harm to its jobs.
        opened = {name for name, is_open in after.partitions.items() if is_open}
        opened |= {name for name, is_open in before.partitions.items() if not is_open}
        try:
            return _Findings(harms, words, self._never_start(new, trial, before, waiting, opened), opened)
        except CannotRun:
            # A job that the change ends may leave its node taken. That job is the news.
            if not harmed:
                raise
            return _Findings(harms, words, {}, opened)

    def _play(self, side: Side, before: View) -> tuple[Trial, View]:
        """In the order of a real run."""
        trial = self._stage.trial(side)
        accounts = self._plan["associations"] if side.is_new and side.has_own_database else None
        if accounts:
            accounts = accounts | {"state_folder": str(trial.state_folder)}
            sync_associations.Change(accounts, before.jobs).add_ahead()
        trial.start(*[] if side.is_new and self._plan["reloads"] else ["-R"])
        try:
            if accounts:
                sync_associations.Change(accounts, jobs.read(sync_associations.JOB_FIELDS)).apply()
            after = compare_state.look(trial)
        finally:
            trial.raise_if_dead()
        return trial, after

    def _jobs_of_leaving_nodes(self, before: View) -> set[str]:
        """Those that remove_node.yml is about to wait for, or was told to cancel."""
        leaving = set(self._plan["leaving_nodes"])
        fields = ["NodeList", *["ReqNodes"] * self._plan["cancels_waiting_jobs"]] if leaving else []
        lists = {job.fields[name] for job in before.jobs.values() for name in fields}
        hit = {text for text in lists if text and leaving.intersection(slurm.hostnames(text))}
        return {job.id for job in before.jobs.values() if any(job.fields[name] in hit for name in fields)}

    def _never_start(
        self, side: Side, trial: Trial | None, before: View, waiting: list[Job], opened: set[str]
    ) -> dict[str, str]:
        """Most often the largest of each kind start, and speak for all."""
        reasons: dict[str, str] = {}
        everyone = waiting
        # Only such a limit is harder on a smaller job.
        has_least_memory = "MinTRES:mem" in str(self._plan["associations"])
        for choose in (
            *[waiting_jobs.smallest] * has_least_memory,
            waiting_jobs.largest,
            waiting_jobs.distinct,
        ):
            chosen = choose(job for job in waiting if request_of(job) not in reasons)
            if chosen:
                trial = trial or self._play(side, before)[0]
                never = scheduler.try_jobs(trial, chosen, opened, lambda: self._reserve(side))
                reasons |= {request_of(job): never[job.id] for job in chosen if job.id in never}
                waiting = waiting_jobs.not_covered(waiting, (job for job in chosen if job.id not in never))
            if trial:
                trial.stop()
                trial = None
        return {job.id: reasons[request_of(job)] for job in everyone if request_of(job) in reasons}

    def _reserve(self, side: Side) -> None:
        # What Slurm turns down here, it turns down later too, and the run says so then.
        if side.is_new and self._plan["reservations"]:
            with contextlib.suppress(Refused):
                sync_reservations.apply(**self._plan["reservations"])


def _do_accounts_change(accounts: AssociationsPlan, before: View) -> bool:
    try:
        return bool(sync_associations.Change(accounts, before.jobs).lines)
    except Unavailable:
        # Then no account can change either, and the run fails when it comes to them.
        return False


def _stranded(queue: Jobs, never: dict[str, str], could_not: dict[str, str]) -> list[str]:
    """The last two hold why a job does not start as it asked, with the new settings and with the old."""
    by_reason = defaultdict(list)
    for job, reason in never.items():
        before = could_not.get(job)
        # One that only got less time than it shows could start, and must start as it did.
        if before is None or (before.startswith(scheduler.CUT) and before != reason):
            by_reason[reason].append(queue[job])
    return [_in_words(reason, hit) for reason, hit in by_reason.items()]


def _in_words(reason: str, hit: list[Job]) -> str:
    if reason.startswith(scheduler.CUT):
        return f"would cut the time limit to {reason.removeprefix(scheduler.CUT)} for {jobs.name(hit)}"
    why = "" if reason in ("", "None", "Priority") else f" (Slurm says: {reason})"
    return f"would keep {jobs.name(hit)} waiting for ever{why}"


def _database_keys(files: dict[str, str]) -> list[str]:
    """With other values, what slurmctld has saved of the database does not do."""
    return sorted(re.findall(r"(?m)^(?:ClusterName|AccountingStorage(?:Type|TRES))=.*", files["slurm.conf"]))

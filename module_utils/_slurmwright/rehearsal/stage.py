"""Where the trials run: the copy of the state, and the sandbox with each side's database and groups."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Callable, NamedTuple, TypeVar

from ansible.module_utils._slurmwright.rehearsal import private_database, sandbox
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import SavedState, Trial, with_database_at
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan
from ansible.module_utils._slurmwright.upgrade import overlay

Answer = TypeVar("Answer")


class Side(NamedTuple):
    files: dict[str, str]
    is_new: bool
    has_own_database: bool = False


class Stage:
    def __init__(self, plan: RehearsalPlan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        self._numbers, self._inside = itertools.count(), folder / "sandbox"
        self._inside.mkdir()
        self.state = SavedState(None)

    def with_own_database(self, side: Side) -> Side:
        is_ours = self._plan["associations"] and "@DATABASE@" in side.files["slurm.conf"]
        return side._replace(has_own_database=True) if is_ours else side

    def apart(self, side: Side, work: Callable[[], Answer]) -> Answer:
        def prepared() -> Answer:
            if side.is_new and self._plan["new_programs"]:
                overlay.lay_over(self._plan["new_programs"])
            sandbox.use_groups(self._inside, self._plan["groups"]["new" if side.is_new else "old"])
            if side.has_own_database:
                assert self._plan["associations"] is not None
                private_database.start(self._folder, self._inside, self._plan["associations"]["port"])
            return work()

        if side.has_own_database:
            private_database.copy_accounts(self._folder)
        answer: Answer = sandbox.apart(self._inside, prepared)
        return answer

    def trial(self, side: Side) -> Trial:
        files = with_database_at(side.files, side.has_own_database)
        trial = Trial(self._inside / str(next(self._numbers)), files, self.state)
        trial.give_scripts_to(self.state.jobs_with_scripts)
        return trial

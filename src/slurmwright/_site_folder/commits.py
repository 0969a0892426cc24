"""Which commit of the site folder a run applies. A clone that lacks the last one would undo its work."""

import getpass
import itertools
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.probe import AppliedCommit

_OVERRIDE = "To go back on purpose, add -e slurm_allow_older_commit=true."


class _NoAnswer(Exception):
    pass


@dataclass(frozen=True)
class Clone:
    # None if git does not track the inventory.
    commit: str | None
    has_edits: bool
    # USER@HOST:FOLDER
    place: str

    @property
    def record(self) -> AppliedCommit:
        return {"commit": self.commit, "has_edits": self.has_edits, "place": self.place}

    def __str__(self) -> str:
        state = (
            f"Commit {self.commit}{', with uncommitted edits,' * self.has_edits}"
            if self.commit
            else "No commit,"
        )
        return f"{state} in {self.place}"


def _git(folder: Path, *words: str) -> str:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-C", folder, *words],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise _NoAnswer("git is not installed") from None
    if done.returncode:
        raise _NoAnswer(done.stderr.strip().partition("\n")[0])
    return done.stdout.strip()


def check_clone(inventory: Path, applied: AppliedCommit | None, may_go_back: bool, report: Report) -> Clone:
    """`applied` is the record of the last run."""
    folder = inventory if inventory.is_dir() else inventory.parent
    place, why_not = f"{getpass.getuser()}@{socket.gethostname()}:{folder}", ""
    try:
        # The inventory of a clone of Slurmwright itself is not tracked.
        _git(folder, "ls-files", "--error-unmatch", "--", str(inventory))
        edits = _git(
            folder, "status", "--porcelain", "--", str(inventory), "group_vars", "host_vars", "rosters"
        )
        clone = Clone(_git(folder, "rev-parse", "HEAD"), bool(edits), place)
    except _NoAnswer as error:
        clone, why_not = Clone(None, False, place), str(error)
    if applied and applied["commit"] and not may_go_back:
        last = f"the last run applied commit {applied['commit'][:12]} from {applied['place']}"
        if clone.commit is None:
            cause = f"{last}, and this inventory has no commit to compare ({why_not})"
            report.refuse("site folder", cause, f"Run from a clone of that repository. {_OVERRIDE}")
        elif not _holds(folder, clone.commit, applied["commit"]):
            report.refuse("site folder", f"{last}, which this clone is behind", f"Run git pull. {_OVERRIDE}")
        elif applied["has_edits"] and applied["place"] != place and applied["commit"] == clone.commit:
            fix = f"Have those edits committed and pushed, and run git pull. {_OVERRIDE}"
            report.refuse("site folder", f"{last}, with edits that were not committed", fix)
    return clone


def _holds(folder: Path, head: str, commit: str) -> bool:
    """Also if the commit was rebased, or amended in this clone."""
    try:
        base = _git(folder, "merge-base", head, commit)
        if base in (head, commit):
            return base == commit
        return "+" not in _git(folder, "cherry", head, commit) or _was_amended(folder, commit)
    except _NoAnswer:
        return False


def _was_amended(folder: Path, commit: str) -> bool:
    steps = [line.split(" ", 1) for line in _git(folder, "reflog", "--format=%H %gs").splitlines()]
    return any(
        before[0] == commit and after[1].startswith("commit (amend)")
        for after, before in itertools.pairwise(steps)
    )

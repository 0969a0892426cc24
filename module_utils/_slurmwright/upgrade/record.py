"""What a host keeps while its Slurm is swapped, so that the next run can take up a swap that was cut off."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, TypedDict, cast

from ansible.module_utils._slurmwright import run_log
from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.installation import OPEN_SWAP
from ansible.module_utils._slurmwright.system import STATE, Refused, read_json
from ansible.module_utils._slurmwright.typed_dicts.upgrade import Swap

FETCHED = Path("/var/cache/slurmwright/upgrade")
NEW_PACKAGES = FETCHED / "packages"
NEW_PROGRAMS = FETCHED / "unpacked"
# The way back. It stays until the next swap.
KEPT = STATE / "before-upgrade"
OLD_PACKAGES = KEPT / "packages"
OLD_STATE = KEPT / "slurm/state"
OLD_DATABASE = KEPT / "database.sql"
_NEWS = Path("/run/slurmwright-upgrade.json")

# What going back must undo. Each is noted before it is changed, and taken out once it is as it was.
# "state" gives way to "state_copy" while the old state is copied back.
Part = Literal["database", "ports", "packages", "state", "state_copy"]


class Record(TypedDict):
    swap: Swap
    to_undo: list[Part]
    # The earlier text of each of the swap's files.
    files: dict[str, str | None]
    # The packages that were held, and those of `installs` that were not there.
    were_held: list[str]
    added: list[str]
    # Whether each job had ended when the old slurmctld stopped.
    jobs: dict[str, bool]


class News(TypedDict):
    lines: list[str]
    failure: str | None


def load() -> Record | None:
    kept = read_json(OPEN_SWAP)
    if kept is None and OPEN_SWAP.exists():
        raise Refused(
            f"{OPEN_SWAP} is damaged, or from a later Slurmwright, so this upgrade cannot be taken up.\n"
            "  Fix: Go back by hand, as docs/upgrade.md describes."
        )
    return cast("Record | None", kept)


def save(record: Record) -> None:
    write_record(OPEN_SWAP, record, 0o600)


def must_undo(record: Record, part: Part) -> None:
    record["to_undo"].append(part)
    save(record)


def is_undone(record: Record, part: Part) -> None:
    record["to_undo"].remove(part)
    save(record)


def news() -> News:
    return cast(News, read_json(_NEWS) or {"lines": [], "failure": None})


def forget_news() -> None:
    _NEWS.unlink(missing_ok=True)


def tell(line: str) -> None:
    """For the run that waits, and for the log."""
    write_record(_NEWS, {"lines": [*news()["lines"], line], "failure": None})
    run_log.add(f"  {line}")


def tell_failure(failure: str) -> None:
    write_record(_NEWS, {"lines": news()["lines"], "failure": failure})
    run_log.add(*(f"  {line}" for line in failure.splitlines()))

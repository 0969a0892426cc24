"""The controller's record of automatic repairs."""

from __future__ import annotations

import time
from typing import TypedDict

from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.system import STATE, Refused, read_json

PATH = STATE / "repairs.json"
_MOST_KEPT = 1000


class Repair(TypedDict):
    node: str
    fault: str
    began_at: int
    changed_at: int
    # "reset" and "reboot".
    steps: list[str]
    # None while it is under way.
    outcome: str | None


def load() -> list[Repair]:
    kept = read_json(PATH)
    if kept is None and PATH.exists():
        # Without it, a node that keeps failing would be repaired for ever.
        raise Refused(f"{PATH} is damaged, so nothing is repaired. Move it away to start a new record.")
    return list(kept["repairs"]) if kept else []


def save(repairs: list[Repair]) -> None:
    if repairs != load():
        write_record(PATH, {"repairs": repairs[-_MOST_KEPT:]})


def describe(repair: Repair) -> str:
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(repair["began_at"]))
    course = ", ".join([*repair["steps"], repair["outcome"] or "under way"])
    return f"{began} {repair['node']}: {repair['fault']}\n  {course}"

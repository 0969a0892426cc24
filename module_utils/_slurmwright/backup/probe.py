"""Tells whether a restore was begun and not finished."""

from __future__ import annotations

from typing import Literal

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.system import STATE, read_json


def state_of_restore() -> Literal["cut short", "unpacked"] | None:
    """`unpacked` has replaced nothing. A slurmctld that runs shows that too, if the plan does not say."""
    folder = STATE / "restore"
    plan = read_json(folder / "plan.json")
    if plan and (plan.get("has_begun") or not slurm.is_controller_running()):
        return "cut short"
    return "unpacked" if folder.exists() else None

"""The cluster's lock: a file on the controller that names its holder, and runs out unless it is touched."""

from __future__ import annotations

import time
from pathlib import Path

from ansible.module_utils._slurmwright.process import exclusive
from ansible.module_utils._slurmwright.system import read_text

PATH = Path("/run/slurmwright.lock")
RENEW_SECONDS = 5
LEASE_SECONDS = 60


def renewed_at() -> float | None:
    """None if the lock is free, or has run out."""
    try:
        touched = PATH.stat().st_mtime
    except FileNotFoundError:
        return None
    return touched if abs(time.time() - touched) < LEASE_SECONDS else None


def holder() -> str:
    return (read_text(PATH) or "").strip()


def take(name: str) -> bool:
    with exclusive(PATH.parent):
        if renewed_at() is not None and holder() != name:
            return False
        PATH.write_text(name + "\n")
    return True


def release(name: str) -> None:
    with exclusive(PATH.parent):
        if holder() == name:
            PATH.unlink()

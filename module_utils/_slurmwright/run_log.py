"""The controller's log of runs, for people to read."""

from __future__ import annotations

import time
from pathlib import Path

PATH = Path("/var/log/slurmwright-runs.log")


def add(*lines: str) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    PATH.touch(0o600)
    with PATH.open("a", encoding="utf-8") as log:
        log.writelines(f"{now} {line}\n" for line in lines)

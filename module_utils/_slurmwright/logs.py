"""Finds a daemon's own words about why it failed."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ansible.module_utils._slurmwright.system import run

_TAIL_BYTES = 32_768
# What a daemon says when we only try its port.
_KNOCK = "Zero Bytes were transmitted"


def last_words(unit: str, log_file: str | None) -> list[str]:
    """The last complaints in the log file and the journal, or their last lines if there are none."""
    # A daemon that dies early has not opened its log file yet.
    journal = run("journalctl", "--no-pager", "--quiet", "--output=cat", "--lines=60", f"--unit={unit}").out
    words: list[str] = []
    for text in (_tail(log_file), journal):
        lines = [line.strip() for line in text.splitlines() if line.strip() and _KNOCK not in line]
        words += ([line for line in lines if re.search(r"(?i)error|fatal", line)] or lines)[-4:]
    return list(dict.fromkeys(words))


def _tail(log_file: str | None) -> str:
    if not log_file or not Path(log_file).is_file():
        return ""
    with Path(log_file).open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return log.read().decode(errors="replace")

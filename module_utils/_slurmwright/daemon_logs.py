"""Finds a daemon's own words about why it failed."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ansible.module_utils._slurmwright.system import Failed, run

_TAIL_BYTES = 32_768
# What a daemon says when we only try its port, and what a healthy one says at each start or after an srun.
_NOISE = re.compile(
    r"Zero Bytes were transmitted|MailProg is invalid|information gathered, but not stored|SRUN_JOB_COMPLETE"
)
_SPANK = re.compile(r"(?i)spank.*(dlopen|failed to load)|plug-?in stack|plugin stack")
_SPANK_ADVICE = (
    "A SPANK plugin does not load. Install it on every host, built for this Slurm, "
    "or take it out of /etc/slurm/plugstack.conf"
)


def last_words(unit: str, log_file: str | None) -> list[str]:
    """The last complaints in the log file and the journal, or their last lines if there are none."""
    # A daemon that dies early has not opened its log file yet.
    try:
        journal = run("journalctl", "--no-pager", "--quiet", "--output=cat", "--lines=60", f"--unit={unit}")
    except Failed as failure:
        journal = f"The journal cannot be read: {failure.complaint}"
    logs = [
        [line.strip() for line in text.splitlines() if line.strip() and not _NOISE.search(line)]
        for text in (_tail(log_file), journal)
    ]
    complaints = [[line for line in lines if re.search(r"(?i)error|fatal", line)] for lines in logs]
    from_file, from_journal = (lines[-4:] for lines in (complaints if any(complaints) else logs))
    # The journal has the file's lines again, behind the daemon's name, and cuts some in two.
    known = "\n".join(logs[0])
    others = [line for line in from_journal if line.removeprefix(f"{unit}: ") not in known]
    return with_advice(list(dict.fromkeys(from_file + others)))


def with_advice(lines: list[str]) -> list[str]:
    """Slurm's words for a SPANK plugin that does not load name neither the file to edit nor the cure."""
    return [*lines, _SPANK_ADVICE] if any(_SPANK.search(line) for line in lines) else lines


def _tail(log_file: str | None) -> str:
    if not log_file or not Path(log_file).is_file():
        return ""
    with Path(log_file).open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return log.read().decode(errors="replace")

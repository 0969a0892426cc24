"""Where backups go and when, and what a restore may replace."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import Variables, words_like

PARTS = ("state", "database")


@dataclass(frozen=True)
class Backups:
    # On the controller.
    folder: str
    # On the control machine. Empty if the archive is to stay on the controller alone.
    copy_to: str
    schedule: str
    keep: int
    restore_from: str
    overwrite: list[str]


def read_backups(variables: Variables) -> Backups:
    setting = variables.of_cluster
    return Backups(
        folder=setting("slurm_backup_dir", values.path, "/var/backups/slurmwright"),
        copy_to=setting("slurm_backup_to", _copy_to, _local_path("~/slurmwright-backups")),
        schedule=setting("slurm_backup_schedule", _schedule, ""),
        keep=setting("slurm_backup_keep", lambda value: values.whole_number(value, low=1), 14),
        restore_from=setting("slurm_restore_from", _local_path, ""),
        overwrite=setting("slurm_restore_overwrite", _parts, []),
    )


def _local_path(value: Any) -> str:
    return str(Path(values.one_line(value)).expanduser().absolute())


def _copy_to(value: Any) -> str:
    return "" if values.is_off(value) else _local_path(value)


def _schedule(value: Any) -> str:
    if values.is_off(value):
        return ""
    if value is True:
        return "daily"
    # YAML turns an unquoted 23:00 into 1380.
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9 *:,./~_+-]+", value.strip()):
        fix = 'Write daily, hourly, or a time in quotes such as "03:30" or "Sun 03:30".'
        raise values.BadValue(f"{value!r} is not one of systemd's calendar times", fix)
    return value.strip()


def _parts(value: Any) -> list[str]:
    fix = f"Write {' or '.join(PARTS)}, or both."
    if isinstance(value, bool):
        raise values.BadValue("it takes the names of the parts to replace", fix)
    return words_like(value, "|".join(PARTS), "a part that a restore can replace", fix)

"""What the steps of an install share."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import Any

_GIGABYTE = 1e9


class SoftwareError(Exception):
    """The message is complete and meant for the admin."""


def call(what: str, *command: str | Path, **options: Any) -> str:
    """Run a step that may take long, and show its last lines if it fails."""
    try:
        process = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
            **{"cwd": "/", **options},
        )
    except OSError as error:
        raise SoftwareError(f"{what} failed: {command[0]}: {error.strerror}") from None
    if process.returncode:
        raise SoftwareError("\n".join([f"{what} failed:", *process.stdout.strip().splitlines()[-20:]]))
    return str(process.stdout)


def require_space(folder: Path, needed: float, fix: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise SoftwareError(
            f"{folder} has {free / _GIGABYTE:.1f} GB free, "
            f"and this needs about {needed / _GIGABYTE:.1f} GB. {fix}"
        )


def link_target(path: Path) -> str | None:
    return str(path.readlink()) if path.is_symlink() else None


def place_link(path: Path, target: str) -> None:
    """No reader finds the name missing while the link is switched."""
    if link_target(path) != target:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.new")
        draft.unlink(missing_ok=True)
        draft.symlink_to(target)
        draft.replace(path)

"""Writes files so that no reader, and no crash, sees half of one."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path


def make_parents(path: Path) -> None:
    """Whatever root's umask is, everyone can reach the path."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)


def write_atomically(path: Path, content: bytes, mode: int, owner: str | None = None) -> None:
    make_parents(path)
    handle, draft = tempfile.mkstemp(prefix=".slurmwright-", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            os.fchmod(handle, mode)
            file.flush()
            os.fsync(handle)
        if owner:
            shutil.chown(draft, owner, owner)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)

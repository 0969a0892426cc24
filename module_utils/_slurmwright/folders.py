"""Looks at the folders that the software needs, without hanging on a dead file server."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from ansible.module_utils._slurmwright.system import read_text, run


def probe_folders(root: str | None, installs: list[str]) -> dict[str, Any]:
    return {
        "unmounted": unmounted(root, read_text("/etc/fstab") or "", read_text("/proc/mounts") or "")
        if root
        else None,
        "missing": [path for path in installs if not run("test", "-d", path, timeout=20).ok],
    }


def unmounted(folder: str, fstab: str, mounts: str) -> str | None:
    """The mount point above the folder that fstab lists and that is not mounted."""
    absent = _mount_points(fstab) - _mount_points(mounts)
    return next((str(point) for point in sorted(absent) if PurePosixPath(folder).is_relative_to(point)), None)


def _mount_points(table: str) -> set[PurePosixPath]:
    rows = (line.partition("#")[0].split() for line in table.splitlines())
    return {PurePosixPath(row[1]) for row in rows if len(row) > 2}

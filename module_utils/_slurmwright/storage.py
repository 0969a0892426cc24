"""Looks at the places where shared file systems are to be mounted, and at the disks that serve them."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright import mounts
from ansible.module_utils._slurmwright.mounts import Mount
from ansible.module_utils._slurmwright.system import Failed, read_text, run

EXPORTS = Path("/etc/exports.d/slurmwright.exports")

_QUOTA_OPTIONS = {"user": ("usrquota", "usrjquota"), "group": ("grpquota", "grpjquota")}


def probe_storage(declared: list[dict[str, Any]], host: str) -> dict[str, Any]:
    """A path on a silent mount is left out."""
    table, fstab = mounts.mounted(), mounts.read_fstab()
    silent = mounts.silent(table)
    return {
        "silent": silent,
        "ours": {path: line.source for path, line in mounts.our_lines(fstab).items()},
        "exported": _exported(EXPORTS),
        "paths": {
            each["path"]: _place(
                each["path"], each["folder"] if each["server"] == host else None, fstab, table
            )
            for each in declared
            if not mounts.is_under(each["path"], silent)
        },
        "folders": {
            each["folder"]: _disk(each["folder"], each["quotas"], fstab, table)
            for each in declared
            if each["server"] == host and not mounts.is_under(each["folder"], silent)
        },
    }


def _exported(*files: Path) -> list[str]:
    text = "\n".join(read_text(file) or "" for file in files)
    return [folder.rstrip("/") or "/" for folder in re.findall(r'(?m)^[ \t]*"?(/[^\s"]*)', text)]


def _sites_exports() -> list[str]:
    return _exported(Path("/etc/exports"), *set(EXPORTS.parent.glob("*.exports")) - {EXPORTS})


def _place(path: str, own_folder: str | None, fstab: str, table: dict[str, Mount]) -> dict[str, Any]:
    # In a child, since a link or an automounter may lead to a dead server.
    try:
        real = run("realpath", "--canonicalize-existing", f"{path}/.", timeout=20).strip()
    except Failed:
        # The checks refuse a path that should be there and is not.
        real = ""
    holder = mounts.holder(real, mounts.mounted()) if real else None
    source = mounts.source_at(path, own_folder, table)
    return {
        "source": source,
        "mount_point": holder and holder.path,
        "type": holder and holder.type,
        "has_noatime": bool(holder and "noatime" in holder.options),
        "is_in_sites_fstab": path in mounts.sites_lines(fstab),
        "obstacle": None if source or own_folder == path else mounts.obstacle(path, table),
    }


def disk_of(folder: str, table: dict[str, Mount]) -> Mount:
    return mounts.holder(os.path.realpath(folder), table) or Mount("", "/", "unknown", [])


def quotas_on(disk: Mount) -> list[str]:
    options = {option.partition("=")[0] for option in disk.options}
    return [kind for kind, names in _QUOTA_OPTIONS.items() if options.intersection(names)]


def _disk(folder: str, quotas: list[str], fstab: str, table: dict[str, Mount]) -> dict[str, Any]:
    disk = disk_of(folder, table)
    is_lacking = not set(quotas).issubset(quotas_on(disk))
    return {
        "mount_point": disk.path,
        "device": disk.source,
        "type": disk.type,
        "is_remote": disk.is_remote,
        "unmounted": mounts.unmounted(folder, fstab, table),
        "quotas": quotas_on(disk),
        "why_it_stays": why_it_stays(disk, fstab, table) if is_lacking else None,
        "has_sites_export": mounts.is_under(folder, _sites_exports()),
    }


def why_it_stays(disk: Mount, fstab: str, table: dict[str, Mount]) -> str | None:
    """Why the disk may not be unmounted for a moment."""
    if disk.path == "/":
        return "it is the system disk"
    if disk.path not in mounts.sites_lines(fstab):
        return "/etc/fstab has no line for it"
    if any(mounts.is_under(folder, [disk.path]) for folder in _exported(EXPORTS) + _sites_exports()):
        return "it is exported"
    for other in table.values():
        if other != disk and (other.source == disk.source or mounts.is_under(other.path, [disk.path])):
            return f"{other.path} depends on it"
    return next((f"process {pid} uses it" for pid in _users_of(disk.path)), None)


def _users_of(point: str) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        # A process may end, or close a file, while it is looked at.
        with suppress(OSError):
            for link in (process / "cwd", process / "exe", *(process / "fd").iterdir()):
                with suppress(OSError):
                    found += [process.name] * mounts.is_under(str(link.readlink()), [point])
    return found

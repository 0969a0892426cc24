"""The disks behind the folders that a host exports: their quotas, and whether they can be unmounted."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.storage.mounts import Mount
from ansible.module_utils._slurmwright.system import read_text

EXPORTS = Path("/etc/exports.d/slurmwright.exports")

_QUOTA_OPTIONS = {"user": ("usrquota", "usrjquota"), "group": ("grpquota", "grpjquota")}


def exported(*files: Path) -> list[str]:
    text = "\n".join(read_text(file) or "" for file in files)
    return [folder.rstrip("/") or "/" for folder in re.findall(r'(?m)^[ \t]*"?(/[^\s"]*)', text)]


def sites_exports() -> list[str]:
    return exported(Path("/etc/exports"), *set(EXPORTS.parent.glob("*.exports")) - {EXPORTS})


def disk_of(folder: str, table: dict[str, Mount]) -> Mount:
    return mounts.holder(os.path.realpath(folder), table) or Mount("", "/", "unknown", [])


def quotas_on(disk: Mount) -> list[str]:
    options = {option.partition("=")[0] for option in disk.options}
    return [kind for kind, names in _QUOTA_OPTIONS.items() if options.intersection(names)]


def why_it_stays(disk: Mount, fstab: str, table: dict[str, Mount]) -> str | None:
    """Why the disk may not be unmounted for a moment."""
    if disk.path == "/":
        return "it is the system disk"
    if disk.path not in mounts.sites_lines(fstab):
        return "/etc/fstab has no line for it"
    if any(mounts.is_under(folder, [disk.path]) for folder in exported(EXPORTS) + sites_exports()):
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

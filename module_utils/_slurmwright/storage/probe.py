"""Looks at the mount points of the shared file systems, and at the folders that this host serves."""

from __future__ import annotations

from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.storage.disks import (
    EXPORTS,
    disk_of,
    exported,
    quotas_on,
    sites_exports,
    why_it_stays,
)
from ansible.module_utils._slurmwright.storage.mounts import Mount
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.probe import (
    FileSystemToProbe,
    MountPoint,
    ServedDisk,
    Storage,
)


def probe_storage(declared: list[FileSystemToProbe], host: str) -> Storage:
    """A path on a silent mount is left out."""
    table, fstab = mounts.mounted(), mounts.read_fstab()
    silent = mounts.silent(table)
    return {
        "silent": silent,
        "ours": {path: line.source for path, line in mounts.our_lines(fstab).items()},
        "exported": exported(EXPORTS),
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


def _place(path: str, own_folder: str | None, fstab: str, table: dict[str, Mount]) -> MountPoint:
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
        "mount_point": holder.path if holder else None,
        "type": holder.type if holder else None,
        "has_noatime": bool(holder and "noatime" in holder.options),
        "is_in_sites_fstab": path in mounts.sites_lines(fstab),
        "obstacle": None if source or own_folder == path else mounts.obstacle(path, table),
    }


def _disk(folder: str, quotas: list[str], fstab: str, table: dict[str, Mount]) -> ServedDisk:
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
        "has_sites_export": mounts.is_under(folder, sites_exports()),
    }

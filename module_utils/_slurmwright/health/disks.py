"""Checks mounts and disks. Everything that can hang runs as a child, which is left behind if it does."""

from __future__ import annotations

import json
import re

from ansible.module_utils._slurmwright.health.faults import CHECK_SECONDS, Fault, how_it_failed
from ansible.module_utils._slurmwright.system import Failed, run

# Any other type may be a shared file system.
_LOCAL_TYPES = re.compile(r"ext[234]|xfs|btrfs|zfs|f2fs|v?fat|exfat|ntfs.*|iso9660|udf|tmpfs|auto|none")
# The first look wakes an automounter. The last shows a server that is dead.
_TRY_MOUNT = """
stat --file-system "$1/." >/dev/null 2>&1
findmnt --types noautofs --mountpoint "$1" >/dev/null && stat --file-system "$1/." >/dev/null
"""


def check_mount(point: str) -> list[Fault]:
    try:
        run("sh", "-c", _TRY_MOUNT, "sh", point, timeout=CHECK_SECONDS)
    except Failed as failure:
        return [Fault(f"{point} {how_it_failed(failure) or 'is not mounted'}")]
    return []


def check_disk(folder: str, limit: int) -> list[Fault]:
    try:
        shares = run("df", "--output=pcent,ipcent", folder, timeout=CHECK_SECONDS).splitlines()[-1].split()
    except Failed as failure:
        # slurmd makes its folders when it first starts.
        return [] if "No such file" in failure.err else [Fault(f"{folder} {how_it_failed(failure)}")]
    for share, what in zip(shares, ("full", "out of inodes")):
        if share != "-" and int(share.rstrip("%")) >= limit:
            return [Fault(f"{folder} is {what} ({share} used)")]
    return []


def needed_mounts() -> list[str]:
    """Those that the boot waits for, and shared file systems."""
    try:
        listing = run(
            "findmnt", "--fstab", "--json", "--list", "--output=TARGET,FSTYPE,OPTIONS", timeout=CHECK_SECONDS
        )
    except Failed as failure:
        # With no entry, it fails and says nothing.
        if failure.complaint and "-- ignored" not in failure.complaint:
            raise
        return []
    return [
        row["target"]
        for row in json.loads(listing)["filesystems"]
        if row["target"].startswith("/")
        and row["fstype"] not in ("swap", "ignore")
        and "noauto" not in (options := (row["options"] or "").split(","))
        and ("nofail" not in options or "_netdev" in options or not _LOCAL_TYPES.fullmatch(row["fstype"]))
    ]

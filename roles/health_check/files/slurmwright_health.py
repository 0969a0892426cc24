#!/usr/bin/python3
# Managed by Slurmwright.
"""Checks this node's GPUs, mounts and disks. A fault drains it.

A healthy node is resumed from that drain, and from the DOWN that Slurm gives one that rebooted.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_SETTINGS = Path("/var/lib/slurmwright/health.json")
# slurmd kills this program after 60 s, and the two calls to scontrol must fit in too.
_CHECK_SECONDS = 25
_SCONTROL_SECONDS = 15
# Any other type may be a shared file system.
_LOCAL_TYPES = re.compile(r"ext[234]|xfs|btrfs|zfs|f2fs|v?fat|exfat|ntfs.*|iso9660|udf|tmpfs|auto|none")
# Slurm's reasons for a node that it set down by itself. From 23.11 on, they may follow an older reason.
_WAS_AWAY = re.compile(r"(.* : )?(Not responding|Node unexpectedly rebooted)|slurmwright: .*")
_RETURN_SECONDS = 600
# The first look wakes an automounter. The last shows a server that is dead.
_TRY_MOUNT = """
stat --file-system "$1/." >/dev/null 2>&1
findmnt --types noautofs --mountpoint "$1" >/dev/null && stat --file-system "$1/." >/dev/null
"""


class _Failed(Exception):
    pass


def _ask(*command: str, seconds: int = _CHECK_SECONDS) -> str:
    """Everything that can hang runs as a child, which is left behind if it does."""
    try:
        child = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={
                "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
                "LC_ALL": "C",
                "SLURM_TIME_FORMAT": "%s",
            },
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise _Failed(f"fails: {error.strerror}") from None
    try:
        out, err = child.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        child.kill()
        raise _Failed(f"gives no answer in {seconds} s") from None
    if child.returncode:
        words = " ".join((out.strip() or err).split())[:100]
        raise _Failed(f"fails: {words}" if words else "")
    return out


def _check_gpus(devices: list[str], cards: int) -> str | None:
    try:
        # This comes first, since it makes the device files on a node that has just booted.
        found = len(re.findall(r"(?m)^GPU \d+:", _ask("nvidia-smi", "-L"))) if cards else 0
    except _Failed as failure:
        return f"nvidia-smi {str(failure) or 'fails'}"
    if found < cards:
        return f"nvidia-smi shows {found} of {cards} GPUs"
    missing = [device for device in devices if not Path(device).exists()]
    return f"{missing[0]} is missing" if missing else None


def _check_mount(point: str) -> str | None:
    try:
        _ask("sh", "-c", _TRY_MOUNT, "sh", point)
    except _Failed as failure:
        return f"{point} {str(failure) or 'is not mounted'}"
    return None


def _check_disk(folder: str, limit: int) -> str | None:
    try:
        shares = _ask("df", "--output=pcent,ipcent", folder).splitlines()[-1].split()
    except _Failed as failure:
        # slurmd makes its folders when it first starts.
        return None if "No such file" in str(failure) else f"{folder} {failure}"
    for share, what in zip(shares, ("full", "out of inodes")):
        if share != "-" and int(share.rstrip("%")) >= limit:
            return f"{folder} is {what} ({share} used)"
    return None


def needed_mounts() -> list[str]:
    """Those that the boot waits for, and shared file systems."""
    try:
        listing = _ask("findmnt", "--fstab", "--json", "--list", "--output=TARGET,FSTYPE,OPTIONS")
    except _Failed as failure:
        # With no entry, it fails and says nothing.
        if str(failure) and "-- ignored" not in str(failure):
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


def _find_faults(wanted: dict[str, Any]) -> list[str]:
    try:
        mounts = [*needed_mounts(), *wanted["mounts"]]
    except _Failed as failure:
        return [f"findmnt {failure}"]
    checks = [
        partial(_check_gpus, wanted["devices"], wanted["cards"]),
        *(partial(_check_mount, point) for point in dict.fromkeys(mounts)),
        *(partial(_check_disk, folder, wanted["disk_percent"]) for folder in wanted["disks"]),
    ]
    with ThreadPoolExecutor(len(checks)) as pool:
        return list(filter(None, pool.map(lambda check: check(), checks)))


def _state_in(listing: str) -> tuple[set[str], str]:
    state = re.search(r"(?m)^\s*State=(\S+)", listing)
    given = re.search(r"(?m)^\s*Reason=(.*?)( \[\S+@\S+\])?$", listing)
    return set(state[1].split("+") if state else ()), given[1] if given else ""


def next_state(listing: str, ours: str, faults: list[str], may_return: bool) -> list[str]:
    """What to tell scontrol, given its listing of the node. `ours` is how our reasons begin."""
    flags, reason = _state_in(listing)
    is_ours = "DRAIN" in flags and reason.startswith(ours)
    is_drained = bool(flags & {"DRAIN", "FAIL"})
    was_away = "DOWN" in flags and not is_drained and bool(_WAS_AWAY.fullmatch(reason))
    if not faults:
        is_due = is_ours or (was_away and may_return)
        return [f"State={'RESUME' if 'DOWN' in flags else 'UNDRAIN'}"] if is_due else []
    is_free = was_away or not (is_drained or "DOWN" in flags)
    new_reason = (ours + "; ".join(faults)).replace('"', "'")[:250].rstrip()
    return ["State=DRAIN", f"Reason={new_reason}"] if (is_ours or is_free) and reason != new_reason else []


def _slurmd_start() -> int:
    """When systemd began to start slurmd, in whole seconds by this node's clock, as SlurmdStartTime is."""
    since_boot = _ask("systemctl", "show", "--value", "--property=InactiveExitTimestampMonotonic", "slurmd")
    return int(time.time() - time.monotonic() + int(since_boot) / 1e6)


def _wait_for_registration(node: str) -> None:
    """Only then does slurmctld know that the node has rebooted, and set it down."""
    deadline = time.monotonic() + _RETURN_SECONDS
    while time.monotonic() < deadline:
        with suppress(_Failed):
            listing = _ask("scontrol", "show", "node", node, seconds=_SCONTROL_SECONDS)
            started = re.search(r"SlurmdStartTime=(\d+)", listing)
            is_this_slurmd = started and int(started[1]) >= _slurmd_start()
            if is_this_slurmd and "NOT_RESPONDING" not in _state_in(listing)[0]:
                return
        time.sleep(2)


def _main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true", help="only print the faults, and exit 1 if any")
    parser.add_argument("--after-start", action="store_true", help="first wait until slurmd has registered")
    options = parser.parse_args()
    settings = json.loads(_SETTINGS.read_text())
    if options.after_start:
        _wait_for_registration(settings["node"])
    faults = _find_faults(settings["checks"]) if settings["checks"] else []
    if faults:
        print("; ".join(faults))
    if options.report:
        return int(bool(faults))
    try:
        listing = _ask("scontrol", "show", "node", settings["node"], seconds=_SCONTROL_SECONDS)
        if update := next_state(listing, settings["reason"], faults, settings.get("may_return", False)):
            _ask("scontrol", "update", f"NodeName={settings['node']}", *update, seconds=_SCONTROL_SECONDS)
    except _Failed as failure:
        print(f"scontrol {failure}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(_main())

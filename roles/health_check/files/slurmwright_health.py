#!/usr/bin/python3
# Managed by Slurmwright.
"""Checks this node's GPUs, mounts and disks. A fault drains it, and only that drain is resumed."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

_SETTINGS = Path("/var/lib/slurmwright/health.json")
# slurmd kills this program after 60 s, and the two calls to scontrol must fit in too.
_CHECK_SECONDS = 25
_SCONTROL_SECONDS = 15
_NETWORK_TYPES = ("nfs", "cifs", "lustre", "ceph", "beegfs", "gpfs", "glusterfs")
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
            env={"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "LC_ALL": "C"},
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


def needed_mounts(fstab: str) -> list[str]:
    """Those that the boot waits for, and network file systems."""
    rows = (line.split() for line in fstab.splitlines() if not line.lstrip().startswith("#"))
    return [
        re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), point)
        for _, point, kind, options, *_ in ([*row, "defaults"] for row in rows if len(row) >= 3)
        if point.startswith("/")
        and kind not in ("swap", "ignore")
        and "noauto" not in options.split(",")
        and ("nofail" not in options.split(",") or kind.startswith(_NETWORK_TYPES))
    ]


def _find_faults(wanted: dict[str, Any]) -> list[str]:
    fstab = Path("/etc/fstab")
    mounts = [*needed_mounts(fstab.read_text(errors="replace") if fstab.exists() else ""), *wanted["mounts"]]
    checks = [
        partial(_check_gpus, wanted["devices"], wanted["cards"]),
        *(partial(_check_mount, point) for point in dict.fromkeys(mounts)),
        *(partial(_check_disk, folder, wanted["disk_percent"]) for folder in wanted["disks"]),
    ]
    with ThreadPoolExecutor(len(checks)) as pool:
        return list(filter(None, pool.map(lambda check: check(), checks)))


def next_state(listing: str, ours: str, faults: list[str]) -> list[str]:
    """What to tell scontrol, given its listing of the node. `ours` is how our reasons begin."""
    state = re.search(r"(?m)^\s*State=(\S+)", listing)
    given = re.search(r"(?m)^\s*Reason=(.*?)( \[\S+@\S+\])?$", listing)
    flags, reason = set(state[1].split("+") if state else ()), given[1] if given else ""
    is_ours = "DRAIN" in flags and reason.startswith(ours)
    if not faults:
        return [f"State={'RESUME' if 'DOWN' in flags else 'UNDRAIN'}"] if is_ours else []
    is_free = not flags & {"DRAIN", "FAIL"} and ("DOWN" not in flags or reason.startswith("Not responding"))
    new_reason = (ours + "; ".join(faults)).replace('"', "'")[:250].rstrip()
    return ["State=DRAIN", f"Reason={new_reason}"] if (is_ours or is_free) and reason != new_reason else []


def _main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true", help="only print the faults, and exit 1 if any")
    only_reports = parser.parse_args().report
    settings = json.loads(_SETTINGS.read_text())
    faults = _find_faults(settings["checks"]) if settings["checks"] else []
    if faults:
        print("; ".join(faults))
    if only_reports:
        return int(bool(faults))
    try:
        listing = _ask("scontrol", "show", "node", settings["node"], seconds=_SCONTROL_SECONDS)
        if update := next_state(listing, settings["reason"], faults):
            _ask("scontrol", "update", f"NodeName={settings['node']}", *update, seconds=_SCONTROL_SECONDS)
    except _Failed as failure:
        print(f"scontrol {failure}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(_main())

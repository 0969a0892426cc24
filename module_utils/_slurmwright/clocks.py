"""Reads which time daemon a host has, and whether its clock is synchronised."""

from __future__ import annotations

from ansible.module_utils._slurmwright.system import (
    Failed,
    Package,
    run,
)
from ansible.module_utils._slurmwright.typed_dicts.probe import Clock

_TIME_DAEMONS = ("chrony", "ntpsec", "openntpd", "systemd-timesyncd")


def probe_clock(packages: dict[str, Package], offset: float) -> Clock:
    daemon = next((name for name in _TIME_DAEMONS if name in packages), None)
    try:
        answer = run("timedatectl", "show", "--value", "--property=NTPSynchronized") if daemon else ""
    except Failed:
        answer = "not known"
    return {
        "offset": offset,
        "daemon": daemon,
        "is_synchronised": {"yes": True, "no": False}.get(answer.strip()),
    }

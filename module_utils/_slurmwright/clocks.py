"""Reads which time daemon a host has, and whether its clock is synchronised."""

from __future__ import annotations

import ctypes

from ansible.module_utils._slurmwright.system import Package
from ansible.module_utils._slurmwright.typed_dicts.probe import Clock

_TIME_DAEMONS = ("chrony", "ntpsec", "openntpd", "systemd-timesyncd")
# The error that the kernel reports of a clock that no daemon keeps right.
_UNSYNCHRONISED_MICROSECONDS = 16_000_000


def probe_clock(packages: dict[str, Package], offset: float) -> Clock:
    daemon = next((name for name in _TIME_DAEMONS if name in packages), None)
    return {"offset": offset, "daemon": daemon, "is_synchronised": _is_synchronised() if daemon else None}


def _is_synchronised() -> bool | None:
    """What timedatectl shows, without the start of its daemon, which costs a tenth of the probe."""
    # A struct timex, of which the fourth word is maxerror. With its modes 0, the call changes nothing.
    timex = (ctypes.c_long * 64)()
    if ctypes.CDLL(None).adjtimex(timex) < 0:
        return None
    return bool(timex[3] < _UNSYNCHRONISED_MICROSECONDS)

"""The probe of a host's clock."""

import ctypes
from types import SimpleNamespace

import pytest
from ansible.module_utils._slurmwright.clocks import probe_clock
from ansible.module_utils._slurmwright.system import Package

CHRONY = {"chrony": Package("4.6", False)}


@pytest.mark.parametrize(
    ("status", "max_error", "expected"), [(0, 15_999_999, True), (5, 16_000_000, False), (-1, 0, None)]
)
def test_the_kernel_says_whether_the_clock_is_synchronised(monkeypatch, status, max_error, expected):
    def adjtimex(timex):
        assert not any(timex), "Any mode but 0 would set the clock."
        timex[3] = max_error
        return status

    monkeypatch.setattr(ctypes, "CDLL", lambda _name: SimpleNamespace(adjtimex=adjtimex))
    assert probe_clock(CHRONY, 0.5) == {"offset": 0.5, "daemon": "chrony", "is_synchronised": expected}


def test_a_host_with_no_time_daemon_is_not_asked():
    assert probe_clock({}, 0)["is_synchronised"] is None

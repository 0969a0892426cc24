"""Starts, restarts and reloads a systemd service, and waits until it serves."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from ansible.module_utils._slurmwright.daemon_logs import last_words
from ansible.module_utils._slurmwright.ports import listening_ports
from ansible.module_utils._slurmwright.system import Failed, Refused, is_older_than, run, says_yes, unit_state

# How pgrep and pkill find it.
LOST_SLURMD = ("--exact", "--euid=0", "--parent=1", "slurmd")

_WAIT_SECONDS = 90
_END_SECONDS = 30


def describe(name: str, steps: list[str]) -> list[dict[str, str]]:
    """For Ansible's --diff."""
    return [{"prepared": f"{name}: {', '.join(steps)}"}] if steps else []


def end_lost_slurmd() -> bool:
    """A reconfigure starts a new slurmd, which systemd loses if the unit forks, or stops at that moment.

    That one holds the port and the pid file, so a start would fail or be lost too. Its jobs go on without it.
    Returns whether there was one.
    """
    deadline, was_found = time.monotonic() + _END_SECONDS, False
    with contextlib.suppress(Failed):
        while says_yes("pkill", *LOST_SLURMD) and time.monotonic() < deadline:
            was_found = True
            time.sleep(0.2)
    return was_found


class Daemon(NamedTuple):
    """Each fault raises Refused, with the daemon's own log lines."""

    name: str
    log_file: str | None = None
    ready_port: int | None = None
    ready_command: Sequence[str] = ()

    def steps_to_run(
        self, read_at_start: list[str], must_restart: bool, at_boot_only: bool = False
    ) -> list[str]:
        state = unit_state(self.name)
        steps = ["enable"] if state.get("UnitFileState") != "enabled" else []
        # Unlike start, restart also ends an attempt that still runs with the old settings.
        if not at_boot_only and (
            must_restart
            or state.get("ActiveState") != "active"
            or is_older_than(state, map(Path, read_at_start))
        ):
            steps.append("restart")
        # NeedDaemonReload misses the first drop-in of a unit that is already loaded.
        return ["daemon-reload", *steps] if steps or state.get("NeedDaemonReload") == "yes" else []

    def steps_to_stop(self) -> list[str]:
        state = unit_state(self.name)
        if state.get("ActiveState") != "active" and state.get("UnitFileState") != "enabled":
            return []
        return ["stop"] if state.get("LoadState") == "not-found" else ["stop", "disable"]

    def take(self, steps: list[str]) -> None:
        for step in steps:
            try:
                self._take_step(step)
            except Failed as failure:
                self._fail(f"did not {step} ({failure.complaint})")

    def _take_step(self, step: str) -> None:
        command = ["systemctl", step] if step == "daemon-reload" else ["systemctl", step, self.name]
        try:
            run(*command, timeout=2 * _WAIT_SECONDS)
        except Failed:
            # Not before the start, since the stop of a restart may be what loses it.
            if self.name != "slurmd" or step not in ("start", "restart") or not end_lost_slurmd():
                raise
            run(*command, timeout=2 * _WAIT_SECONDS)

    def reload(self, command: list[str]) -> None:
        try:
            run(*command, timeout=_WAIT_SECONDS)
        except Failed as failure:
            self._fail(f"did not reload ({failure.complaint})")
        self.wait()

    def wait(self) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            state = unit_state(self.name)
            if state["ActiveState"] in ("failed", "inactive") or state["SubState"].startswith("auto-restart"):
                self._fail("stopped by itself")
            if (
                state["ActiveState"] == "active"
                and (not self.ready_port or self.ready_port in listening_ports())
                and self._answers()
            ):
                return
            time.sleep(0.2)
        self._fail(f"is not ready after {_WAIT_SECONDS} s")

    def _answers(self) -> bool:
        try:
            return not self.ready_command or says_yes(*self.ready_command)
        except Failed:
            return False

    def _fail(self, what: str) -> NoReturn:
        raise Refused(
            "\n".join([f"{self.name} {what}. Its log says:", *last_words(self.name, self.log_file)])
        )

"""Puts a host's files back as they were before a change, and its daemons onto them."""

from __future__ import annotations

import contextlib
import re
import time
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright import journal, lock, registration, saved_state, slurm, undo
from ansible.module_utils._slurmwright.files import write_together
from ansible.module_utils._slurmwright.system import is_older_than, read_text, run, unit_state

_WATCHER = "the controller, which is rolling back an interrupted run"
_PATIENCE_SECONDS = 30
_START_SECONDS = 60


def roll_back_controller(change: dict[str, Any]) -> None:
    in_use = set(re.findall(r"[^,\s]+", slurm.queue("%P") or "")) if slurm.is_controller_running() else set()
    run("systemctl", "stop", "slurmctld")
    undo.restore(change["id"])
    _keep_partitions(in_use)
    if change["state"]:
        # The new folder may be what slurmctld could not use.
        with contextlib.suppress(OSError):
            saved_state.carry(change["state"]["after"], change["state"]["before"])
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", "slurmctld")
    deadline = time.monotonic() + _START_SECONDS
    while not run("scontrol", "reconfigure").ok and time.monotonic() < deadline:
        time.sleep(0.5)


def _keep_partitions(in_use: set[str]) -> None:
    """A partition that the change added may have jobs by now, and dropping it would end them."""
    path = journal.CONFIG / "slurm.conf"
    text = read_text(path) or ""
    if added := sorted(in_use - set(re.findall(r"(?im)^\s*PartitionName=(\S+)", text))):
        write_together(
            {path: text + "".join(f'PartitionName={name} Nodes="" State=DOWN\n' for name in added)}
        )


def roll_back_member(change_id: str, rank: str, is_new: bool) -> bool:
    # The primary has its files back already, with the partitions that it had to keep.
    restored = [] if rank == "primary" else undo.restore(change_id)
    run("systemctl", "daemon-reload")
    if rank == "backup":
        run("systemctl", "restart" if (journal.CONFIG / "slurm.conf").exists() else "stop", "slurmctld")
    slurmd = unit_state("slurmd")
    if slurmd.get("UnitFileState") != "enabled":
        return bool(restored)
    if is_new:
        run("systemctl", "disable", "--now", "slurmd")
    elif slurmd["ActiveState"] != "active" or _is_unit_newer(slurmd):
        run("systemctl", "restart", "--no-block", "slurmd")
    elif restored:
        run("systemctl", "reload", "slurmd")
    return bool(restored)


def _is_unit_newer(slurmd: dict[str, str]) -> bool:
    return is_older_than(slurmd, Path("/etc/systemd/system/slurmd.service.d").glob("*.conf"))


def watch_over(change_id: str) -> None:
    """If the run dies and leaves the cluster broken, roll the controller back. The next run does the rest."""
    while (change := journal.load()) and change["id"] == change_id:
        if lock.renewed_at() is not None:
            time.sleep(1)
            continue
        if not _stays_broken(change):
            return
        if lock.take(_WATCHER):
            if journal.load() == change:
                run(
                    "logger",
                    "--tag=slurmwright",
                    "A run died in a change that broke the cluster. Rolling back.",
                )
                roll_back_controller(change)
            lock.release(_WATCHER)
            return


def _stays_broken(change: dict[str, Any]) -> bool:
    # The dead run's last task may still be at work.
    time.sleep(_PATIENCE_SECONDS / 3)
    witnesses = list(change["witnesses"])
    _, faults = registration.wait_for(witnesses, _PATIENCE_SECONDS, knock=witnesses)
    return bool(faults) or not slurm.node_states()

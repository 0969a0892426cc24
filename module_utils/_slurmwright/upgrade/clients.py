"""Finds the srun and salloc commands that a swap of their host's packages would fail."""

from __future__ import annotations

import time

from ansible.module_utils._slurmwright.system import Refused, run


def waiting() -> list[str]:
    """Those on this host that wait for their nodes. They load plugins only then, and would find new ones."""
    listing = run("ps", "-e", "--no-headers", "--format=pid,ppid,user:32,comm")
    rows = [row.split(None, 3) for row in listing.splitlines()]
    names = {row[0]: row[3] for row in rows}
    # Once it has its nodes, salloc starts a shell, and srun a second srun that cleans up after it.
    parents = {row[1] for row in rows}
    return [
        f"{name} of {user} (process {process})"
        for process, parent, user, name in rows
        if name in ("srun", "salloc") and process not in parents and names.get(parent) != "srun"
    ]


def wait_for_none(seconds: float) -> list[str]:
    deadline = time.monotonic() + seconds
    while (found := waiting()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return found


def refuse(found: list[str]) -> None:
    if found:
        raise Refused(
            f"These wait for nodes, and would fail once this host has the new Slurm: {', '.join(found[:10])}."
            "\n  Fix: Run this again when they have started, raise slurm_drain_timeout, "
            "or accept their loss with -e slurm_allow_job_loss=true."
        )

"""Keeps users' srun and salloc from failing over a swap."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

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


def patience(settings: dict[str, str]) -> int:
    """The seconds for which a command tries to reach slurmctld under `silent_ports`."""
    return int(settings["MessageTimeout"]) * (int(settings["TCPTimeout"]) + 1)


@contextmanager
def silent_ports(ports: list[int]) -> Iterator[None]:
    """While slurmctld is stopped. A command makes MessageTimeout attempts, a second apart, and then fails.

    A closed port ends an attempt at once. One whose backlog is full makes it last for TCPTimeout.
    """
    with ExitStack() as stack:
        for port in ports:
            # A slurmctld that still runs has the port.
            with suppress(OSError):
                stack.enter_context(socket.create_server(("", port), backlog=0))
                stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=1))
        yield

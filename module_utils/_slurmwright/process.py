"""Changes how the module's own process runs: alone, as another user, or on after the task."""

from __future__ import annotations

import fcntl
import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable

from ansible.module_utils._slurmwright.system import Failed, run

_SYSTEMD = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
# In front of a command.
AS_SLURM = ("setpriv", "--reuid=slurm", "--regid=slurm", "--clear-groups")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


@contextmanager
def acting_as(user: str | int) -> Iterator[None]:
    uid = pwd.getpwnam(user).pw_uid if isinstance(user, str) else user
    os.setegid(pwd.getpwnam(user).pw_gid if isinstance(user, str) else os.getgid())
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(os.getuid())
        os.setegid(os.getgid())


def detach(work: Callable[[], None]) -> None:
    """Does the work in a process that outlives the task and its SSH connection."""
    if child := os.fork():
        # Into a scope of its own, since with KillUserProcesses logind ends all that a session leaves behind.
        scope = (f"slurmwright-{child}.scope", "fail", "1", "PIDs", "au", "1", str(child), "0")
        # Without dbus, there is no logind either.
        with suppress(Failed):
            run("busctl", "call", *_SYSTEMD, "StartTransientUnit", "ssa(sv)a(sa(sv))", *scope)
        return
    try:
        os.setsid()
        os.chdir("/")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        os.closerange(3, 1024)
        work()
    finally:
        os._exit(0)

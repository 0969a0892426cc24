"""Changes how the module's own process runs: alone, as another user, or on after the task."""

from __future__ import annotations

import fcntl
import os
import pwd
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable

from ansible.module_utils._slurmwright.system import Failed, Refused, run

_SYSTEMD = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
# A new host's first updates may take this long.
INSTALLER_SECONDS = 1200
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
def taking_turns(name: str) -> Iterator[None]:
    """For work that both a run and a timer do."""
    folder = Path(f"/run/slurmwright-{name}")
    folder.mkdir(mode=0o700, exist_ok=True)
    with exclusive(folder):
        yield


@contextmanager
def installer_lock(path: Path) -> Iterator[None]:
    """Holds the lock of dpkg, rpm or useradd, once no other program does."""
    deadline = time.monotonic() + INSTALLER_SECONDS
    with path.open("a") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                cause = f"Another installer has held {path} for {INSTALLER_SECONDS // 60} minutes"
                raise Refused(f"{cause}.\n  Fix: Find it with lslocks, let it end, and run this again.")
            time.sleep(1)
        yield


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

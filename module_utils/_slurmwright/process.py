"""Changes how the module's own process runs: alone, as another user, or on after the task."""

from __future__ import annotations

import fcntl
import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Callable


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
    if os.fork():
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

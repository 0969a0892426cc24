"""Makes Slurm's commands wait while slurmctld is away, where they would fail.

A command that cannot connect tries again. But one that is connected when slurmctld stops gets a reset, and
fails. So slurmctld's ports stop answering new connections just before that.
"""

from __future__ import annotations

import ctypes
import os
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ansible.module_utils._slurmwright.system import run

_PIDFD_OPEN, _PIDFD_GETFD, _SO_ATTACH_FILTER = 434, 438, 26
# Classic BPF: load the TCP flags, keep SYN and ACK, and drop the packet if it is SYN alone.
_DROP_SYN = (
    (0x30, 0, 0, 13),
    (0x54, 0, 0, 0x12),
    (0x15, 0, 1, 0x02),
    (0x06, 0, 0, 0),
    (0x06, 0, 0, 2**32 - 1),
)
# For the requests that have begun.
_GRACE_SECONDS = 1


def patience(settings: dict[str, str]) -> int:
    """The seconds for which a command keeps trying."""
    if settings["SLURM_VERSION"] >= "25.05":
        return int(settings["MessageTimeout"])
    # These count tries. Each lasts for TCPTimeout on a silent port, and a second lies between two.
    return int(settings["MessageTimeout"]) * (int(settings["TCPTimeout"]) + 1)


def _silence(listener: socket.socket) -> None:
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _DROP_SYN))
    reference = struct.pack("HP", len(_DROP_SYN), ctypes.addressof(program))
    listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, reference)


def _listeners_of_slurmctld(ports: list[int]) -> Iterator[socket.socket]:
    """Copies of its sockets, which outlive it."""
    process = int(run("systemctl", "show", "--value", "--property=MainPID", "slurmctld"))
    if not process:
        return
    libc = ctypes.CDLL(None)
    # Not every build of Python has os.pidfd_open.
    handle = libc.syscall(_PIDFD_OPEN, process, 0)
    for link in Path(f"/proc/{process}/fd").iterdir():
        if (number := libc.syscall(_PIDFD_GETFD, handle, int(link.name), 0)) < 0:
            continue
        try:
            copy = socket.socket(fileno=number)
        except OSError:
            os.close(number)
            continue
        is_tcp = copy.family in (socket.AF_INET, socket.AF_INET6)
        if (
            is_tcp
            and copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            and copy.getsockname()[1] in ports
        ):
            yield copy
        else:
            copy.close()
    os.close(handle)


@contextmanager
def kept_silent(ports: list[int]) -> Iterator[None]:
    """A slurmctld that runs takes no connection from here on, so it must be stopped."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(each) for each in _listeners_of_slurmctld(ports)]
        for port in ports:
            # Those that slurmctld has are taken.
            with suppress(OSError):
                listeners.append(stack.enter_context(socket.create_server(("", port))))
        for listener in listeners:
            _silence(listener)
        time.sleep(_GRACE_SECONDS)
        yield

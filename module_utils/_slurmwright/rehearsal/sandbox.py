"""Runs a function where it can reach no daemon, no network and no record of the real cluster."""

from __future__ import annotations

import ctypes
import os
import pickle
import re
import shutil
import signal
import traceback
from pathlib import Path
from typing import Callable, NoReturn, TypeVar

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.system import STATE, Failed, read_text, run

Answer = TypeVar("Answer")

ADDRESS = "127.0.0.2"
# CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWPID and CLONE_NEWNET. Python has os.unshare only from 3.12 on.
_NAMESPACES = 0x20000 | 0x4000000 | 0x20000000 | 0x40000000
_DIE_WITH_PARENT = 1
_NSCD = Path("/run/nscd")


class CannotRun(Exception):
    """The rehearsal shows nothing, neither good nor bad."""


def apart(folder: Path, work: Callable[[], Answer]) -> Answer:
    """In a child with its own process table, so whatever the work starts ends with it.

    The empty `folder` is in memory there, and so is quick, private and never left behind.
    """
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.close(reading)
        _serve(folder, work, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        sent = pipe.read()
    os.waitpid(child, 0)
    answer: Answer | Exception = pickle.loads(sent) if sent else CannotRun("its process was killed")
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(folder: Path, work: Callable[[], Answer], writing: int) -> NoReturn:
    answer: Answer | Exception
    try:
        try:
            _leave_the_host(folder)
            answer = work()
        except (OSError, KeyError, ValueError) as error:
            answer = CannotRun("".join(traceback.format_exception_only(type(error), error)).strip())
        except Exception as error:
            answer = error
        with os.fdopen(writing, "wb") as pipe:
            pickle.dump(answer, pipe)
    finally:
        os._exit(0)


def _leave_the_host(folder: Path) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_DIE_WITH_PARENT, signal.SIGKILL)
    if libc.unshare(_NAMESPACES):
        raise CannotRun(f"this host cannot create Linux namespaces ({os.strerror(ctypes.get_errno())})")
    # Only the next child is in the new process table.
    if first := os.fork():
        os.waitpid(first, 0)
        os._exit(0)
    libc.prctl(_DIE_WITH_PARENT, signal.SIGKILL)
    _set_up(
        ["mount", "--make-rprivate", "/"],
        ["mount", "-t", "proc", "proc", "/proc"],
        ["mount", "-t", "tmpfs", "-o", "mode=755", "rehearsal", str(folder)],
    )
    # Name look-ups fail without a second address, and would stall on every node's name if they went to DNS.
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} trial\n")
    sources = re.sub(r"(?m)^hosts:.*", "hosts: files", read_text("/etc/nsswitch.conf") or "")
    (folder / "nsswitch.conf").write_text(sources)
    (folder / "records").mkdir()
    for record in (
        STATE / "accounting.json",
        STATE / "reservations.json",
        STATE / "directory.json",
        location.RECORD,
    ):
        if record.exists():
            shutil.copy(record, folder / "records")
    binds = {"hosts": Path("/etc/hosts"), "nsswitch.conf": Path("/etc/nsswitch.conf"), "records": STATE}
    for name in binds:
        (folder / name).chmod(0o755)
    _set_up(
        *(["mount", "--bind", str(folder / name), str(to)] for name, to in binds.items() if to.exists()),
        ["hostname", "trial"],
        ["ip", "link", "set", "lo", "up"],
        ["ip", "address", "add", f"{ADDRESS}/8", "dev", "lo"],
    )


def use_groups(folder: Path, lines: dict[str, str]) -> None:
    """Only inside `apart`. These take the place of the lines of /etc/group that have their names."""
    if not lines:
        return
    present = {line.partition(":")[0]: line for line in (read_text("/etc/group") or "").splitlines()}
    (folder / "group").write_text("".join(f"{line}\n" for line in (present | lines).values()))
    (folder / "group").chmod(0o644)
    _set_up(["mount", "--bind", str(folder / "group"), "/etc/group"])
    # It would answer from the host's own file.
    if _NSCD.is_dir():
        _set_up(["mount", "-t", "tmpfs", "rehearsal", str(_NSCD)])


def _set_up(*commands: list[str]) -> None:
    for command in commands:
        try:
            run(*command)
        except Failed as failure:
            raise CannotRun(f"this host cannot create Linux namespaces ({failure.complaint})") from None

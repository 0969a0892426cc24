"""Runs programs on the machine that hosts the lab."""

import fcntl
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slurmwright._base.faults import Refusal

_PROGRESS_SECONDS = 10


def say(message: str) -> None:
    """Progress goes to standard error, which leaves standard output to the inventory's path."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def in_turn() -> Iterator[None]:
    """Labs that start side by side would both install the engine, build an image or pick one subnet."""
    # Any file that all of them can open serves as the lock.
    with Path(__file__).open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def find(program: str) -> str | None:
    return shutil.which(program, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"]))


def run_step(title: str, command: list[str]) -> None:
    """Show that a long step is alive, and its output only if it fails."""
    say(f"{title}...")
    started = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while process.poll() is None:
            try:
                process.wait(_PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"  still at it ({time.monotonic() - started:.0f} s)")
        if process.returncode:
            log.seek(0)
            tail = log.read().decode(errors="replace").splitlines()[-15:]
            raise Refusal("\n".join([f"{title} failed: {shlex.join(command)}", *tail]))


def as_root(command: list[str]) -> list[str]:
    return command if os.geteuid() == 0 else ["sudo", *command]


def is_debian() -> bool:
    try:
        return platform.freedesktop_os_release()["ID"] == "debian"
    except OSError:
        return False


def confirm(question: str) -> None:
    """With no terminal, as in CI, there is nobody to ask and the answer is yes."""
    if sys.stdin.isatty():
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was installed or started.")


def install(packages: list[str]) -> None:
    apt = as_root(["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y", "-o", "DPkg::Lock::Timeout=120"])
    try:
        run_step("Reading package lists", [*apt, "update"])
    except Refusal as failure:
        # One dead third-party source fails the update, though Debian's own lists arrived.
        say(str(failure))
    run_step(f"Installing {', '.join(packages)}", [*apt, "install", "--no-install-recommends", *packages])

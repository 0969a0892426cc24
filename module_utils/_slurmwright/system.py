"""Small questions to the host: programs, files, packages and services."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ansible.module_utils._slurmwright import location

STATE = Path("/var/lib/slurmwright")
MARKER = "# Managed by Slurmwright."


class Task(Protocol):
    """As much of an AnsibleModule as code needs that a timer runs too."""

    @property
    def check_mode(self) -> bool: ...

    def warn(self, text: str, /) -> None: ...


class Refused(Exception):
    """The message is complete, and meant for the admin."""


class Failed(Refused):
    """A program did not do its work. `status` is None if it did not start, or did not end in time."""

    def __init__(self, command: str, status: int | None, out: str, err: str) -> None:
        super().__init__(command, status, out, err)
        self.command, self.status, self.out, self.err = command, status, out, err

    @property
    def complaint(self) -> str:
        return " ".join((self.err.strip() or self.out).split())[-600:]

    def __str__(self) -> str:
        return f"{self.command[:200]} failed: {self.complaint}"


class NotInstalled(Failed):
    pass


def run(
    *command: str,
    timeout: float = 60,
    stdin: str = "",
    env: dict[str, str] | None = None,
    folder: Path | str = "/",
) -> str:
    """What the program prints. It raises Failed, so that a failure is never read as an empty answer."""
    path = os.pathsep.join(
        [*location.search_path(), os.environ.get("PATH", "/usr/bin:/bin"), "/usr/sbin", "/sbin"]
    )
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={**os.environ, "LC_ALL": "C", "PATH": path, **(env or {})},
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        kind = NotInstalled if isinstance(error, FileNotFoundError) else Failed
        raise kind(" ".join(command), None, "", f"{command[0]}: {error.strerror}") from None
    try:
        out, err = process.communicate(stdin or None, timeout=timeout)
    except subprocess.TimeoutExpired:
        # No wait: a program that is stuck in a driver does not die.
        process.kill()
        raise Failed(" ".join(command), None, "", f"{command[0]} gave no answer in {timeout:.0f} s") from None
    if process.returncode:
        raise Failed(" ".join(command), process.returncode, out, err)
    return out


def says_yes(*command: str, timeout: float = 60, stdin: str = "") -> bool:
    """For a program that answers with its exit status. One that gives none still raises Failed."""
    try:
        run(*command, timeout=timeout, stdin=stdin)
    except Failed as failure:
        if failure.status is None:
            raise
        return False
    return True


def read_text(path: str | Path) -> str | None:
    try:
        return Path(path).read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_json(path: Path) -> dict[str, Any] | None:
    """One of our records of format 1. A damaged one counts as missing."""
    try:
        kept = json.loads(read_text(path) or "")
    except ValueError:
        return None
    return kept if isinstance(kept, dict) and kept.get("format") == 1 else None


class Package(NamedTuple):
    version: str
    is_held: bool


def has_rpm() -> bool:
    """Not whether the program is there: either kind of system may have the other's tools."""
    return Path("/etc/redhat-release").exists()


def read_rpms(listing: str, locks: str) -> dict[str, Package]:
    held = set(re.findall(r"(?m)^([^\s#!]+?)-[0-9]+:", locks))
    return {name: Package(version, name in held) for name, version in re.findall(r"(\S+) (\S+)\n", listing)}


def installed_packages() -> dict[str, Package]:
    if has_rpm():
        listing = run("rpm", "--query", "--all", "--queryformat=%{NAME} %{VERSION}-%{RELEASE}\n")
        return read_rpms(listing, read_text("/etc/dnf/plugins/versionlock.list") or "")
    try:
        listing = run("dpkg-query", "--show", "--showformat=${Package} ${Version} ${Status}\n")
    except NotInstalled:
        # The checks refuse such a system by its name.
        return {}
    rows = (line.split() for line in listing.splitlines())
    return {row[0]: Package(row[1], row[2] == "hold") for row in rows if row[-1] == "installed"}


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def unit_state(unit: str) -> dict[str, str]:
    # The checks refuse a host without systemd.
    if not has_systemd():
        return {}
    wanted = "LoadState,ActiveState,SubState,UnitFileState,NeedDaemonReload,KillMode"
    wanted += ",Type,InactiveExitTimestampMonotonic"
    return dict(re.findall(r"(?m)^(\w+)=(.*)$", run("systemctl", "show", f"--property={wanted}", unit)))


def is_older_than(state: dict[str, str], files: Iterable[Path], reloaded_at: float = 0) -> bool:
    """Whether a file was written after the running unit started, or was last reloaded."""
    started = time.time() - time.monotonic() + int(state["InactiveExitTimestampMonotonic"]) / 1e6
    return any(file.exists() and file.stat().st_mtime > max(started, reloaded_at) for file in files)


def passes_test(test: str, path: str) -> bool:
    """In a child, since the path may lie on a dead file server. Then it is of no use to a job either."""
    try:
        return says_yes("test", test, path, timeout=20)
    except Failed:
        return False

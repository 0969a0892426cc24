"""Asks sshd what its files come to."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ansible.module_utils._slurmwright.system import has_rpm, run, unit_state

_SITES_FILES = Path("/etc/ssh/sshd_config.d")


def settings(user: str | None = None) -> dict[str, str]:
    """With a user, after the Match blocks that hold for them."""
    listing = run("sshd", "-T", *["-C", f"user={user},host=localhost,addr=127.0.0.1"] * bool(user))
    return {key: value for key, _, value in (line.partition(" ") for line in listing.lower().splitlines())}


def reload() -> None:
    """Only once `sshd -t` has passed: a reload with a bad file ends sshd, even if the fault is old."""
    unit = "sshd" if has_rpm() else "ssh"
    # One that got its port from systemd may die of a reload. A restart keeps the open sessions too.
    has_socket = unit_state(f"{unit}.socket").get("ActiveState") == "active"
    run("systemctl", "try-restart" if has_socket else "try-reload-or-restart", unit)


def digest_of_sites_files() -> str:
    """A receipt measures only the files that were there when it was written."""
    theirs = (
        path
        for path in sorted(_SITES_FILES.glob("*.conf"))
        if not path.stem.startswith("slurmwright") and path.is_file()
    )
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in theirs)).hexdigest()[:16]

"""Packages that are built from a tarball."""

from __future__ import annotations

from typing import Literal, TypedDict


class Build(TypedDict):
    name: Literal["slurm", "pyxis", "enroot"]
    # The variable that names the tarball.
    setting: str
    # Names the folder of the finished packages. It holds all that they depend on.
    key: str
    # A web address, or a file on the control machine.
    source: str
    is_remote: bool
    sha256: str
    # For Slurm, that of its packages.
    version: str
    # Packages that are only unpacked, for their headers, as apt-get takes them.
    headers: list[str]
    # The part of the system's archive that has them, if that is not on by default.
    component: str | None
    origin: str

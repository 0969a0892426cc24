"""A dnf with its own repositories and cache. It downloads packages, and leaves the host's own as it is."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.system import run
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile

_SECONDS = 3600


def download(requests: list[str], files: Sequence[ManagedFile], further: list[str], folder: Path) -> None:
    """What dnf would install with these files written, the `further` repositories on, and no lock."""
    with tempfile.TemporaryDirectory(prefix="slurmwright-dnf-", dir="/var/tmp") as scratch:
        managed_files.copy_with("/etc/yum.repos.d", files, Path(scratch))
        settings = [f"reposdir={scratch}/etc/yum.repos.d", f"cachedir={scratch}/cache", "install_weak_deps=0"]
        settings += [f"{name}.enabled=1" for name in further]
        options = ["--quiet", "--assumeyes", "--best", "--disableplugin=versionlock"]
        options += ["--downloadonly", f"--destdir={folder}", *(f"--setopt={each}" for each in settings)]
        run("dnf", *options, "install", *requests, timeout=_SECONDS)

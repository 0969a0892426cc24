"""What dpkg and rpm both do for us."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from ansible.module_utils._slurmwright.apt import debs
from ansible.module_utils._slurmwright.dnf import rpms
from ansible.module_utils._slurmwright.system import has_rpm


class PackageTools(Protocol):
    def files_in(self, folder: Path, /) -> list[str]: ...
    def lock(self) -> AbstractContextManager[None]: ...
    def install(self, folder: Path, removes: Iterable[str], /) -> None: ...
    def hold(self, names: Iterable[str], /) -> None: ...
    def release(self, names: Iterable[str], /) -> None: ...
    def keep_installed(self, names: list[str], folder: Path, /) -> None: ...
    def unpack(self, files: Iterable[str], tree: Path, /) -> None: ...


def package_tools() -> PackageTools:
    return rpms if has_rpm() else debs

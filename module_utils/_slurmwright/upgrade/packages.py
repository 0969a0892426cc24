"""Swaps a host's packages, and the files that go with them, in either direction."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.apt import debs
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.installation import slurm_package
from ansible.module_utils._slurmwright.system import installed_packages, read_text
from ansible.module_utils._slurmwright.typed_dicts.upgrade import Swap
from ansible.module_utils._slurmwright.upgrade import record
from ansible.module_utils._slurmwright.upgrade.record import Record


def keep_old(swap: Swap) -> Record:
    """Before anything stops."""
    installed = installed_packages()
    old = [name for name in (*swap["installs"], *swap["removes"]) if name in installed]
    debs.keep_installed(old, record.OLD_PACKAGES)
    return {
        "swap": swap,
        "to_undo": [],
        "files": {file["path"]: read_text(file["path"]) for file in swap["files"]},
        "were_held": [name for name in old if installed[name].is_held],
        "added": [name for name in swap["installs"] if name not in installed],
        "jobs": {},
    }


def install_new(kept: Record) -> None:
    swap = kept["swap"]
    record.must_undo(kept, "packages")
    debs.install(record.NEW_PACKAGES, swap["removes"])
    debs.hold([*swap["held"], *(name for name in kept["were_held"] if name not in swap["removes"])])
    managed_files.update(swap["files"], check_mode=False)


def put_back_old(kept: Record) -> None:
    if "packages" not in kept["to_undo"]:
        return
    debs.install(record.OLD_PACKAGES, kept["added"])
    debs.hold(kept["were_held"])
    for path, text in kept["files"].items():
        if text is not None and text != read_text(path):
            write_atomically(Path(path), text.encode(), 0o644)
    record.is_undone(kept, "packages")


def version() -> str:
    installed = installed_packages()
    return installed[slurm_package(installed) or ""].version

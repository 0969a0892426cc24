"""Swaps a host's packages, and the files that go with them, in either direction."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.installation import shipped_samples, slurm_package, slurm_version
from ansible.module_utils._slurmwright.package_tools import package_tools
from ansible.module_utils._slurmwright.system import installed_packages, read_text
from ansible.module_utils._slurmwright.typed_dicts.upgrade import Swap
from ansible.module_utils._slurmwright.upgrade import record
from ansible.module_utils._slurmwright.upgrade.record import Record


def keep_old(swap: Swap) -> Record:
    """Before anything stops."""
    installed = installed_packages()
    old = [name for name in (*swap["installs"], *swap["removes"]) if name in installed]
    package_tools().keep_installed(old, record.OLD_PACKAGES)
    # A build from source may have put its units where the packages put theirs.
    units = (
        [] if slurm_package(installed) else map(str, Path("/usr/lib/systemd/system").glob("slurm*d.service"))
    )
    paths = [*(file["path"] for file in swap["files"]), *units]
    return {
        "swap": swap,
        "to_undo": [],
        "files": {path: read_text(path) for path in paths},
        "were_held": [name for name in old if installed[name].is_held],
        "added": [name for name in swap["installs"] if name not in installed],
        "jobs": {},
    }


def install_new(kept: Record) -> None:
    swap = kept["swap"]
    record.must_undo(kept, "packages")
    package_tools().install(record.NEW_PACKAGES, swap["removes"])
    package_tools().hold(
        [*swap["held"], *(name for name in kept["were_held"] if name not in swap["removes"])]
    )
    managed_files.update(swap["files"], check_mode=False, put_away=shipped_samples())


def put_back_old(kept: Record) -> None:
    if "packages" not in kept["to_undo"]:
        return
    package_tools().install(record.OLD_PACKAGES, kept["added"])
    package_tools().hold(kept["were_held"])
    for path, text in kept["files"].items():
        if text is not None and text != read_text(path):
            write_atomically(Path(path), text.encode(), 0o644)
    record.is_undone(kept, "packages")


def version() -> str:
    return slurm_version(installed_packages()) or ""

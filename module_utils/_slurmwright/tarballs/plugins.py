"""Checks that a build of Slurm has the plugins that a GPU cluster needs, and that each of them loads."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import Failed, run


class _Plugin(NamedTuple):
    file: str
    # A plugin takes symbols from the program that loads it.
    loaded_by: str
    dependency: str


_NEEDED = {
    "gpu/nvml": _Plugin("gpu_nvml.so", "slurmd", "nvml.h, from libnvidia-ml-dev"),
    "mpi/pmix": _Plugin("mpi_pmix.so", "slurmd", "libpmix-dev"),
    "cgroup/v2": _Plugin("cgroup_v2.so", "slurmd", "libdbus-1-dev, and linux-libc-dev for BPF"),
    "accounting_storage/mysql": _Plugin("accounting_storage_mysql.so", "slurmdbd", "libmariadb-dev"),
    "pam_slurm_adopt": _Plugin("pam_slurm_adopt.so", "slurmd", "libpam0g-dev"),
}


def find_faults(tree: Path, nvml: Path) -> Iterator[str]:
    """`tree` holds the unpacked packages, and `nvml` stands in for the driver's library."""
    folders = {str(path.parent) for path in tree.glob("usr/lib/**/libslurm*.so*")}
    for name, plugin in _NEEDED.items():
        path = next(tree.glob(f"usr/lib/**/{plugin.file}"), None)
        if path is None:
            yield f"{name} was not built. It needs {plugin.dependency}"
            continue
        environment = {
            "LD_LIBRARY_PATH": os.pathsep.join(folders),
            "LD_PRELOAD": f"libpam.so.0 {nvml} {path}",
        }
        # The loader only warns of a file that it cannot preload.
        command = ["sh", "-c", 'exec env "$@" -V 2>&1', "sh", *(f"{k}={v}" for k, v in environment.items())]
        try:
            said = run(*command, str(tree / "usr/sbin" / plugin.loaded_by))
        except Failed as failure:
            said = f"ERROR: {failure.complaint}"
        if "ERROR" in said:
            yield f"{name} does not load ({' '.join(said.split())[:300]}). It needs {plugin.dependency}"

"""Reads what is installed on a host: its system, its time daemon and its Slurm."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright.journal import CONFIG, CONFIG_FILES
from ansible.module_utils._slurmwright.system import MARKER, STATE, Package, read_text, run

_TIME_DAEMONS = ("chrony", "ntpsec", "openntpd", "systemd-timesyncd")
# Every Slurm package of Debian's depends on this one, at the same version.
_BASE_PACKAGE = "slurm-wlm-basic-plugins"
_PACKAGE_OF = {"sbin/slurmd": "slurmd", "sbin/slurmctld": "slurmctld", "bin/sinfo": "slurm-client"}


def probe_system() -> dict[str, Any]:
    release = dict(re.findall(r'(?m)^(\w+)="?([^"\n]*)', read_text("/etc/os-release") or ""))
    return {
        "id": release.get("ID", "") + release.get("VERSION_ID", ""),
        "name": release.get("PRETTY_NAME", "an unknown system"),
        "machine": os.uname().machine,
        "cpus": os.cpu_count() or 1,
        "memory_mb": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20,
        "has_systemd": Path("/run/systemd/system").is_dir(),
    }


def probe_time_daemon(packages: dict[str, Package]) -> dict[str, Any]:
    daemon = next((name for name in _TIME_DAEMONS if name in packages), None)
    answer = run("timedatectl", "show", "--value", "--property=NTPSynchronized").out if daemon else ""
    return {"daemon": daemon, "is_synchronised": {"yes": True, "no": False}.get(answer.strip())}


def probe_slurm(packages: dict[str, Package], with_plugins: bool) -> dict[str, Any]:
    config = read_text(CONFIG / "slurm.conf")
    # On a host that we have configured, a file without the marker is drift and not someone else's.
    is_ours = (STATE / "receipts/slurmd.json").exists() or (STATE / "receipts/slurm_config.json").exists()
    plugins = Path("/usr/lib").glob("*/slurm-wlm/*.so") if with_plugins else ()
    return {
        "version": packages[_BASE_PACKAGE].version if _BASE_PACKAGE in packages else None,
        "foreign": _foreign_slurm(packages),
        "has_foreign_config": config is not None and not config.startswith(MARKER) and not is_ours,
        "config_files": [str(CONFIG / name) for name in CONFIG_FILES if (CONFIG / name).exists()],
        "plugins": sorted(path.stem for path in plugins),
    }


def _foreign_slurm(packages: dict[str, Package]) -> list[str]:
    found = [f"the package {name}" for name in packages if name.startswith("slurm-smd")]
    for program, package in _PACKAGE_OF.items():
        prefixes = ["usr/local", "usr/local/slurm*", "opt/slurm*", "opt/slurm*/*"] + ["usr"] * (
            package not in packages
        )
        found += [str(path) for prefix in prefixes for path in Path("/").glob(f"{prefix}/{program}")]
    for daemon in ("slurmd", "slurmctld"):
        unit = Path(f"/etc/systemd/system/{daemon}.service")
        if re.search(r"(?m)^ExecStart=(?!/usr/sbin/)\S", read_text(unit) or ""):
            found.append(str(unit))
    return found

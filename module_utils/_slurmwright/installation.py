"""Reads what is installed on a host: its system and its Slurm."""

from __future__ import annotations

import os
import re
from collections.abc import Container
from pathlib import Path

from ansible.module_utils._slurmwright.change.journal import CONFIG, CONFIG_FILES
from ansible.module_utils._slurmwright.system import (
    MARKER,
    STATE,
    Failed,
    Package,
    has_rpm,
    has_systemd,
    read_text,
    run,
    says_yes,
)
from ansible.module_utils._slurmwright.typed_dicts.probe import InstalledSlurm, OperatingSystem

# See upgrade/record.py.
OPEN_SWAP = STATE / "upgrade.json"
_PROGRAMS = ("sbin/slurmd", "sbin/slurmctld", "bin/sinfo")
# For each way of packaging Slurm: the package that the others depend on, then those of the programs above.
_PACKAGES = {
    "debian": ("slurm-wlm-basic-plugins", "slurmd", "slurmctld", "slurm-client"),
    "smd": ("slurm-smd", "slurm-smd-slurmd", "slurm-smd-slurmctld", "slurm-smd-client"),
    "rpm": ("slurm", "slurm-slurmd", "slurm-slurmctld", "slurm"),
}
_PLUGINS = ("lib/*/slurm-wlm", "lib/*/slurm", "lib64/slurm")
_SAMPLES = (*(f"{CONFIG}/{name}" for name in (*CONFIG_FILES, "slurmdbd.conf")), "/etc/logrotate.d/slurm")


def probe_system(packages: dict[str, Package]) -> OperatingSystem:
    release = dict(re.findall(r'(?m)^(\w+)="?([^"\n]*)', read_text("/etc/os-release") or ""))
    return {
        "id": release.get("ID", "") + release.get("VERSION_ID", ""),
        "name": release.get("PRETTY_NAME", "an unknown system"),
        "machine": os.uname().machine,
        "cpus": os.cpu_count() or 1,
        "memory_mb": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20,
        "has_systemd": has_systemd(),
        "has_epel": "epel-release" in packages,
        # A container sees the kernel's, and has no policy of its own to change.
        "has_selinux": Path("/sys/fs/selinux/enforce").exists() and Path("/etc/selinux/config").exists(),
        "has_apparmor": Path("/sys/kernel/security/apparmor").exists() and "apparmor" in packages,
    }


def shipped_samples() -> list[str]:
    """EPEL's packages bring files of a make-believe cluster. These are the ones that nobody has touched."""
    present = [path for path in _SAMPLES if has_rpm() and Path(path).exists()]
    packaged = [path for path in present if says_yes("rpm", "--query", "--file", path)]
    try:
        differences = run("rpm", "--verify", "--file", *packaged) if packaged else ""
    except Failed as failure:
        # Any difference makes it fail.
        if not failure.out:
            raise
        differences = failure.out
    return [path for path in packaged if not re.search(rf"(?m)^..5.* {re.escape(path)}$", differences)]


def plugins_in(root: Path, name: str = "*") -> list[str]:
    return sorted(path.stem for where in _PLUGINS for path in (root / "usr").glob(f"{where}/{name}.so"))


def slurm_package(packages: Container[str]) -> str | None:
    """Of these .deb packages, the one that the rest of Slurm depends on."""
    return next((_PACKAGES[name][0] for name in ("smd", "debian") if _PACKAGES[name][0] in packages), None)


def _newer_version(package: str) -> str | None:
    try:
        shown = dict(re.findall(r"(Installed|Candidate): (\d\S+)", run("apt-cache", "policy", package)))
    except Failed:
        return ""
    return shown.get("Candidate") if shown.get("Candidate") != shown.get("Installed") else None


def probe_slurm(packages: dict[str, Package], samples: list[str], is_controller: bool) -> InstalledSlurm:
    config = None if str(CONFIG / "slurm.conf") in samples else read_text(CONFIG / "slurm.conf")
    # On a host that we have configured, a file without the marker is drift and not someone else's.
    is_ours = (STATE / "receipts/slurmd.json").exists() or (STATE / "receipts/slurm_config.json").exists()
    is_hand_built = config is not None and not config.startswith(MARKER) and not is_ours
    # Debian's `slurm` is a network monitor.
    possible = ["rpm"] if has_rpm() else ["debian", "smd"]
    packaging = next((name for name in possible if _PACKAGES[name][0] in packages), None)
    base, *of_programs = _PACKAGES[packaging or possible[0]]
    files = [str(CONFIG / name) for name in CONFIG_FILES if (CONFIG / name).exists()]
    return {
        "version": packages[base].version if packaging else None,
        "packaging": packaging,
        "foreign": _foreign_slurm([package in packages for package in of_programs]),
        "has_foreign_config": is_hand_built,
        "in_the_way": _in_the_way() if is_hand_built else [],
        "config_files": [path for path in files if path not in samples],
        "plugins": plugins_in(Path("/")) if is_controller else [],
        "has_nvml_plugin": bool(plugins_in(Path("/"), "gpu_nvml")),
        "newer_version": _newer_version(base) if is_controller and packaging in ("debian", "smd") else None,
        "is_being_swapped": OPEN_SWAP.exists(),
    }


def _in_the_way() -> list[str]:
    """How a hand-built host runs its daemons, where our settings would not fit that."""
    found = []
    for daemon in ("slurmd", "slurmctld"):
        if run("systemctl", "show", "--value", "--property=Type", daemon).strip() == "forking":
            found.append(f"{daemon}.service has Type=forking, unlike the package's")
        elif says_yes("pgrep", "--exact", daemon) and not says_yes("systemctl", "is-active", daemon):
            found.append(f"{daemon} runs, but not as {daemon}.service")
    munged = run("systemctl", "show", "--value", "--property=MainPID", "munge").strip()
    options = (read_text(f"/proc/{munged}/cmdline") or "").replace("\0", " ")
    if re.search(r"--key-file[= ](?!/etc/munge/munge\.key\b)", options):
        found.append("munged has its key elsewhere than in /etc/munge/munge.key")
    return found


def _foreign_slurm(are_packaged: list[bool]) -> list[str]:
    found = []
    for program, is_packaged in zip(_PROGRAMS, are_packaged):
        prefixes = [
            "usr/local",
            "usr/local/slurm*",
            "opt/slurm*",
            "opt/slurm*/*",
            *["usr"] * (not is_packaged),
        ]
        found += [str(path) for prefix in prefixes for path in Path("/").glob(f"{prefix}/{program}")]
    for daemon in ("slurmd", "slurmctld"):
        unit = Path(f"/etc/systemd/system/{daemon}.service")
        if re.search(r"(?m)^ExecStart=(?!/usr/sbin/)\S", read_text(unit) or ""):
            found.append(str(unit))
    return found

"""Reads what is installed on a host: its system and its Slurm."""

from __future__ import annotations

import os
import re
from collections.abc import Container
from pathlib import Path

from ansible.module_utils._slurmwright import location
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
    "ohpc": ("slurm-ohpc", "slurm-slurmd-ohpc", "slurm-slurmctld-ohpc", "slurm-ohpc"),
}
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
        "has_unattended_upgrades": bool({"unattended-upgrades", "dnf-automatic"} & packages.keys()),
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
    untouched = [path for path in packaged if not re.search(rf"(?m)^..5.* {re.escape(path)}$", differences)]
    # A cluster that was built by hand runs on those that it has kept.
    return [path for path in untouched if not (path.startswith(str(CONFIG)) and _is_hand_built(untouched))]


def plugins_in(prefix: Path, name: str = "*") -> list[str]:
    return sorted(
        {path.stem for folder in location.plugin_folders(prefix) for path in folder.glob(f"{name}.so")}
    )


def packaging_of(packages: Container[str]) -> str | None:
    # Debian's `slurm` is a network monitor.
    possible = ("ohpc", "rpm") if has_rpm() else ("smd", "debian")
    return next((name for name in possible if _PACKAGES[name][0] in packages), None)


def slurm_package(packages: Container[str]) -> str | None:
    """Of these, the one that the rest of Slurm depends on."""
    return _PACKAGES[packaging][0] if (packaging := packaging_of(packages)) else None


def slurm_version(packages: dict[str, Package]) -> str | None:
    """Of the packages, or else of a build from source."""
    if base := slurm_package(packages):
        return packages[base].version
    found = location.find()
    # sinfo is the last choice, since it needs a configuration even for this.
    programs = [path for path in map(found.program, ("slurmd", "slurmctld", "sinfo")) if Path(path).exists()]
    return run(programs[0], "-V").split()[-1] if programs else None


def _newer_version(package: str) -> str | None:
    try:
        shown = dict(re.findall(r"(Installed|Candidate): (\d\S+)", run("apt-cache", "policy", package)))
    except Failed:
        return ""
    return shown.get("Candidate") if shown.get("Candidate") != shown.get("Installed") else None


def probe_slurm(packages: dict[str, Package], samples: list[str], is_controller: bool) -> InstalledSlurm:
    version, found, base = slurm_version(packages), location.find(), slurm_package(packages)
    packaging = packaging_of(packages) or ("source" if version else None)
    files = [str(CONFIG / name) for name in CONFIG_FILES if (CONFIG / name).exists()]
    return {
        "version": version,
        "packaging": packaging,
        "prefix": found.prefix,
        "config_folder": found.config,
        "shared_config": _shared_config(),
        "other_builds": _other_builds(packages) if base else [],
        "has_left_source": location.recorded() == location.PACKAGED,
        "lacking_parts": _lacking_parts(found) if packaging == "source" else [],
        "has_foreign_config": _is_hand_built(samples),
        "config_files": [path for path in files if path not in samples],
        "plugins": plugins_in(Path(found.prefix)) if is_controller else [],
        "has_nvml_plugin": bool(plugins_in(Path(found.prefix), "gpu_nvml")),
        "newer_version": _newer_version(base) if is_controller and base and not has_rpm() else None,
        "is_being_swapped": OPEN_SWAP.exists(),
    }


def is_configured_by_us() -> bool:
    return (STATE / "receipts/slurmd.json").exists() or (STATE / "receipts/slurm_config.json").exists()


def _is_hand_built(samples: list[str]) -> bool:
    config = None if str(CONFIG / "slurm.conf") in samples else read_text(CONFIG / "slurm.conf")
    # On a host that we have configured, a file without the marker is drift and not someone else's.
    return config is not None and not config.startswith(MARKER) and not is_configured_by_us()


def _shared_config() -> str | None:
    """If the folder is not on the root disk, other hosts may have it too. Those give the same answer."""
    path = CONFIG / "slurm.conf"
    if not path.exists() or CONFIG.stat().st_dev == Path("/").stat().st_dev:
        return None
    # Opened, so that NFS asks the server.
    with path.open() as file:
        status = os.fstat(file.fileno())
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"


def _other_builds(packages: dict[str, Package]) -> list[str]:
    """The programs beside Slurm's packages that came from none."""
    _, *owners = _PACKAGES[packaging_of(packages) or ""]
    strays = [f"/usr/{program}" for program, owner in zip(_PROGRAMS, owners) if owner not in packages]
    strays += [
        f"{prefix}/{program}"
        for prefix in ("/usr/local", *location.other_prefixes())
        for program in _PROGRAMS
    ]
    return [path for path in dict.fromkeys(strays) if Path(path).exists()]


def _lacking_parts(found: location.Location) -> list[str]:
    """By the names of Debian's packages."""
    daemons = ("slurmctld", "slurmd", "slurmdbd")
    has = {name: Path(found.program(name)).exists() for name in daemons}
    has["slurm-wlm-mysql-plugin"] = bool(plugins_in(Path(found.prefix), "accounting_storage_mysql"))
    has["libpam-slurm-adopt"] = any(
        any(Path("/usr").glob(f"{folder}/security/pam_slurm_adopt.so")) for folder in ("lib*", "lib/*")
    )
    return [name for name, is_there in has.items() if not is_there]

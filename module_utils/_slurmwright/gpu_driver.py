"""Reads a host's NVIDIA cards, and the state of their driver, without needing one."""

from __future__ import annotations

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ansible.module_utils._slurmwright.system import STATE, Package, read_text
from ansible.module_utils._slurmwright.typed_dicts.probe import DriverChoice, Nvidia

_BUS = Path("/sys/bus/pci/devices")
_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
_NVSWITCH_IDS = ("1af1", "22a3")
_FIRMWARE = Path("/sys/firmware/efi")


def pci_devices(bus: Path = _BUS) -> tuple[list[str], bool]:
    """The device ids of the GPUs, and whether there is an NVSwitch."""
    found = [
        [(read_text(device / name) or "").strip() for name in ("vendor", "class", "device")]
        for device in sorted(bus.glob("*"))
    ]
    ours = [(kind, device.removeprefix("0x")) for vendor, kind, device in found if vendor == _VENDOR]
    cards = [device for kind, device in ours if kind.startswith(_DISPLAY_CLASS)]
    return cards, any(device in _NVSWITCH_IDS for _, device in ours)


def has_switch_bridge() -> bool:
    """From B200 on, the NVSwitches are not on the PCI bus, but behind an InfiniBand adapter."""
    # The adapter's product data says so. Only root may read it, and the adapter's firmware may refuse.
    for data in Path("/sys/class/infiniband").glob("*/device/vpd"):
        with suppress(OSError):
            if b"SW_MNG" in data.read_bytes():
                return True
    return False


def probe_nvidia(packages: dict[str, Package]) -> Nvidia:
    cards, has_switches = pci_devices()
    if not cards:
        return {"cards": []}
    sources = [Path("/etc/apt/sources.list"), *Path("/etc/apt/sources.list.d").glob("*")]
    has_bridge = has_switch_bridge()
    return {
        "cards": cards,
        "has_switches": has_switches or has_bridge,
        "has_switch_bridge": has_bridge,
        "has_fabric_manager": shutil.which("nv-fabricmanager") is not None
        or any(name.startswith(("nvidia-fabricmanager", "nvidia-fabric-manager")) for name in packages),
        "has_smi": shutil.which("nvidia-smi") is not None,
        "installed": installed_version(),
        "loaded": loaded_version(),
        "is_from_runfile": shutil.which("nvidia-uninstall") is not None,
        "is_unheld": any(not packages[name].is_held for name in to_hold(packages)),
        "is_prebuilt": bool(_prebuilt_modules(packages)),
        "our_choice": _our_choice(),
        "has_kernel": any(name.startswith(("linux-image-", "kernel-core")) for name in packages)
        or has_own_headers(),
        "secure_boot_rejects": secure_boot_rejects(),
        "reboot_reason": reboot_reason(),
        "other_repositories": [
            address.rstrip("/")
            for path in sources
            if path.suffix in (".list", ".sources") and not path.name.startswith("slurmwright")
            for address in re.findall(r"(?m)^[^#\n]*?(https?://[^\s@]+/x86_64/?)\s", read_text(path) or "")
        ],
    }


def upstream(version: str) -> str:
    return re.sub(r"^[0-9]+:|-.*", "", version)


def family(packages: dict[str, Package]) -> list[str]:
    """The packages that have the installed driver's version."""
    version = installed_version()
    return [name for name, package in packages.items() if upstream(package.version) == version]


def _prebuilt_modules(packages: dict[str, Package]) -> list[str]:
    """Ubuntu's packages that lead to the module for each new kernel. They have the kernel's version."""
    return [
        name
        for name in packages
        if re.fullmatch(r"linux-modules-nvidia-[0-9]+(-[a-z]\w*)+(-[0-9.]{5})?", name)
    ]


def to_hold(packages: dict[str, Package]) -> list[str]:
    """A prebuilt module needs the newest driver. So under a held one, a new kernel would come without it."""
    own, prebuilt = family(packages), _prebuilt_modules(packages)
    kernels = [
        name for name in packages if re.fullmatch(r"linux-image-[a-z].*", name) and "unsigned" not in name
    ]
    return own + (prebuilt + kernels if own and prebuilt else [])


def _our_choice() -> DriverChoice | None:
    try:
        kept = json.loads(read_text(STATE / "nvidia-driver.json") or "")
        return {"source": str(kept["source"]), "version": str(kept["version"]), "module": str(kept["module"])}
    except (ValueError, KeyError, TypeError):
        return None


def installed_version() -> str | None:
    folders = ("lib/*-linux-gnu", "lib/*-linux-gnu/nvidia/*", "lib64")
    names = [path.name for folder in folders for path in Path("/usr").glob(f"{folder}/libnvidia-ml.so.*.*")]
    found = [name.removeprefix("libnvidia-ml.so.") for name in names]
    # Another driver's library may lie beside the one in use.
    return loaded_version() if loaded_version() in found else max(found, default=None)


def loaded_version() -> str | None:
    return (read_text("/sys/module/nvidia/version") or "").strip() or None


def has_own_headers() -> bool:
    return Path("/lib/modules", os.uname().release, "build").exists()


def built_for() -> list[str]:
    """The kernels for which DKMS has installed the module."""
    found = (Path("/lib/modules").glob(f"*/{folder}/nvidia*.ko*") for folder in ("updates/dkms", "extra"))
    return sorted({path.parts[3] for paths in found for path in paths})


def reboot_reason() -> str | None:
    """Why an installed driver cannot work before a reboot."""
    installed, loaded, kernels = installed_version(), loaded_version(), built_for()
    if installed and loaded:
        return (
            None if loaded == installed else f"driver {installed} is installed, but {loaded} is still loaded"
        )
    if installed and Path("/sys/module/nouveau").exists():
        return "nouveau holds the cards"
    if installed and kernels and os.uname().release not in kernels:
        return f"the module is built for kernel {kernels[-1]}, and the host runs {os.uname().release}"
    return None


def _default_key() -> Path:
    is_ubuntu = re.search(r'(?m)^ID="?ubuntu', read_text("/etc/os-release") or "")
    return Path("/var/lib/shim-signed/mok/MOK.der" if is_ubuntu else "/var/lib/dkms/mok.pub")


def secure_boot_rejects(firmware: Path = _FIRMWARE, dkms_key: Path | None = None) -> bool:
    """True if the kernel demands signed modules, and the key that DKMS signs with is not enrolled."""

    def variable(name: str) -> bytes:
        paths = [*firmware.glob(f"efivars/{name}-*"), *firmware.glob(f"mok-variables/{name}")]
        return b"".join(path.read_bytes() for path in paths)

    if not variable("SecureBoot").endswith(b"\1") or variable("MokSBStateRT").endswith(b"\1"):
        return False
    configuration = [
        Path("/etc/dkms/framework.conf"),
        *sorted(Path("/etc/dkms/framework.conf.d").glob("*.conf")),
    ]
    named = re.findall(
        r"(?m)^mok_certificate=[\"']?([^\"'\s]+)", "\n".join(read_text(p) or "" for p in configuration)
    )
    key = Path(named[-1]) if named else dkms_key or _default_key()
    return not (
        key.is_file() and key.stat().st_size and key.read_bytes() in variable("MokListRT") + variable("db")
    )

"""What the inventory asks of NVIDIA's driver, and the choice of one that the cards can run."""

from dataclasses import dataclass
from typing import Any

from slurmwright._base import values, versions
from slurmwright._base.faults import Report
from slurmwright._base.inventory import Variables
from slurmwright._features.downloads import settings as downloads
from slurmwright._features.downloads.settings import Downloads
from slurmwright._features.software.settings import check_license
from slurmwright._slurm.gpu_generations import Generation

_NVIDIAS_REPOSITORIES = "https://developer.download.nvidia.com/compute/cuda/repos"
_FABRIC_MANAGER_IS_APART = 620
# The branches of Debian's non-free and their modules. Debian 12's open module does not install.
_DEBIANS_BRANCHES: dict[str, dict[str, tuple[str, ...]]] = {
    "debian12": {"535": ("proprietary",), "470": ("proprietary",)},
    "debian13": {"550": ("proprietary", "open")},
}
# In NVIDIA's repository: the oldest branch, our default, and the signing key.
_NVIDIAS_BRANCHES = {
    "debian12": ("525", "580", "3bf863cc.pub"),
    "debian13": ("590", "590", "8793F200.pub"),
    "ubuntu2204": ("535", "580", "3bf863cc.pub"),
    "ubuntu2404": ("535", "580", "3bf863cc.pub"),
    "ubuntu2604": ("595", "595", "60DF8A40.pub"),
    "el9": ("535", "580", "D42D0685.pub"),
    "el10": ("580", "580", "CDF6BA43.pub"),
}


@dataclass(frozen=True)
class Wish:
    source: str | None
    version: str | None
    module: str | None


@dataclass(frozen=True)
class Drivers:
    # Only the hosts whose driver we look after.
    wishes: dict[str, Wish]
    mirror: str | None
    key_sha256: str | None

    def repository(self, system: str) -> dict[str, str | None]:
        url = f"{self.mirror or _NVIDIAS_REPOSITORIES}/{'rh' * system.startswith('el')}{system}/x86_64"
        return {"url": url, "key_url": f"{url}/{_NVIDIAS_BRANCHES[system][2]}", "key_sha256": self.key_sha256}


@dataclass(frozen=True)
class Choice:
    source: str
    # A branch, or as much of a version as the admin gave.
    version: str
    module: str

    def packages(self, has_switches: bool, system: str) -> list[str]:
        """The first holds the kernel module. Those that share its version are installed at that version."""
        branch, is_open = versions.parse(self.version)[0], self.module == "open"
        if self.source == "nvidia":
            return [
                *_nvidias_packages(system, branch, is_open),
                *[_for_switches(system, branch)] * has_switches,
            ]
        if branch == 470:
            return ["nvidia-tesla-470-kernel-dkms", "nvidia-tesla-470-smi", "libnvidia-tesla-470-cuda1"]
        kernel = "nvidia-open-kernel-dkms" if is_open else "nvidia-kernel-dkms"
        return [kernel, "nvidia-smi", "libcuda1", "libnvidia-nvvm4"]

    def companions(self, has_switches: bool, has_switch_bridge: bool) -> list[str]:
        """What a board with NVSwitch also needs. These have versions of their own."""
        is_apart = has_switches and versions.parse(self.version)[0] >= _FABRIC_MANAGER_IS_APART
        return ["nvidia-fabricmanager-direct"] * is_apart + ["nvlsm", "infiniband-diags"] * has_switch_bridge


def _for_switches(system: str, branch: int) -> str:
    """The part of Fabric Manager that must have the driver's version."""
    if branch >= _FABRIC_MANAGER_IS_APART:
        return "libnvidia-fmdrv" if system.startswith("el") else "libnvidia-fmdrv1"
    if branch >= 580:
        return "nvidia-fabricmanager"
    return "nvidia-fabric-manager" if system.startswith("el") else f"nvidia-fabricmanager-{branch}"


def _nvidias_packages(system: str, branch: int, is_open: bool) -> list[str]:
    if system.startswith("ubuntu"):
        number = f"-{branch}" * (branch < 590)
        # Until then, nvidia-smi and nvidia-persistenced are in packages of their own.
        tools = [f"nvidia-utils{number}", f"nvidia-compute-utils{number}"] * (branch < 580)
        return [f"nvidia-dkms{number}{'-open' * is_open}", f"libnvidia-compute{number}", *tools]
    if system.startswith("el"):
        return [f"kmod-nvidia-{'open' if is_open else 'latest'}-dkms", "nvidia-driver-cuda"]
    return ["nvidia-kernel-open-dkms" if is_open else "nvidia-kernel-dkms", "nvidia-driver-cuda"]


def read_drivers(members: list[str], variables: Variables, accepted: Downloads, report: Report) -> Drivers:
    wishes = {}
    for host in members:
        wish = Wish(
            variables.of_host(host, "slurm_nvidia_driver_source", values.one_of("debian", "nvidia"), None),
            variables.of_host(host, "slurm_nvidia_driver_version", _version, None),
            variables.of_host(host, "slurm_nvidia_driver_module", values.one_of("open", "proprietary"), None),
        )
        if variables.of_host(host, "slurm_manage_nvidia_driver", values.truth, any(vars(wish).values())):
            wishes[host] = wish
    drivers = Drivers(
        wishes,
        variables.of_cluster("slurm_nvidia_mirror", downloads.url, None),
        variables.of_cluster("slurm_nvidia_key_sha256", downloads.sha256, None),
    )
    if wishes:
        check_license("nvidia", "slurm_manage_nvidia_driver", accepted, report)
    downloads.check_mirror("slurm_nvidia", drivers.mirror, drivers.key_sha256, report)
    return drivers


def choose(
    wish: Wish, system: str, cards: set[Generation], has_switches: bool, wanted_for_cuda: str
) -> Choice:
    """Debian's driver where it will do, since Debian keeps it in step with its kernel."""
    fitting = [
        choice
        for choice in _on_offer(wish.version, system)
        if wish.source in (None, choice.source)
        and wish.module in (None, choice.module)
        and _drives(choice, cards, has_switches)
    ]
    if fitting:
        return next((c for c in fitting if versions.is_within(c.version, wanted_for_cuda, None)), fitting[0])
    hardware = " and ".join(sorted(card.name for card in cards)) + " cards" + " with NVSwitch" * has_switches
    asked = ", ".join(f"{key} {value}" for key, value in vars(wish).items() if value)
    other = next((c for c in _on_offer(None, system) if _drives(c, cards, has_switches)), None)
    if other:
        fix = f"This works: source {other.source}, version {other.version}, module {other.module}."
        raise values.BadValue(f"{system} has no driver with {asked} for {hardware}", fix)
    on_debian12 = any(_drives(choice, cards, has_switches) for choice in _on_offer(None, "debian12"))
    fix = "If they are not for jobs, set slurm_manage_nvidia_driver: false for this host. "
    fix += (
        "Else use Debian 12, which has one." if on_debian12 else "Else list the cards to use in slurm_gpus."
    )
    raise values.BadValue(f"{system} has no driver for {hardware}", fix)


def _on_offer(version: str | None, system: str) -> list[Choice]:
    oldest, default, _ = _NVIDIAS_BRANCHES[system]
    offers = [
        Choice("debian", version or branch, module)
        for branch, modules in _DEBIANS_BRANCHES.get(system, {}).items()
        if versions.starts_with(version or branch, branch)
        for module in modules
    ]
    if versions.is_within(version or default, oldest, None):
        offers += [Choice("nvidia", version or default, module) for module in ("open", "proprietary")]
    return offers


def _drives(choice: Choice, cards: set[Generation], has_switches: bool) -> bool:
    # Debian has no Fabric Manager.
    return (choice.source == "nvidia" or not has_switches) and all(
        versions.is_within(choice.version, *card.driver) and choice.module in card.modules for card in cards
    )


def _version(value: Any) -> str:
    if isinstance(value, float):
        raise values.BadValue(
            f"YAML read the number {value}, which may have lost a zero", "Put it in quotes."
        )
    fix = 'Write a branch (580) or "580.95.05".'
    return values.like(values.one_line(value), r"[0-9]{3}(\.[0-9]{1,3}){0,2}", "a driver's version", fix)

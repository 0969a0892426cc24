"""Checks each GPU generation against its driver, CUDA and cuDNN, before anything is downloaded."""

from dataclasses import dataclass

from slurmwright._base import versions
from slurmwright._base.faults import Report
from slurmwright._base.grouping import grouped
from slurmwright._features.software import components
from slurmwright._features.software.entries import Entry
from slurmwright._features.software.settings import Software
from slurmwright._slurm import gpu_generations
from slurmwright._slurm.gpu_generations import Generation
from slurmwright._slurm.nodes import DeclaredNode

# The oldest driver that runs a CUDA major version at all.
_DRIVER_FLOORS = {11: "450", 12: "525", 13: "580"}
# The driver branch that came with each CUDA version. An older one runs its machine code, but not its PTX.
_PAIRED_DRIVERS = {
    **{
        "11.4": "470",
        "11.5": "495",
        "11.6": "510",
        "11.8": "520",
        "12.0": "525",
        "12.1": "530",
        "12.2": "535",
    },
    **{"12.3": "545", "12.4": "550", "12.5": "555", "12.6": "560", "12.8": "570", "12.9": "575"},
    **{"13.0": "580", "13.1": "590", "13.2": "595", "13.3": "610", "13.4": "615", "13.5": "620"},
}


@dataclass(frozen=True)
class Gpu:
    generation: Generation
    # None if it is not known.
    driver: str | None

    def __str__(self) -> str:
        return f"{self.generation.name} GPUs" + (f" with driver {self.driver}" if self.driver else "")


def declared_generations(node: DeclaredNode) -> set[Generation] | None:
    """None unless the inventory tells the generation of each of the node's GPUs."""
    found = [gpu_generations.of_type(line.get("Type", "")) for line in node.gpus or ()]
    return None if node.gpus is None or None in found else set(filter(None, found))


def driver_wanted(software: Software, cards: set[Generation]) -> str:
    """The oldest driver branch that runs every listed CUDA which these cards can."""
    usable = [t for t in software.named("cuda") if all(versions.is_within(t.version, *c.cuda) for c in cards)]
    return max((_driver_floor(toolkit.version) for toolkit in usable), default="0")


def check(software: Software, gpus: dict[str, set[Gpu]], knows_all: bool, report: Report) -> None:
    """Each GPU needs one version that it can run, and each version to be downloaded needs one GPU."""
    hosts_with = grouped((gpu, host) for host, own in gpus.items() for gpu in own)
    for name in ("cuda", "cudnn"):
        listed = software.named(name)
        obstacles = {(str(e), gpu): _obstacle(software, e, gpu) for e in listed for gpu in hosts_with}
        for gpu, hosts in hosts_with.items():
            usable = [entry for entry in listed if not obstacles[str(entry), gpu]]
            for entry in listed:
                if not (cause := obstacles[str(entry), gpu]):
                    continue
                is_useless = knows_all and all(obstacles[str(entry), other] for other in hosts_with)
                if not entry.path and (is_useless or not usable):
                    report.refuse("slurm_software", cause, f"{working_set(gpu.generation)}.", hosts)
                elif entry == listed[0]:
                    advice = f"; jobs there must load {usable[0]}" if usable else ""
                    report.warn("slurm_software", f"{cause}{advice}.", hosts)


def check_declared(software: Software, nodes: dict[str, DeclaredNode], report: Report) -> None:
    """As much of `check` as the inventory alone allows."""
    if software.entries:
        known = {
            host: cards for host, node in nodes.items() if (cards := declared_generations(node)) is not None
        }
        gpus = {host: {Gpu(card, None) for card in cards} for host, cards in known.items()}
        check(software, gpus, len(known) == len(nodes), report)


def ptx_note(software: Software, gpus: dict[str, set[Gpu]]) -> str | None:
    for toolkit in software.named("cuda")[:1]:
        paired = [v for cuda, v in _PAIRED_DRIVERS.items() if versions.is_within(toolkit.version, cuda, None)]
        drivers = {gpu.driver for own in gpus.values() for gpu in own if gpu.driver}
        if older := sorted(d for d in drivers if paired and not versions.is_within(d, paired[-1], None)):
            return (
                f"Driver {older[0]} cannot load the PTX of {toolkit}: give nvcc the GPU, as in -arch=sm_80."
            )
    return None


def working_set(generation: Generation) -> str:
    if generation is gpu_generations.FERMI:
        return "No supported driver runs these cards. Set slurm_gpus: [] for the node"
    if generation is gpu_generations.KEPLER:
        cudnn = components.component("cudnn").pinned_for("11.4")
        toolkit = "{name: cuda/11.4, path: /usr/local/cuda-11.4}"
        return (
            f"This set works: driver 470 on Debian 12, NVIDIA's own toolkit as {toolkit}, and cudnn/{cudnn}"
        )
    cuda = components.component("cuda").pinned_for(None) or ""
    oldest, newest = max(generation.driver[0], _driver_floor(cuda)), generation.driver[1]
    drivers = f"{oldest} to {newest}" if newest else f"{oldest} or later"
    cudnn = components.component("cudnn").pinned_for(cuda)
    return f"This set works: driver {drivers}, cuda/{cuda} and cudnn/{cudnn}"


def _driver_floor(cuda: str) -> str:
    major = versions.parse(cuda)[0]
    return max((floor for since, floor in _DRIVER_FLOORS.items() if major >= since), default="0")


def _obstacle(software: Software, entry: Entry, gpu: Gpu) -> str | None:
    oldest, newest = gpu.generation.cuda if entry.name == "cuda" else gpu.generation.cudnn
    if not versions.is_within(entry.version, oldest, newest):
        limit = (
            f"{oldest} or later" if versions.is_within(entry.version, "0", newest) else f"{newest} at most"
        )
        return f"{entry} does not run on {gpu.generation.name} GPUs, which take {limit}"
    if entry.name == "cuda":
        floor = _driver_floor(entry.version)
        is_too_old = gpu.driver and not versions.is_within(gpu.driver, floor, None)
        return f"{entry} needs driver {floor} or later, and does not run on {gpu}" if is_too_old else None
    toolkit = software.toolkit_of(entry)
    if toolkit and _obstacle(software, toolkit, gpu):
        return f"{entry} is built for {toolkit}, which does not run on {gpu}"
    return None

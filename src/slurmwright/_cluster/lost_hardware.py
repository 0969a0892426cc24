"""Finds what a node has lost since it was recorded. Such a node keeps its line, and is drained."""

from slurmwright._base import hostlist
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._base.values import BadValue
from slurmwright._slurm import gpus, gres_lines
from slurmwright._slurm.hardware import Hardware, cpu_count, cpu_layout
from slurmwright._slurm.keys import number
from slurmwright._slurm.nodes import DeclaredNode


def driver_fault(declared: DeclaredNode, probe: Probe) -> str | None:
    """Why the node's GPUs cannot be counted. It must not turn into a CPU node over that."""
    if declared.gpus != [] and (reason := probe["nvidia"].get("reboot_reason")):
        return f"a reboot is due: {reason}"
    needs_detection = declared.gpus is None or not all(map(gpus.has_devices, declared.gpus))
    return probe["gpu_error"] if needs_detection else None


def find_loss(declared: DeclaredNode, found: Hardware, recorded: Hardware, checks_size: bool) -> str | None:
    """A declaration that fits what is left counts as accepting it."""
    if loss := _gpu_loss(declared, found, recorded):
        return loss
    if not checks_size:
        return None
    cpus = cpu_count(cpu_layout(declared.settings, recorded)) or 0
    if found.cpus < cpus <= recorded.cpus:
        return f"it shows {found.cpus} CPUs, but had {recorded.cpus}"
    memory = number(declared.settings, "RealMemory") or recorded.memory_for_jobs
    if found.memory_mb < memory <= recorded.memory_mb:
        return f"it shows {found.memory_mb} MB of memory, but had {recorded.memory_mb}"
    return None


def _gpu_loss(declared: DeclaredNode, found: Hardware, recorded: Hardware) -> str | None:
    gone = {card.file for card in recorded.gpus} - {card.file for card in found.gpus}
    if named := gone.intersection(file for entry in declared.gpus or () for file in gpus.device_files(entry)):
        return f"nvidia-smi no longer shows {hostlist.fold(named)}"
    sliced = {card.file for card in recorded.gpus if card.slices} if declared.gpus is None else set()
    if bare := sliced.intersection(card.file for card in found.gpus if card.mig and not card.slices):
        return f"{hostlist.fold(bare)} has lost its MIG slices"
    has_fewer = len(found.gpus) < len(recorded.gpus)
    if has_fewer and (declared.gpus is None or (_fits(declared, recorded) and not _fits(declared, found))):
        return f"it shows {len(found.gpus)} of its {len(recorded.gpus)} GPUs"
    return None


def _fits(declared: DeclaredNode, hardware: Hardware) -> bool:
    try:
        gpus.resolve(declared.gpus, gres_lines.cards_to_assign(declared, hardware))
    except BadValue:
        return False
    return True

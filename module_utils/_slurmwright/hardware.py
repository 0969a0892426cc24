"""Reads a compute node's CPUs, memory and GPUs."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from ansible.module_utils._slurmwright.gpu_driver import pci_devices
from ansible.module_utils._slurmwright.gpus import mig, smi
from ansible.module_utils._slurmwright.system import Failed, read_text, run
from ansible.module_utils._slurmwright.typed_dicts.probe import DetectedGpu, NodeProbe


def probe_hardware(mig_layout: dict[str, list[str]]) -> NodeProbe:
    # slurmd's own view, since that is what it registers with; Ansible's facts miscount some CPUs.
    try:
        answer = run("slurmd", "-C")
    except Failed as failure:
        answer = failure.complaint
    found = {key: int(value) for key, value in re.findall(r"(\w+)=([0-9]+)\b", answer)}
    report, gpus, gpu_error = read_gpus()
    probe: NodeProbe = {"driver_version": report.driver_version}
    if report.cards and (mig_layout or mig.RECORD.exists()):
        probe["mig"] = mig.probe(mig_layout, report.cards)
    if "RealMemory" not in found:
        return {**probe, "hardware": None, "hardware_error": answer.strip()}
    return {
        **probe,
        "hardware": {
            "boards": found["Boards"],
            "sockets": found["Boards"] * found["SocketsPerBoard"],
            "cores_per_socket": found["CoresPerSocket"],
            "threads_per_core": found["ThreadsPerCore"],
            "memory_mb": host_memory_mb(found["RealMemory"], [card.name for card in report.cards]),
            "gpus": gpus,
        },
        "gpu_error": gpu_error,
        # Listed after nvidia-smi has run, which is what makes them on a freshly booted node.
        "nvidia_devices": [
            str(p) for glob in ("nvidia*", "nvidia*/*") for p in Path("/dev").glob(glob) if p.is_char_device()
        ],
    }


def host_memory_mb(total_mb: int, products: list[str]) -> int:
    """On a Grace superchip, the kernel also counts the GPUs' memory, as NUMA nodes that have no CPU."""
    if not any(re.search(r"\bG[HB]\d00\b", product) for product in products):
        return total_mb
    nodes = Path("/sys/devices/system/node").glob("node[0-9]*")
    of_gpus = "".join(
        (node / "meminfo").read_text() for node in nodes if not (node / "cpulist").read_text().strip()
    )
    return total_mb - sum(map(int, re.findall(r"MemTotal: +(\d+) kB", of_gpus))) // 1024


def read_gpus() -> tuple[smi.Report, list[DetectedGpu], str | None]:
    """The last is what is wrong."""
    has_card, nothing = bool(pci_devices()[0]), smi.Report(None, [])
    if not shutil.which("nvidia-smi"):
        fault = "the PCI bus shows an NVIDIA GPU, but nvidia-smi is not installed"
        return nothing, [], fault if has_card else None
    try:
        report = smi.report()
        slices = smi.slices_of(report.cards)
    except Failed as failure:
        # One image for all nodes puts nvidia-smi on those without a card too.
        has_card = has_card or any(Path("/dev").glob("nvidia[0-9]*"))
        return nothing, [], f"nvidia-smi fails: {failure.complaint.rstrip('.')}" if has_card else None
    except smi.Unreadable as error:
        return nothing, [], str(error)
    sockets = _sockets() if report.cards else []
    return report, [_describe(card, slices[card.bus], sockets) for card in report.cards], None


def _describe(card: smi.Card, slices: list[str], sockets: list[frozenset[int]]) -> DetectedGpu:
    # NVML gives Slurm the same CPUs.
    near = _cpus_in(read_text(f"/sys/bus/pci/devices/{card.bus}.0/local_cpulist") or "")
    numbers = [number for number, cpus in enumerate(sockets) if cpus & near]
    return {
        "minor": card.minor,
        "name": card.name,
        "mig": card.is_in_mig_mode,
        "slices": slices,
        "bus": card.bus,
        "memory_mb": card.memory_mb,
        "sockets": numbers,
        "fills_sockets": all(sockets[number] <= near for number in numbers),
    }


def _sockets() -> list[frozenset[int]]:
    """The CPUs of each socket, in Slurm's order."""
    lists = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/topology/package_cpus_list")
    return sorted({_cpus_in(path.read_text()) for path in lists}, key=min)


def _cpus_in(ranges: str) -> frozenset[int]:
    return frozenset(
        cpu
        for first, last in re.findall(r"([0-9]+)(?:-([0-9]+))?", ranges)
        for cpu in range(int(first), int(last or first) + 1)
    )

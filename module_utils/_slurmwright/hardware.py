"""Reads a compute node's CPUs, memory and GPUs."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from ansible.module_utils._slurmwright.gpu_driver import pci_devices
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.probe import DetectedGpu, NodeProbe


def probe_hardware() -> NodeProbe:
    # slurmd's own view, since that is what it registers with; Ansible's facts miscount some CPUs.
    try:
        answer = run("slurmd", "-C")
    except Failed as failure:
        answer = failure.complaint
    found = {key: int(value) for key, value in re.findall(r"(\w+)=([0-9]+)\b", answer)}
    gpus, driver_version, gpu_error = _gpus()
    if "RealMemory" not in found:
        return {"hardware": None, "hardware_error": answer.strip(), "driver_version": driver_version}
    return {
        "driver_version": driver_version,
        "hardware": {
            "boards": found["Boards"],
            "sockets": found["Boards"] * found["SocketsPerBoard"],
            "cores_per_socket": found["CoresPerSocket"],
            "threads_per_core": found["ThreadsPerCore"],
            "memory_mb": found["RealMemory"],
            "gpus": gpus,
        },
        "gpu_error": gpu_error,
        # Listed after nvidia-smi has run, which is what makes them on a freshly booted node.
        "nvidia_devices": [
            str(p) for glob in ("nvidia*", "nvidia*/*") for p in Path("/dev").glob(glob) if p.is_char_device()
        ],
    }


def _gpus() -> tuple[list[DetectedGpu], str | None, str | None]:
    """The GPUs, the driver's version, and what is wrong."""
    has_card = bool(pci_devices()[0])
    if not shutil.which("nvidia-smi"):
        return (
            [],
            None,
            "the PCI bus shows an NVIDIA GPU, but nvidia-smi is not installed" if has_card else None,
        )
    # Only the full report has the minor number, which need not equal the index.
    try:
        answer = run("nvidia-smi", "-q", "-x", timeout=120)
    except Failed as failure:
        # One image for all nodes puts nvidia-smi on those without a card too.
        has_card = has_card or any(Path("/dev").glob("nvidia[0-9]*"))
        return [], None, f"nvidia-smi fails: {failure.complaint.rstrip('.')}" if has_card else None
    version = re.search(r"<driver_version>([0-9.]+)<", answer)
    try:
        return parse_gpus(answer), version[1] if version else None, None
    except (ElementTree.ParseError, ValueError) as error:
        return [], None, f"nvidia-smi's report cannot be read: {error}"


def parse_gpus(report: str) -> list[DetectedGpu]:
    # A warning, such as one about a corrupted infoROM, may stand before or after the XML.
    document = re.search(r"(?s)<nvidia_smi_log>.*</nvidia_smi_log>", report)
    return [
        {
            "minor": int(gpu.findtext("minor_number", "")),
            "name": gpu.findtext("product_name", "").strip(),
            "mig": gpu.findtext("mig_mode/current_mig", "").strip() == "Enabled",
        }
        for gpu in ElementTree.fromstring(document[0] if document else "").findall("gpu")
    ]

"""Runs Slurmwright's probe, proof and health check on this machine's own GPUs, and prints a report.

    python3 tools/gpu_report.py

It needs Python 3.9 and NVIDIA's driver, but no root, Slurm or Ansible. It changes nothing,
and runs one tiny kernel on each GPU. The report holds no host name, serial number or UUID.
The exit status is 1 if anything failed.
"""

from __future__ import annotations

import platform
import re
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path

# The code for hosts has the name that Ansible gives it there.
for _name in ("ansible", "ansible.module_utils"):
    sys.modules.setdefault(_name, types.ModuleType(_name))
vars(sys.modules["ansible.module_utils"]).setdefault(
    "__path__", [str(Path(__file__).parents[1] / "module_utils")]
)

from ansible.module_utils._slurmwright import gpu_driver, hardware
from ansible.module_utils._slurmwright.gpus import cuda, mig_layout, proof, smi
from ansible.module_utils._slurmwright.health import cards, xids
from ansible.module_utils._slurmwright.system import Refused, run
from ansible.module_utils._slurmwright.typed_dicts.health import ExpectedCard

_FAILED = "FAILED: "


def _probe() -> Iterator[str]:
    report, gpus, error = hardware.read_gpus()
    on_bus, has_switches = gpu_driver.pci_devices()
    yield f"Driver: {report.driver_version}"
    yield f"PCI ids: {' '.join(on_bus) or 'none'}. NVSwitch on the bus: {has_switches}"
    if not gpus:
        yield _FAILED + (error or "there is no NVIDIA GPU")
    for index, (card, gpu) in enumerate(zip(report.cards, gpus)):
        yield f"Card {index}: " + ", ".join(f"{key}={value}" for key, value in gpu.items())
        states = (
            "persistence_mode",
            "gpu_recovery_action",
            "fabric/state",
            "remapped_rows/remapped_row_pending",
        )
        yield "  " + ", ".join(f"{path}={card.says(path) or 'absent'}" for path in states)
        try:
            yield f"  MIG profiles: {' '.join(mig_layout.profiles_of(index)) or 'none'}"
        except Refused as failure:
            yield f"  MIG profiles: not read, which may need root: {failure}"


def _proof() -> Iterator[str]:
    devices, _ = smi.devices(ignored=[])
    results = {label: cuda.start(cuda.prove, uuid)() for label, uuid in devices.items()}
    for label, result in results.items():
        yield f"{label}: {result.get('error') or 'the kernel gave the right result on ' + result['name']}"
    if fault := proof.fault_in(list(results.values())):
        yield _FAILED + fault


def _health() -> Iterator[str]:
    expected = [
        ExpectedCard(file=f"/dev/nvidia{gpu['minor']}", bus=gpu["bus"], slices=len(gpu["slices"]))
        for gpu in hardware.read_gpus()[1]
    ]
    faults = cards.check_cards(expected, [card["file"] for card in expected]) + cards.check_slices(expected)
    try:
        # To a user who may not read it, the kernel's log just looks empty.
        may_read_log = bool(run("journalctl", "--dmesg", "--quiet", "--lines=1"))
    except Refused:
        may_read_log = False
    if may_read_log:
        faults += xids.check_xids(expected, ignored=[], may_write=False)
    else:
        yield "Xid errors: not checked, since this user sees nothing of the kernel's log"
    yield from (_FAILED + fault.text for fault in faults)
    if expected and not faults:
        yield "No fault."


def _lines_of(part: Callable[[], Iterator[str]]) -> Iterator[str]:
    try:
        yield from part()
    except Refused as failure:
        yield _FAILED + str(failure)


def main() -> int:
    lines = [f"Slurmwright's GPU report: {platform.machine()}, Linux {platform.release()}"]
    for title, part in (("Probe", _probe), ("Proof", _proof), ("Health check", _health)):
        lines += ["", title, *(f"  {line}" for line in _lines_of(part))]
    text = re.sub(r"(GPU|MIG)-[0-9a-f-]{36}", r"\1-...", "\n".join(lines))
    print(text)
    return int(_FAILED in text)


if __name__ == "__main__":
    sys.exit(main())

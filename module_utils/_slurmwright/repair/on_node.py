"""The node's part of a repair: it resets cards when the controller asks, and says how it is afterwards."""

from __future__ import annotations

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.gpus import holders, smi
from ansible.module_utils._slurmwright.health import xids
from ansible.module_utils._slurmwright.health.faults import Fault, Remedy
from ansible.module_utils._slurmwright.repair import stages
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import Refused, run, unit_state

_UNIT = "slurmwright-reset"


def follow_repair(node: NodeState, faults: str, has_just_started: bool) -> list[str]:
    """What to tell scontrol, from within the health check."""
    if "DRAIN" not in node.flags:
        return []
    if node.reason.startswith(stages.RESET_DUE) and unit_state(_UNIT)["ActiveState"] == "inactive":
        # In a unit of its own, since it stops slurmd, whose child this is.
        program = ("/usr/local/sbin/slurmwright-health", "--reset-cards")
        run("systemd-run", "--quiet", "--collect", f"--unit={_UNIT}", *program)
    # A check that began before the reset or the reboot has seen the old faults.
    is_back = has_just_started and node.reason.startswith((stages.RESETTING, stages.REBOOTING))
    if is_back and not node.flags & {"REBOOT_REQUESTED", "REBOOT_ISSUED"}:
        reason = stages.STILL_FAULTY + faults if faults else stages.HEALTHY
        return ["State=DRAIN", f"Reason={slurm.as_reason(reason)}"]
    return []


def reset_cards(name: str, faults: list[Fault]) -> None:
    """The check after slurmd's start then says whether it has helped."""
    # An admin may have taken the drain over.
    if not (holders.is_drained_and_empty(name) and slurm.node_states(name)[name].reason == stages.RESET_DUE):
        return
    # Now, since a node that fetches its config cannot reach the controller without slurmd.
    if complaints := slurm.drain({name: stages.RESETTING}):
        raise Refused(" ".join(complaints))
    faulty = {fault.card for fault in faults if fault.card and fault.remedy is Remedy.RESET}
    try:
        with holders.stopped():
            cards = [card.uuid for card in smi.report().cards if card.bus in faulty]
            if cards:
                run("nvidia-smi", "--gpu-reset", "-i", ",".join(cards), timeout=600)
            if len(cards) == len(faulty) and all(fault.remedy <= Remedy.RESET for fault in faults):
                xids.clear()
    finally:
        run("systemctl", "start", "--no-block", "slurmd")

"""Waits on the controller until nodes have registered and answer."""

from __future__ import annotations

import time

from ansible.module_utils._slurmwright.ports import closed_ports
from ansible.module_utils._slurmwright.slurm import NoAnswer, NodeState, node_states, setting

# A node that registered with the old hardware gets this long to do so again.
_INVALID_GRACE_SECONDS = 15
NOT_LISTED = "the controller does not list it, or does not answer"
_NOT_EXPECTED = frozenset({"FUTURE", "CLOUD", "POWERED_DOWN"})


def _fault(node: NodeState | None, old_start: str | None) -> str | None:
    if node is None:
        return NOT_LISTED
    if "INVALID_REG" in node.flags:
        return f"it registered with less than slurm.conf gives it: {node}"
    if node.flags & _NOT_EXPECTED:
        return None
    if node.started is None or node.flags & {"NOT_RESPONDING", "UNKNOWN"}:
        return f"it has not registered, or does not answer: {node}"
    if node.started == old_start:
        return "its slurmd did not take the new configuration, and still runs on the old one"
    return None


def find_faults(
    states: dict[str, NodeState], names: list[str], knock: list[str], old_starts: dict[str, str | None]
) -> dict[str, str]:
    """slurmctld takes minutes to miss a slurmd, so the ports of the nodes in `knock` are tried."""
    faults = {name: fault for name in names if (fault := _fault(states.get(name), old_starts.get(name)))}
    asked = {
        n: states[n] for n in knock if n in states and n not in faults and not states[n].flags & _NOT_EXPECTED
    }
    usual = int(setting("SlurmdPort") or 0) if asked else 0
    closed = closed_ports({name: (node.address, node.port or usual) for name, node in asked.items()})
    return faults | {name: f"its slurmd does not answer: {why}" for name, why in closed.items()}


def wait_for(
    names: list[str], timeout: int, knock: list[str], old_starts: dict[str, str | None] | None = None
) -> tuple[dict[str, NodeState], dict[str, str]]:
    started = time.monotonic()
    while True:
        try:
            states = node_states()
            faults = find_faults(states, names, knock, old_starts or {})
        except NoAnswer:
            states, faults = {}, dict.fromkeys(names, NOT_LISTED)
        # Each knock leaves a line in slurmd's log.
        knock = [name for name in knock if name in faults]
        all_invalid = all(name in states and "INVALID_REG" in states[name].flags for name in faults)
        limit = min(timeout, _INVALID_GRACE_SECONDS) if all_invalid else timeout
        if not faults or time.monotonic() - started >= limit:
            return {name: states[name] for name in names if name in states}, faults
        time.sleep(0.5)

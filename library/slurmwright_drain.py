#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_drain
short_description: Drain nodes
description: A node that someone else drained keeps that reason.
options:
  reasons:
    description: The reason for each node.
    type: dict
    required: true
  takes_over:
    description: A reason that starts with one of these may be replaced.
    type: list
    elements: str
    required: true
  lists_busy:
    description: Also return C(busy), those of the nodes that have a job once they are drained.
    type: bool
    default: false
"""

import time
from typing import TypedDict

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    reasons: dict[str, str]
    takes_over: list[str]
    lists_busy: bool


def _reason_to_set(node: NodeState, ours: str, takes_over: tuple[str, ...]) -> str | None:
    if not node.is_out_of_service or node.is_only_away or node.reason.startswith(takes_over):
        # Slurm may keep the reason of a node that was resumed.
        return None if node.reason == ours and "DRAIN" in node.flags else ours
    # A node that is only down would come back into service with its next boot.
    return (node.reason or "down") if not node.flags & {"DRAIN", "FAIL"} else None


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "reasons": {"type": "dict", "required": True},
            "takes_over": {"type": "list", "elements": "str", "required": True},
            "lists_busy": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    takes_over = tuple(module.params["takes_over"])
    try:
        states = slurm.node_states()
    except slurm.NoAnswer:
        states = {}
    if not states and not module.check_mode:
        module.fail_json(
            msg="slurmctld does not answer, so no node can be drained.\n  Fix: Run site.yml first."
        )
    reasons = {
        name: reason
        for name, ours in module.params["reasons"].items()
        if (reason := _reason_to_set(states[name], ours, takes_over) if name in states else ours)
    }
    if not module.check_mode and (complaints := slurm.drain(reasons)):
        module.fail_json(msg=f"Slurm would not drain the nodes: {' '.join(complaints)}")
    diff = [{"prepared": f"drain {name}: {reason}"} for name, reason in reasons.items()]
    busy = list(filter(slurm.has_jobs, module.params["reasons"])) if module.params["lists_busy"] else []
    module.exit_json(changed=bool(reasons), diff=diff, busy=busy, time=int(time.time()))


if __name__ == "__main__":
    main()

#!/usr/bin/python
"""Drains nodes, each with its reason. A drain that someone else made keeps its own.

takes_over: how the reasons begin that may be replaced.
"""

from __future__ import annotations

import time

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils.basic import AnsibleModule


def _reason_to_set(node: NodeState, ours: str, takes_over: tuple[str, ...]) -> str | None:
    if not node.is_out_of_service or node.is_only_away or node.reason.startswith(takes_over):
        return None if node.reason == ours else ours
    # A node that is only down would come back into service with its next boot.
    return (node.reason or "down") if not node.flags & {"DRAIN", "FAIL"} else None


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "reasons": {"type": "dict", "required": True},
            "takes_over": {"type": "list", "elements": "str", "required": True},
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
    module.exit_json(changed=bool(reasons), diff=diff, time=int(time.time()))


if __name__ == "__main__":
    main()

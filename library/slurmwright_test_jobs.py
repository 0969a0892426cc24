#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_test_jobs
short_description: Run a test job on each node that has room
description: It leaves nothing behind, so it also runs in check mode.
options:
  nodes:
    description: The nodes to try.
    type: list
    elements: str
    required: true
  needed_for:
    description: Settings that are about to change. If there are any, fail when users' jobs leave no room.
    type: list
    elements: str
    default: []
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import registration, slurm, test_jobs
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    nodes: list[str]
    needed_for: list[str]


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "nodes": {"type": "list", "elements": "str", "required": True},
            "needed_for": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    names = module.params["nodes"]
    states = slurm.node_states_if_known() or {}
    in_service = [name for name in names if name not in states or not states[name].is_out_of_service]
    # A job that is sent to a dead slurmd would hang.
    silent = registration.find_faults(states, in_service, in_service, {})
    outcomes = {name: test_jobs.Outcome(test_jobs.Status.FAILED, fault) for name, fault in silent.items()}
    outcomes |= test_jobs.try_nodes({name: states[name] for name in names if name not in silent})
    if module.params["needed_for"] and test_jobs.is_cluster_full(outcomes):
        module.fail_json(
            msg=f"A change of {', '.join(module.params['needed_for'])} could fail each job that starts, "
            "and no node has room for a test job to show that.\n  Fix: Keep new jobs from starting with "
            "scontrol update PartitionName=NAME State=DOWN, and run again when a node is free. "
            "Or accept the risk with -e slurm_allow_job_loss=true."
        )
    module.exit_json(changed=False, test_jobs=test_jobs.as_data(outcomes))


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_admit_nodes
short_description: Resume nodes that we drained, once they have run a test job
description:
  - A node must also have registered, and be healthy.
  - It does not fail by itself. C(faults) names each node that stays drained, so that its log can be fetched
    first.
options:
  nodes:
    description: The nodes to check.
    type: list
    elements: str
    required: true
  lifts:
    description: Only a node whose reason starts with one of these is resumed.
    type: list
    elements: str
    required: true
  unwell:
    description: For each node, what its health check found.
    type: dict
    required: true
  hands_over:
    description: An unwell node with one of these reasons gets its value instead, followed by what was found.
    type: dict
    default: {}
  timeout:
    description: The seconds that a node has to register.
    type: int
    required: true
  test_jobs:
    description: If false, resume the nodes with no test job.
    type: bool
    required: true
  log_file:
    description: slurmctld's log, to quote on a fault.
    type: str
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import registration, slurm, test_jobs
from ansible.module_utils._slurmwright.daemon_logs import last_words
from ansible.module_utils._slurmwright.test_jobs import Status
from ansible.module_utils.basic import AnsibleModule

_UNTESTED = "It stays drained. Run this again later, or resume it untested with -e slurm_test_jobs=false."


class Options(TypedDict):
    nodes: list[str]
    lifts: list[str]
    unwell: dict[str, str]
    hands_over: dict[str, str]
    timeout: int
    test_jobs: bool
    log_file: str | None


def _hand_over(unwell: dict[str, str], prefixes: dict[str, str]) -> None:
    slurm.drain(
        {
            name: prefixes[node.reason] + unwell[name]
            for name, node in slurm.node_states().items()
            if unwell.get(name) and node.reason in prefixes
        }
    )


def main() -> None:
    names = {"type": "list", "elements": "str", "required": True}
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "nodes": names,
            "lifts": names,
            "unwell": {"type": "dict", "required": True},
            "hands_over": {"type": "dict", "default": {}},
            "timeout": {"type": "int", "required": True},
            "test_jobs": {"type": "bool", "required": True},
            "log_file": {"type": "str"},
        }
    )
    options = module.params
    faults = {name: f"its health check fails: {found}" for name, found in options["unwell"].items() if found}
    if faults and options["hands_over"]:
        _hand_over(options["unwell"], options["hands_over"])
    candidates = [name for name in options["nodes"] if name not in faults]
    nodes, silent = registration.wait_for(candidates, options["timeout"], knock=candidates)
    faults |= silent
    fit = {name: node for name, node in nodes.items() if name not in faults}
    ours = {
        name: node
        for name, node in fit.items()
        if node.is_out_of_service and node.reason.startswith(tuple(options["lifts"]))
    }
    if options["test_jobs"]:
        outcomes = test_jobs.try_nodes(fit, frozenset(ours))
        untested = {
            name: why for name, why in test_jobs.with_status(outcomes, Status.NOT_RUN).items() if name in ours
        }
        faults |= test_jobs.with_status(outcomes, Status.FAILED)
    else:
        outcomes, untested = dict.fromkeys(fit, test_jobs.TURNED_OFF), {}
        if complaints := slurm.resume(ours):
            faults |= dict.fromkeys(ours, f"Slurm would not resume it: {' '.join(complaints)}")
    out_of_service = slurm.out_of_service() if nodes or not silent else {}
    faults = {
        name: f"{why}. It stays drained." if name in out_of_service else why for name, why in faults.items()
    }
    faults |= {name: f"no test job ran, since {why}. {_UNTESTED}" for name, why in untested.items()}
    let_in = [name for name in ours if name not in faults]
    module.exit_json(
        changed=bool(let_in),
        faults=faults,
        let_in=let_in,
        test_jobs=test_jobs.as_data(outcomes),
        out_of_service=out_of_service,
        controller_log=last_words("slurmctld", options["log_file"]) if faults else [],
    )


if __name__ == "__main__":
    main()

#!/usr/bin/python
"""Waits on the controller until the nodes have registered, and runs the cluster's first jobs.

It does not fail by itself: `faults` names each node that is wrong, so that its log can be fetched first.
"""

from __future__ import annotations

import json
import time

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.logs import last_words
from ansible.module_utils._slurmwright.slurm import NodeState, node_states
from ansible.module_utils._slurmwright.system import STATE, read_text, run
from ansible.module_utils.basic import AnsibleModule

_PROVEN = STATE / "proven.json"
# A node that registered with the old hardware gets this long to do so again.
_INVALID_GRACE_SECONDS = 15
_JOBS = {
    "job": ["printenv", "SLURMD_NODENAME"],
    "GPU job": ["--gres=gpu:1", "printenv", "SLURM_STEP_GPUS"],
}


def _fault(node: NodeState | None) -> str | None:
    if node is None:
        return "the controller does not list it"
    if "INVALID_REG" in node.flags:
        return f"it registered with less than slurm.conf gives it: {node}"
    is_silent = not node.has_registered or node.flags & {"NOT_RESPONDING", "UNKNOWN"}
    if is_silent and not node.flags & {"FUTURE", "CLOUD", "POWERED_DOWN"}:
        return f"it has not registered, or does not answer: {node}"
    return None


def _wait_for(names: list[str], timeout: int) -> tuple[dict[str, NodeState], dict[str, str]]:
    started = time.monotonic()
    while True:
        states = node_states()
        faults = {name: fault for name in names if (fault := _fault(states.get(name)))}
        all_invalid = all(name in states and "INVALID_REG" in states[name].flags for name in faults)
        if not faults or time.monotonic() - started >= (
            min(timeout, _INVALID_GRACE_SECONDS) if all_invalid else timeout
        ):
            return {name: states[name] for name in names if name in states}, faults
        time.sleep(0.5)


def _prove(title: str, nodes: dict[str, NodeState]) -> tuple[bool, str, str | None]:
    """Returns whether the job ran, what to tell the admin, and the node if the job failed on one."""
    idle = [name for name, node in nodes.items() if node.flags == {"IDLE"} and node.partitions]
    if not idle:
        return False, f"No test {title} was run, since no node was idle; the next run tries again.", None
    node = idle[0]
    place = [f"--nodelist={node}", f"--partition={','.join(nodes[node].partitions)}"]
    options = ["--immediate=10", "--time=1", "--job-name=slurmwright-proof", "--chdir=/", *place]
    answer = run(
        "setpriv",
        "--reuid=slurm",
        "--regid=slurm",
        "--clear-groups",
        "srun",
        *options,
        *_JOBS[title],
        timeout=90,
    )
    if answer.ok:
        return True, f"A test {title} ran on {node}.", None
    if "Unable to allocate resources" in answer.err:
        # Users' jobs or the site's own limits kept it out, which is no fault.
        return False, f"The test {title} was not let in; the next run tries again. {answer.complaint}", None
    return False, f"a test {title} failed: {answer.complaint}", node


def _run_first_jobs(nodes: dict[str, NodeState], faults: dict[str, str], notes: list[str]) -> bool:
    try:
        proven = list(json.loads(read_text(_PROVEN) or "")["jobs"])
    except (ValueError, KeyError, TypeError):
        proven = []
    newly_proven = []
    for title in _JOBS:
        able = {name: node for name, node in nodes.items() if node.has_gpus or title == "job"}
        if title in proven or not able or faults:
            continue
        has_run, message, failed_node = _prove(title, able)
        if failed_node:
            faults[failed_node] = message
        else:
            notes.append(message)
        newly_proven += [title] if has_run else []
    if newly_proven:
        write_atomically(_PROVEN, json.dumps({"format": 1, "jobs": proven + newly_proven}).encode(), 0o644)
    return bool(newly_proven)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "nodes": {"type": "list", "elements": "str", "required": True},
            "timeout": {"type": "int", "required": True},
            "may_change": {"type": "bool", "required": True},
            "drained_before": {"type": "list", "elements": "str", "required": True},
            "log_file": {"type": "str"},
        }
    )
    options = module.params
    nodes, faults = _wait_for(options["nodes"], options["timeout"])
    # Slurm drains a node whose hardware and slurm.conf differ for a moment, and keeps it so once they agree.
    mended = [
        name
        for name, node in nodes.items()
        if node.is_out_of_service
        and node.has_mismatch_reason
        and name not in {*faults, *options["drained_before"]}
    ]
    changed = (
        bool(mended and options["may_change"])
        and run("scontrol", "update", f"NodeName={','.join(mended)}", "State=RESUME").ok
    )
    notes = [f"Resumed, now that the hardware matches: {', '.join(mended)}"] if changed else []
    if changed:
        nodes, faults = _wait_for(options["nodes"], options["timeout"])
    notes += [f"Out of service: {name}, {node}" for name, node in nodes.items() if node.is_out_of_service]
    if options["may_change"]:
        changed |= _run_first_jobs(nodes, faults, notes)
    module.exit_json(
        changed=changed,
        faults=faults,
        notes=notes,
        controller_log=last_words("slurmctld", options["log_file"]) if faults else [],
    )


if __name__ == "__main__":
    main()

#!/usr/bin/python
"""Lets nodes that we drained take users' jobs, once they have registered, are healthy and have run a job.

lifts: how the reasons begin that may be resumed.
unwell: for each node, what its health check found.
It does not fail by itself: `faults` names each node that stays drained, so that its log can be fetched first.
"""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor

from ansible.module_utils._slurmwright import proof, registration, slurm
from ansible.module_utils._slurmwright.logs import last_words
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import run
from ansible.module_utils.basic import AnsibleModule


def _try_out(nodes: dict[str, NodeState], test_jobs: bool, notes: list[str]) -> dict[str, str]:
    """Resumes the nodes and returns their faults. A reservation keeps users out until the test jobs end."""
    idle = {name: node for name, node in nodes.items() if test_jobs and node.partitions and not node.is_busy}
    name = f"slurmwright-{time.time():.0f}"
    terms = [
        "StartTime=now",
        "Duration=30",
        "Users=slurm",
        "Flags=IGNORE_JOBS,OVERLAP",
        f"Nodes={','.join(idle)}",
    ]
    if idle and not (made := run("scontrol", "create", "reservation", f"ReservationName={name}", *terms)).ok:
        notes.append(f"No test job was run, since Slurm would not reserve the nodes: {made.complaint}")
        idle = {}

    def try_one(node: str) -> proof.Outcome:
        return proof.run_job(
            "GPU job" if idle[node].has_gpus else "job", node, idle[node], f"--reservation={name}"
        )

    try:
        if complaints := slurm.resume(nodes):
            return dict.fromkeys(nodes, f"Slurm would not resume it: {' '.join(complaints)}")
        with ThreadPoolExecutor(32) as pool:
            outcomes = dict(zip(idle, pool.map(try_one, idle)))
        notes += [outcome.message for outcome in outcomes.values() if not outcome.has_failed][:10]
        faults = {node: outcome.message for node, outcome in outcomes.items() if outcome.has_failed}
        slurm.drain({node: nodes[node].reason for node in faults})
        return faults
    finally:
        # Slurm refuses while a test job is still completing.
        deadline = time.monotonic() + 60
        while (
            idle
            and not run("scontrol", "delete", f"ReservationName={name}").ok
            and time.monotonic() < deadline
        ):
            time.sleep(0.5)


def main() -> None:
    names = {"type": "list", "elements": "str", "required": True}
    module = AnsibleModule(
        argument_spec={
            "nodes": names,
            "lifts": names,
            "unwell": {"type": "dict", "required": True},
            "timeout": {"type": "int", "required": True},
            "test_jobs": {"type": "bool", "required": True},
            "log_file": {"type": "str"},
        }
    )
    options = module.params
    faults = {name: f"its health check fails: {found}" for name, found in options["unwell"].items() if found}
    candidates = [name for name in options["nodes"] if name not in faults]
    nodes, silent = registration.wait_for(candidates, options["timeout"], knock=candidates)
    faults |= silent
    fit = {name: node for name, node in nodes.items() if name not in faults and node.is_out_of_service}
    ours = {name: node for name, node in fit.items() if node.reason.startswith(tuple(options["lifts"]))}
    notes = [f"Left drained, as it was: {name}, {node}" for name, node in fit.items() if name not in ours]
    faults |= _try_out(ours, options["test_jobs"], notes) if ours else {}
    if resumed := [name for name in ours if name not in faults]:
        notes.append(f"Checked and in service: {','.join(resumed)}")
    module.exit_json(
        changed=bool(resumed),
        faults={name: f"{fault}. It stays drained." for name, fault in faults.items()},
        notes=notes,
        out_of_service=slurm.out_of_service(),
        controller_log=last_words("slurmctld", options["log_file"]) if faults else [],
    )


if __name__ == "__main__":
    main()

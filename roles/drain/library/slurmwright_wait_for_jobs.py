#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_wait_for_jobs
short_description: Wait for the jobs on drained nodes to end
description: Returns after half a minute at most, so that the task can show progress. C(is_over) says whether
  to call it again.
options:
  nodes:
    description: The drained nodes.
    type: list
    elements: str
    required: true
  deadline:
    description: By the controller's clock. After it, the task fails.
    type: int
    required: true
  kill:
    description: After the deadline, cancel the jobs instead.
    type: bool
    required: true
  is_for_good:
    description: With O(kill), also cancel the waiting jobs that name one of the nodes.
    type: bool
    default: false
"""

import time
from typing import TypedDict

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.system import says_yes
from ansible.module_utils.basic import AnsibleModule

_ROUND_SECONDS = 30
# KillWait is 30 s by default. A job that outlasts this has a dead node, or is stuck in the kernel.
_KILL_SECONDS = 60


class Options(TypedDict):
    nodes: list[str]
    deadline: int
    kill: bool
    is_for_good: bool


def _jobs_on(nodes: list[str]) -> list[str] | None:
    try:
        return list(slurm.queue("%i (%u, %L left)", f"--nodelist={','.join(nodes)}").splitlines())
    except slurm.NoAnswer:
        return None


def _wait(nodes: list[str], seconds: float) -> list[str] | None:
    until = time.monotonic() + seconds
    while (jobs := _jobs_on(nodes)) != [] and time.monotonic() < until:
        time.sleep(1)
    return jobs


def _kill(nodes: list[str], jobs: list[str]) -> list[str] | None:
    # One may have ended since. What is left afterwards is named.
    says_yes("scancel", *(job.split()[0] for job in jobs))
    dead = {name for name, node in slurm.node_states().items() if "NOT_RESPONDING" in node.flags}
    _wait([name for name in nodes if name not in dead] or nodes, _KILL_SECONDS)
    # Only this lets go of a job whose node cannot confirm its end.
    for name, node in slurm.node_states().items():
        if name in nodes and node.is_busy:
            slurm.update_nodes([name], "State=DOWN", f"Reason={node.reason}")
    return _wait(nodes, _ROUND_SECONDS)


def _cancel_waiting(nodes: list[str]) -> list[str]:
    rows = [row.split() for row in slurm.queue("%i %n", "--states=PENDING").splitlines()]
    lists = {row[1] for row in rows if len(row) > 1}
    hit = {text for text in lists if set(nodes) & set(slurm.hostnames(text))}
    jobs = [row[0] for row in rows if row[-1] in hit]
    if jobs:
        slurm.ask("scancel", *(job.split("%")[0] + "]" * ("%" in job) for job in jobs))
    return jobs


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "nodes": {"type": "list", "elements": "str", "required": True},
            "deadline": {"type": "int", "required": True},
            "kill": {"type": "bool", "required": True},
            "is_for_good": {"type": "bool", "default": False},
        }
    )
    nodes, deadline, kill = module.params["nodes"], module.params["deadline"], module.params["kill"]
    jobs = _wait(nodes, min(deadline - time.time(), _ROUND_SECONDS))
    if jobs != [] and time.time() < deadline:
        module.exit_json(changed=False, is_over=False, jobs=jobs)
    ended = []
    if jobs and kill:
        try:
            ended, jobs = jobs, _kill(nodes, jobs)
        except slurm.NoAnswer:
            jobs = None
    if jobs != []:
        left = f"these jobs still run there: {', '.join(jobs[:20])}" if jobs else "slurmctld does not answer"
        module.fail_json(
            msg=f"{','.join(nodes)}: the time to drain is up, and {left}. The nodes stay drained.\n"
            "  Fix: Run this again later, raise slurm_drain_timeout, "
            "or end the jobs with -e slurm_kill_jobs=true.",
            is_over=True,
        )
    if kill and module.params["is_for_good"]:
        try:
            ended += _cancel_waiting(nodes)
        except slurm.NoAnswer as error:
            module.fail_json(
                msg=f"The jobs that wait for {','.join(nodes)} were not all cancelled: {error}\n"
                "  Fix: Run this again, or cancel them with scancel."
            )
    if ended:
        module.warn(f"Cancelled, as slurm_kill_jobs asks: {', '.join(ended)}")
    module.exit_json(changed=bool(ended), is_over=True)


if __name__ == "__main__":
    main()

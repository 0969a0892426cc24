"""Runs a short test job on one node, as the user slurm."""

from __future__ import annotations

from typing import NamedTuple

from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import run

JOBS = {
    "job": ["printenv", "SLURMD_NODENAME"],
    "GPU job": ["--gres=gpu:1", "printenv", "SLURM_STEP_GPUS"],
}


class Outcome(NamedTuple):
    has_run: bool
    has_failed: bool
    message: str


def run_job(title: str, name: str, node: NodeState, *options: str) -> Outcome:
    as_slurm = ["setpriv", "--reuid=slurm", "--regid=slurm", "--clear-groups"]
    place = [f"--nodelist={name}", f"--partition={','.join(node.partitions)}", *options]
    usual = ["--immediate=10", "--time=1", "--job-name=slurmwright-proof", "--chdir=/"]
    answer = run(*as_slurm, "srun", *usual, *place, *JOBS[title], timeout=90)
    if answer.ok:
        return Outcome(True, False, f"A test {title} ran on {name}.")
    if "Unable to allocate resources" in answer.err:
        # Users' jobs or the site's own limits kept it out, which is no fault.
        return Outcome(False, False, f"The test {title} was not let in on {name}. {answer.complaint}")
    return Outcome(False, True, f"a test {title} failed: {answer.complaint}")

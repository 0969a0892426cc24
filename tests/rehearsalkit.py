"""Rehearses edits of slurm.conf on the pretend Slurm."""

from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.rehearsal import run_rehearsal

from slurmkit import plan_for

HARMLESS = "KillWait=5"
SHORTER = ("MaxTime=14400", "MaxTime=60")
NO_FEATURE = (" Features=fast", "")
NO_N1, NO_SMALL = ("NodeName=n1", "Gone=n1"), ("PartitionName=small", "Gone=small")
LONG = {"TimeLimit": "2-00:00:00"}


def rehearse(*edits, proven=(), must_start=False, **parts):
    plan, live = plan_for(*edits, **parts), jobs.read_if_known()
    if must_start:
        return run_rehearsal.rehearse(plan, live, set(proven), must_start=True)
    return run_rehearsal.rehearse(plan, live, set(proven))


def harms(*edits, **options):
    return [harm.removeprefix("the change would ") for harm in rehearse(*edits, **options).harms]


def stranded(*numbers, why=None):
    named = ", ".join(f"{number} (ada, pending)" for number in numbers)
    return [f"keep {named} waiting for ever" + (f" (Slurm says: {why})" if why else "")]

"""Whether nodes with a GPU fault are repaired without an admin."""

from slurmwright._base import values
from slurmwright._base.inventory import Variables


def repairs_at_a_time(variables: Variables) -> int:
    """0 if it is off."""
    count = variables.of_cluster(
        "slurm_auto_repair_batch", lambda value: values.whole_number(value, low=1), 2
    )
    return count if variables.of_cluster("slurm_auto_repair", values.truth, False) else 0

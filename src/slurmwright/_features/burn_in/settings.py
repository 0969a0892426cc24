"""How long a burn-in runs, and with which NCCL."""

from dataclasses import dataclass

from slurmwright._base import values
from slurmwright._base.inventory import Variables

_MOST_SECONDS = 24 * 3600


@dataclass(frozen=True)
class BurnIn:
    seconds: int
    nccl: str | None


def read_burn_in(variables: Variables) -> BurnIn:
    return BurnIn(
        seconds=variables.of_cluster(
            "slurm_burn_in_seconds", lambda value: values.whole_number(value, 1, _MOST_SECONDS), 600
        ),
        nccl=variables.of_cluster("slurm_burn_in_nccl", values.path, None),
    )

"""How upgrade.yml takes the nodes."""

from dataclasses import dataclass

from slurmwright._base import values
from slurmwright._base.inventory import Variables


@dataclass(frozen=True)
class Upgrades:
    # None for a tenth of the nodes.
    batch: int | None
    in_place: bool


def read_upgrades(variables: Variables) -> Upgrades:
    return Upgrades(
        batch=variables.of_cluster(
            "slurm_upgrade_batch", lambda value: values.whole_number(value, low=1), None
        ),
        in_place=variables.of_cluster("slurm_upgrade_in_place", values.truth, False),
    )

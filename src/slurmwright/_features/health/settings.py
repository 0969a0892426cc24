"""What the admin adds to a node's health check."""

from dataclasses import dataclass
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import Variables, words


@dataclass(frozen=True)
class HealthLimits:
    mounts: list[str]
    disk_percent: int


def read_health_limits(host: str, variables: Variables) -> HealthLimits:
    return HealthLimits(
        mounts=variables.of_host(host, "slurm_health_mounts", _paths, []),
        disk_percent=variables.of_host(host, "slurm_health_disk_percent", _percent, 99),
    )


def _paths(value: Any) -> list[str]:
    return [values.path(word) for word in words(value)]


def _percent(value: Any) -> int:
    return values.whole_number(str(value).strip().removesuffix("%"), low=1, high=100)

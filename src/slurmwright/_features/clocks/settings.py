"""Whether the hosts' time is ours to keep, and from which servers."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import Variables, words_like


@dataclass(frozen=True)
class Clocks:
    is_managed: bool
    servers: list[str]


@lru_cache(maxsize=1)
def read_clocks(variables: Variables) -> Clocks:
    clocks = Clocks(
        variables.of_cluster("slurm_manage_time", values.truth, True),
        variables.of_cluster("slurm_time_servers", _time_servers, []),
    )
    if clocks.servers and not clocks.is_managed:
        variables.report.refuse("slurm_time_servers", "slurm_manage_time is off", "Remove one of the two.")
    return clocks


def _time_servers(value: Any) -> list[str]:
    return words_like(
        value, r"[A-Za-z0-9][A-Za-z0-9_.:-]*", "a host name or an address", "List the servers' names."
    )

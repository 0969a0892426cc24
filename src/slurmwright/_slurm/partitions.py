"""Partitions, with their groups and hostlists resolved to nodes."""

import re
from dataclasses import dataclass
from typing import Any

from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.inventory import COMPUTE
from slurmwright._base.node_selection import known_nodes
from slurmwright._slurm.keys import KeyReader, Settings, without_empty

_DEFAULT_PARTITIONS = {"main": {"MaxTime": "INFINITE", "State": "UP"}}


@dataclass(frozen=True)
class Partition:
    name: str
    nodes: frozenset[str]
    settings: Settings

    @property
    def is_default(self) -> bool:
        return self.settings.get("Default") == "YES"


def read_partitions(
    given: dict[Any, Any], groups: dict[str, list[str]], reader: KeyReader
) -> list[Partition]:
    report = reader.report
    compute = frozenset(groups.get(COMPUTE, ()))
    partitions = []
    for name, keys in (given or _DEFAULT_PARTITIONS).items():
        setting = f"slurm_partitions.{name}"
        _check_name(name, report)
        settings = reader.read("partition", keys, setting)
        nodes = _members(settings.pop("Nodes", "ALL"), groups, compute, f"{setting}.Nodes", report)
        partitions.append(Partition(str(name), nodes, without_empty(settings)))
    _choose_default(partitions, report)
    names = [partition.name for partition in partitions]
    for partition in partitions:
        if (alternate := partition.settings.get("Alternate", partition.name)) not in names:
            fix = f"{did_you_mean(alternate, names)}Name one of the partitions."
            report.refuse(f"slurm_partitions.{partition.name}.Alternate", f"{alternate} is no partition", fix)
    if idle := compute.difference(*(partition.nodes for partition in partitions)):
        report.warn("slurm_partitions", "these nodes are in no partition, so they will run no job.", idle)
    return partitions


def _check_name(name: Any, report: Report) -> None:
    if isinstance(name, bool):
        report.refuse(
            "slurm_partitions", f"YAML read a partition's name as {name}", "Put the name in quotes."
        )
    elif str(name).upper() == "DEFAULT":
        cause = f"Slurm reads a partition named {name} as defaults for the others"
        report.refuse("slurm_partitions", cause, "Rename it, and give it Default: true.")
    elif not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*", str(name)):
        report.refuse(
            "slurm_partitions", f"{name!r} is not a partition name", "Use letters, digits and ._+-."
        )


def _members(
    text: str, groups: dict[str, list[str]], compute: frozenset[str], setting: str, report: Report
) -> frozenset[str]:
    with report.refusing(setting):
        if nodes := known_nodes(text, groups, compute):
            return nodes
        report.warn(setting, "the partition has no nodes.")
    return frozenset()


def _choose_default(partitions: list[Partition], report: Report) -> None:
    chosen = [partition.name for partition in partitions if partition.is_default]
    undecided = [partition for partition in partitions if "Default" not in partition.settings]
    if len(chosen) > 1:
        report.refuse("slurm_partitions", f"{' and '.join(chosen)} are each the Default", "Keep it on one.")
    elif not chosen and undecided:
        # Without a default partition, a plain srun or sbatch fails.
        undecided[0].settings["Default"] = "YES"
        if len(partitions) > 1:
            report.warn("slurm_partitions", f"none has Default: true, so {undecided[0].name} is the default.")

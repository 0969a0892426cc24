"""Reservations, with their groups and hostlists resolved to nodes."""

import math
import re
from dataclasses import dataclass
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.fields import Fields, named_entries, read_fields
from slurmwright._base.inventory import COMPUTE, Variables, mapping, words, words_like
from slurmwright._base.node_selection import known_nodes
from slurmwright._base.values import BadValue
from slurmwright._features.accounting.associations import login_names
from slurmwright._features.accounting.limits import entity_name, tres
from slurmwright._slurm.keys import Settings

# Slurm's UNLIMITED ends after 365 days.
_FOR_GOOD = "7300-00:00:00"
REPEATS = frozenset(["HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"])
_FLAGS = (
    *sorted(REPEATS),
    *("ANY_NODES", "FLEX", "IGNORE_JOBS", "MAGNETIC", "MAINT", "NO_HOLD_JOBS_AFTER_END", "OVERLAP"),
    *("PART_NODES", "REPLACE", "REPLACE_DOWN", "STATIC_ALLOC", "USER_DELETE"),
)


@dataclass(frozen=True)
class Reservation:
    # None where Slurm picks the nodes.
    nodes: frozenset[str] | None
    settings: Settings


@dataclass(frozen=True)
class Reservations:
    declared: dict[str, Reservation]
    prune: bool


def _name(value: Any) -> str:
    pattern = r"(?!slurmwright-)[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}"
    fix = "Use up to 64 letters, digits and ._+-, and do not start with slurmwright-."
    return values.like(values.one_line(value), pattern, "a name for a reservation", fix)


def _duration(value: Any) -> str:
    length = values.seconds(values.CONVERTERS["time"](value))
    if not length:
        raise BadValue("it is zero", "Write a length, or leave it out for a reservation that stays.")
    return _FOR_GOOD if math.isinf(length) else str(math.ceil(length / 60))


def _flags(value: Any) -> str:
    flags = {word.upper() for word in words(value)}
    for flag in sorted(flags.difference(_FLAGS)):
        fix = f"{did_you_mean(flag, _FLAGS)}The flags are {', '.join(_FLAGS)}."
        raise BadValue(f"{flag} is not a flag that a declared reservation can have", fix)
    return ",".join(sorted(flags))


def _plain_words(value: Any) -> str:
    return ",".join(words_like(value, r"[\w.:@&|+/=-]+", "a plain word", "Use letters, digits and ._-."))


def _tres(value: Any) -> str:
    amounts = tres(value)
    for kind, amount in amounts.items():
        if not (re.fullmatch(r"cpu|node|(gres|license)/.+", kind) and int(amount or 0)):
            fix = (
                "Write it like {gpu: 1, cpu: 4}. Slurm reserves cpu, node, gres and licenses, but no memory."
            )
            raise BadValue(f"{kind}={amount or 'unlimited'} cannot be reserved", fix)
    return ",".join(f"{kind}={amount}" for kind, amount in sorted(amounts.items()))


_FIELDS: Fields = {
    "Nodes": values.text,
    "NodeCnt": lambda value: str(values.whole_number(value, low=1)),
    "CoreCnt": lambda value: str(values.whole_number(value, low=1)),
    "TRES": _tres,
    "PartitionName": values.one_line,
    "Users": lambda value: ",".join(login_names(value)),
    "Groups": lambda value: ",".join(login_names(value)),
    "Accounts": lambda value: ",".join(map(entity_name, words(value))),
    "StartTime": lambda value: "" if str(value).strip().lower() == "now" else values.moment(value),
    "EndTime": values.moment,
    "Duration": _duration,
    "Flags": _flags,
    "Features": _plain_words,
    "Licenses": _plain_words,
}
_ALIASES = {"Partition": "PartitionName", "User": "Users", "Account": "Accounts", "NodeCount": "NodeCnt"}


def read_reservations(
    variables: Variables, groups: dict[str, list[str]], partitions: list[str], report: Report
) -> Reservations:
    declared = read_declared(
        variables.of_cluster("slurm_reservations", mapping, {}), groups, partitions, report
    )
    return Reservations(declared, variables.of_cluster("slurm_prune_reservations", values.truth, False))


def read_declared(
    given: dict[Any, Any], groups: dict[str, list[str]], partitions: list[str], report: Report
) -> dict[str, Reservation]:
    declared = {}
    for name, entry in named_entries("slurm_reservations", given, _name, report):
        setting, faults = f"slurm_reservations.{name}", report.fault_count
        fields = read_fields(setting, entry, _FIELDS, report, _ALIASES)
        if report.fault_count > faults:
            # What is missing from it would only follow from those faults.
            continue
        with report.refusing(setting):
            declared[name] = _reservation({k: v for k, v in fields.items() if v}, groups, partitions)
    return declared


def _reservation(settings: Settings, groups: dict[str, list[str]], partitions: list[str]) -> Reservation:
    flags = set(filter(None, settings.get("Flags", "").split(",")))
    if not settings.keys() & {"Users", "Groups", "Accounts"}:
        raise BadValue("nobody may use it", "Give it Users, Groups or Accounts.")
    if not settings.keys() & {"Nodes", "NodeCnt", "CoreCnt", "TRES", "Licenses"}:
        raise BadValue("it reserves nothing", "Give it Nodes, NodeCnt or TRES.")
    for pair in (("Users", "Groups"), ("EndTime", "Duration"), ("Nodes", "NodeCnt"), ("CoreCnt", "TRES")):
        if settings.keys() >= set(pair):
            raise BadValue(f"{' and '.join(pair)} exclude each other", "Remove one of them.")
    if settings.get("EndTime", "9") <= settings.get("StartTime", ""):
        raise BadValue("it ends before it starts", "Correct StartTime or EndTime.")
    if flags.intersection(REPEATS) and not (
        "StartTime" in settings and settings.keys() & {"EndTime", "Duration"}
    ):
        raise BadValue("it repeats, but has no start or no length", "Give it StartTime and Duration.")
    if (partition := settings.get("PartitionName")) and partition not in partitions:
        raise BadValue(f"{partition} is no partition", f"{did_you_mean(partition, partitions)}Name one.")
    if "EndTime" not in settings:
        settings.setdefault("Duration", _FOR_GOOD)
    if "Nodes" not in settings:
        return Reservation(None, settings)
    nodes = known_nodes(settings.pop("Nodes"), groups, frozenset(groups.get(COMPUTE, ())))
    # Jobs that already run there finish undisturbed. Without the flag, Slurm refuses busy nodes.
    return Reservation(nodes, settings | {"Flags": ",".join(sorted(flags | {"IGNORE_JOBS"}))})

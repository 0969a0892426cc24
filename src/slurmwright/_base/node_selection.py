"""Turns groups, hostlists and ALL into the nodes that they name."""

from slurmwright._base import hostlist
from slurmwright._base.faults import did_you_mean, name_hosts
from slurmwright._base.inventory import COMPUTE
from slurmwright._base.values import BadValue


def select(
    text: str, groups: dict[str, list[str]], compute: frozenset[str]
) -> tuple[frozenset[str], list[str]]:
    """The nodes, and the names that are neither nodes nor their groups."""
    try:
        names = dict.fromkeys(hostlist.expand(text))
    except hostlist.HostlistError as error:
        fix = "Write group names, ALL, or a hostlist such as gpu[01-04,07]."
        raise BadValue(f"{text[:200]!r} is not a usable hostlist: {error}", fix) from None
    nodes: set[str] = set()
    unknown = []
    for name in names:
        if name in compute:
            nodes.add(name)
        elif name.upper() == "ALL":
            nodes |= compute
        elif name in groups and not (groups[name] and compute.isdisjoint(groups[name])):
            nodes |= compute.intersection(groups[name])
        else:
            unknown.append(name)
    return frozenset(nodes), unknown


def known_nodes(text: str, groups: dict[str, list[str]], compute: frozenset[str]) -> frozenset[str]:
    nodes, unknown = select(text, groups, compute)
    if unknown:
        raise BadValue(
            f"{name_hosts(unknown)} is neither a host of {COMPUTE} nor a group that holds one",
            f"{did_you_mean(unknown[0], groups)}Correct the name, or add the host to {COMPUTE}.",
        )
    return nodes

"""`slurmwright topology`: drafts slurm_topology from what ibnetdiscover prints."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from slurmwright._base import hostlist
from slurmwright._base.faults import Refusal, name_hosts
from slurmwright._base.hostlist import natural_order
from slurmwright._features.topology.settings import SETTING

# Each line of a switch's record, and each line of one of its ports, ends in the description of the other end.
_SWITCH = re.compile(r'Switch\s+\d+\s+"(S-\w+)"\s*#\s*"(.*)"')
_PORT = re.compile(r'\[\d+\]\S*\s+"([SH]-\w+)"\S*[^#]*#\s*"(.*)"')
_HOST_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
# What an adapter says until its host has named it, and the adapters inside switches.
_NAMELESS = re.compile(r"Mellanox|ConnectX|Aggregation Node")


@dataclass
class _Switch:
    description: str
    hosts: set[str] = field(default_factory=set)
    neighbours: set[str] = field(default_factory=set)


class Draft(NamedTuple):
    text: str
    notes: list[str]


def draft_topology(listing: str, nodes: list[str] | None) -> Draft:
    """`nodes` are the inventory's. Without them, every host that the fabric shows is taken for one."""
    switches, nameless = _read(listing)
    seen = {host for switch in switches.values() for host in switch.hosts}
    by_short_name = {_short(node): node for node in nodes or ()}
    known = {host: by_short_name.get(_short(host)) if nodes is not None else host for host in seen}
    below = {
        guid: frozenset(found)
        for guid, switch in switches.items()
        if (found := {node for host in switch.hosts if (node := known[host])})
    }
    if not below:
        raise Refusal(
            f"No switch in it leads to a compute node. Its hosts are: {name_hosts(seen) or 'none'}."
        )
    names = _names(switches)
    entries = {names[guid]: {"Nodes": hostlist.fold(below[guid])} for guid in _by_name(below, names)}
    for guid, children in _upper_switches(switches, below, names).items():
        entries[names[guid]] = {"Switches": hostlist.fold(names[child] for child in children)}
    notes = {
        "Left out, as no compute nodes": {host for host in seen if not known[host]},
        "Not on the fabric now, so add them by hand": set(nodes or ()).difference(known.values()),
    }
    return Draft(
        yaml.safe_dump({SETTING: entries}, default_flow_style=None, sort_keys=False, width=10**6),
        [f"{what}: {name_hosts(hosts)}" for what, hosts in notes.items() if hosts]
        + [f"Left out, as they have no host's name: {nameless} adapters"] * bool(nameless),
    )


def _short(name: str) -> str:
    return name.partition(".")[0].lower()


def _by_name(guids: dict[str, frozenset[str]] | set[str], names: dict[str, str]) -> list[str]:
    return sorted(guids, key=lambda guid: natural_order(names[guid]))


def _read(listing: str) -> tuple[dict[str, _Switch], int]:
    """The switches by their ids, and the number of adapters that name no host."""
    switches: dict[str, _Switch] = {}
    current, nameless = None, 0
    for line in map(str.strip, listing.splitlines()):
        if start := _SWITCH.match(line):
            current = switches[start[1]] = _Switch(start[2])
        elif re.match(r"(Ca|Rt)\s", line):
            current = None
        elif current and (port := _PORT.match(line)):
            host = port[2].strip().partition(" ")[0]
            if port[1].startswith("S-"):
                current.neighbours.add(port[1])
            elif re.fullmatch(_HOST_NAME, host) and not _NAMELESS.search(port[2]):
                current.hosts.add(host)
            else:
                nameless += 1
    if not switches:
        raise Refusal(
            "It holds no switch. Give the output of a plain `ibnetdiscover`, run as root on a node."
        )
    if any(not switch.neighbours <= switches.keys() for switch in switches.values()):
        raise Refusal(
            "It is cut off: a port leads to a switch that it does not list. Run ibnetdiscover again."
        )
    return switches, nameless


def _names(switches: dict[str, _Switch]) -> dict[str, str]:
    """A managed switch describes itself like MF0;leaf1:MQM8700/U1. An unmanaged one has only its model."""
    given = {guid: re.sub(r"^MF\d+;([^:]*):.*", r"\1", each.description) for guid, each in switches.items()}
    uses = Counter(given.values())
    return {
        guid: name if re.fullmatch(_HOST_NAME, name) and len(name) < 64 and uses[name] == 1 else guid.lower()
        for guid, name in given.items()
    }


def _upper_switches(
    switches: dict[str, _Switch], below: dict[str, frozenset[str]], names: dict[str, str]
) -> dict[str, set[str]]:
    """The switches under each, level by level from the leaves up. This adds them to `below` and `names`."""
    upper: dict[str, set[str]] = {}
    level = set(below)
    while level:
        above = {guid for lower in level for guid in switches[lower].neighbours}.difference(below)
        for guid in _by_name(above, names):
            children = switches[guid].neighbours & level
            below[guid] = frozenset().union(*(below[child] for child in children))
            upper[guid] = children
        level = above
    # Such as the leaf of the file servers, which lies beyond the spine as the nodes see it.
    for guid in reversed(list(upper)):
        has_parent = any(guid in children for children in upper.values())
        if not has_parent and any(below[guid] == below[child] for child in upper[guid]):
            del upper[guid], below[guid]
    # ibnetdiscover shows one connected fabric, whose highest switches may be cabled to each other.
    if frozenset().union(*below.values()) not in below.values():
        tops = set(below).difference(*upper.values())
        names["top"], upper["top"] = "top" + "0" * ("top" in names.values()), tops
    return upper

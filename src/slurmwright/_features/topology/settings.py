"""slurm_topology: the network's switches, which become topology.conf."""

import graphlib
from dataclasses import dataclass, replace
from typing import Any

from slurmwright._base import hostlist, node_selection, values
from slurmwright._base.faults import Report, did_you_mean, name_hosts
from slurmwright._base.fields import Fields, named_entries, read_fields
from slurmwright._base.inventory import COMPUTE, Variables, mapping, structure
from slurmwright._base.templating import MARKER
from slurmwright._base.values import BadValue

SETTING = "slurm_topology"
PATH = "/etc/slurm/topology.conf"


@dataclass(frozen=True)
class Switch:
    nodes: frozenset[str]
    switches: list[str]
    link_speed: int | None


Topology = dict[str, Switch]


def _name(value: Any) -> str:
    fix = "Use letters, digits and ._-."
    return values.like(values.one_line(value), r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", "a switch's name", fix)


def _switches(value: Any) -> list[str]:
    try:
        return list(dict.fromkeys(hostlist.expand(values.text(structure(value)))))
    except hostlist.HostlistError as error:
        raise BadValue(
            f"it is not a list of switches: {error}", 'Write [leaf1, leaf2] or "leaf[1-2]".'
        ) from None


def read_topology(variables: Variables, groups: dict[str, list[str]], report: Report) -> Topology:
    compute, faults = frozenset(groups.get(COMPUTE, ())), report.fault_count
    fields: Fields = {
        "Nodes": lambda value: node_selection.known_nodes(values.text(structure(value)), groups, compute),
        "Switches": _switches,
        "LinkSpeed": values.whole_number,
    }
    topology = {}
    for name, entry in named_entries(SETTING, variables.of_cluster(SETTING, mapping, {}), _name, report):
        before = report.fault_count
        given = read_fields(f"{SETTING}.{name}", entry, fields, report)
        if report.fault_count == before and bool(given.get("Nodes")) == bool(given.get("Switches")):
            cause = "a switch has either Nodes or Switches, and at least one of those"
            report.refuse(f"{SETTING}.{name}", cause, "Give it one of the two, or take it out.")
        topology[name] = Switch(
            given.get("Nodes", frozenset()), given.get("Switches", []), given.get("LinkSpeed")
        )
    if topology and report.fault_count == faults:
        _check(topology, compute, report)
    return topology if report.fault_count == faults else {}


def _check(topology: Topology, compute: frozenset[str], report: Report) -> None:
    for name, switch in topology.items():
        for child in (child for child in switch.switches if child not in topology):
            fix = f"{did_you_mean(child, topology)}Correct the name, or add that switch."
            report.refuse(f"{SETTING}.{name}", f"there is no switch {child}", fix)
    if lacking := compute.difference(*(switch.nodes for switch in topology.values())):
        cause = "it is on no switch, so Slurm would start no job there"
        report.refuse(SETTING, cause, "Add it to a switch's Nodes.", lacking)
    try:
        nodes_below(topology)
    except graphlib.CycleError as cycle:
        cause = f"the switches form a circle: {name_hosts(cycle.args[1])}"
        report.refuse(SETTING, cause, "List each switch only under those above it.")


def nodes_below(topology: Topology) -> dict[str, frozenset[str]]:
    """For each switch, the lower ones first."""
    children = {name: [c for c in switch.switches if c in topology] for name, switch in topology.items()}
    below: dict[str, frozenset[str]] = {}
    for name in graphlib.TopologicalSorter(children).static_order():
        below[name] = topology[name].nodes.union(*(below[child] for child in children[name]))
    return below


def without_nodes(topology: Topology, removed: frozenset[str]) -> Topology:
    """Slurm takes no switch that has nothing below it."""
    kept = {name for name, nodes in nodes_below(topology).items() if nodes - removed}
    return {
        name: replace(s, nodes=s.nodes - removed, switches=[child for child in s.switches if child in kept])
        for name, s in topology.items()
        if name in kept
    }


def render(topology: Topology) -> str:
    """Empty if there is no topology."""
    lines = []
    for name, switch in topology.items():
        members = (
            f"Nodes={hostlist.fold(switch.nodes)}"
            if switch.nodes
            else f"Switches={','.join(switch.switches)}"
        )
        speed = f" LinkSpeed={switch.link_speed}" if switch.link_speed else ""
        lines.append(f"SwitchName={name} {members}{speed}\n")
    return f"{MARKER} Change {SETTING} and run site.yml.\n\n{''.join(lines)}" if lines else ""

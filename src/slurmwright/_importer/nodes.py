"""The nodes of slurm.conf, each with the values that Slurm gives it."""

from dataclasses import dataclass, field

from slurmwright._base import hostlist, slurm_keys
from slurmwright._base.grouping import grouped
from slurmwright._cluster.members import LOCALHOST, is_host_name
from slurmwright._importer.conversion import convert, settle
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Source, Statement
from slurmwright._slurm import hardware, keys
from slurmwright._slurm.keys import Settings, number
from slurmwright._slurm.nodes import ADDRESS_KEYS

# Each takes a list, with one value for each of the line's nodes.
PER_NODE = (*ADDRESS_KEYS, "Port")


@dataclass
class Node:
    settings: Settings
    gpus: list[Settings] = field(default_factory=list)
    other_gres: list[Settings] = field(default_factory=list)


def read_nodes(statements: list[Statement], source: Source, is_ours: bool, notes: Notes) -> dict[str, Node]:
    """In a file that we wrote, a missing part of the CPU layout was left to detection, and not to Slurm."""
    nodes: dict[str, Node] = {}
    spellings: dict[str, str] = {}
    defaults: Settings = {}
    for statement in (each for each in statements if each.key.lower() == "nodename"):
        lists = {
            slurm_keys.spelling("node", k): v
            for k, v in statement.pairs
            if slurm_keys.spelling("node", k) in PER_NODE
        }
        plain = [pair for pair in statement.pairs if slurm_keys.spelling("node", pair[0]) not in PER_NODE]
        own = convert("node", plain, statement, notes) | lists
        if statement.value.upper() == "DEFAULT":
            if misplaced := [key for key in ADDRESS_KEYS if key in own]:
                raise statement.fault(
                    f"Slurm takes no {misplaced[0]} in a DEFAULT", "Give each node its own."
                )
            defaults |= own
            continue
        names = source.expand(statement.value, statement)
        shared = _settle(defaults | own, names, is_ours, notes)
        listed = {
            key: _one_each(key, shared.pop(key), names, statement, source)
            for key in PER_NODE
            if key in shared
        }
        for index, name in enumerate(names):
            if name.lower() in spellings:
                raise statement.fault(f"the node {spellings[name.lower()]} is there twice", "Keep one.")
            if not is_host_name(name) and name != LOCALHOST:
                raise statement.fault(f"{name} cannot name a host of an inventory", "Write its hostname.")
            spellings[name.lower()] = name
            nodes[name] = Node(shared | {key: values[index] for key, values in listed.items()})
        if LOCALHOST in nodes and len(nodes) > 1:
            raise statement.fault("localhost is one of several nodes", "Write its hostname.")
        if len(nodes) > hostlist.MAX_NODES:
            raise statement.fault(f"there are more than {hostlist.MAX_NODES:,} nodes", "Take some out.")
    _mark_down(nodes, statements, source, notes)
    _drop_shared_addresses(nodes, notes)
    return dict(sorted(nodes.items(), key=lambda item: hostlist.natural_order(item[0])))


def _one_each(key: str, text: str, names: list[str], statement: Statement, source: Source) -> list[str]:
    values = source.expand(f"[{text}]" if key == "Port" and "[" not in text else text, statement)
    if key == "Port" and len(values) == 1:
        return values * len(names)
    if len(values) < len(names):
        raise statement.fault(f"{key} has {len(values)} values for {len(names)} nodes", "Give each one.")
    return values


def _settle(given: Settings, names: list[str], is_ours: bool, notes: Notes) -> Settings:
    settings = settle(given, f"{hostlist.fold(names)}: ", notes)
    typed = {key: settings.pop(key) for key in hardware.LAYOUT_KEYS if key in settings}
    layout = {key: str(count) for key, count in hardware.layout_in_slurm(typed).items()}
    if not typed:
        notes.add(Kind.UNTIDY, "no CPUs are given, so Slurm uses one. site.yml will detect them", names)
    elif typed.get("CPUs", layout["CPUs"]) != layout["CPUs"]:
        notes.add(Kind.UNTIDY, f"CPUs={typed['CPUs']} fits no layout, so Slurm takes {layout['CPUs']}", names)
    elif int(layout["CPUs"]) < int(hardware.layout_in_slurm(layout | {"CPUs": ""})["CPUs"]):
        notes.add(Kind.UNTIDY, "CPUs counts cores or sockets, and not threads", names)
    if not number(settings, "RealMemory"):
        settings.pop("RealMemory", None)
        notes.add(
            Kind.UNTIDY, "there is no RealMemory, so Slurm assumes 1 MB. site.yml will detect it", names
        )
    if settings.get("State", "").upper() in ("CLOUD", "FUTURE"):
        notes.add(
            Kind.LEFT, f"State={settings['State']}: site.yml will try to reach it like any other", names
        )
    return (typed if is_ours or not typed else layout) | settings


def _mark_down(nodes: dict[str, Node], statements: list[Statement], source: Source, notes: Notes) -> None:
    for statement in (each for each in statements if each.key.lower() == "downnodes"):
        state = {"State": "DOWN", "Reason": "Set in slurm.conf"} | convert(
            "node", statement.pairs, statement, notes
        )
        names = source.expand(statement.value, statement)
        for name in names:
            if name in nodes:
                nodes[name].settings |= keys.without_empty(state)
                notes.add(Kind.TRANSLATED, "DownNodes to State and Reason in slurm_node", [name])
            else:
                notes.add(Kind.DROPPED, "DownNodes names it, but it is no node", [name])


def _drop_shared_addresses(nodes: dict[str, Node], notes: Notes) -> None:
    for key in ("NodeAddr", "NodeHostname"):
        users = grouped((node.settings.get(key), name) for name, node in nodes.items())
        for address, names in users.items():
            if address and len(names) > 1:
                notes.add(Kind.LEFT, f"{key}={address} was not copied: a host can be only one node", names)
                for name in names:
                    del nodes[name].settings[key]

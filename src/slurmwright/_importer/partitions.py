"""The partitions of slurm.conf, and the node sets that they name."""

from dataclasses import dataclass

from slurmwright._base.faults import name_hosts
from slurmwright._features.accounting.preemption import gives_way
from slurmwright._importer.conversion import convert, settle
from slurmwright._importer.nodes import Node
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Source, Statement
from slurmwright._slurm.keys import Settings

Sets = dict[str, frozenset[str]]
# Slurm reads these only from a partition's own line.
_NOT_INHERITED = (
    *("DisableRootJobs", "ExclusiveTopo", "ExclusiveUser"),
    *("PowerDownOnIdle", "SelectTypeParameters", "SuspendTime"),
)


@dataclass(frozen=True)
class Partition:
    # None for ALL, which also takes in later nodes.
    nodes: frozenset[str] | None
    settings: Settings


def read_sets(statements: list[Statement], nodes: dict[str, Node], source: Source, notes: Notes) -> Sets:
    sets: Sets = {}
    for statement in (each for each in statements if each.key.lower() == "nodeset"):
        own, name = {key.lower(): value for key, value in statement.pairs}, statement.value
        if name in nodes:
            raise statement.fault(f"{name} is both a node and a node set", "Rename the set.")
        members = _members(own.get("nodes", ""), nodes, {}, statement, source)
        sets[name] = frozenset(nodes) if members is None else members
        if feature := own.get("feature"):
            source.count(len(nodes), statement)
            sets[name] |= {
                n for n, node in nodes.items() if feature in node.settings.get("Features", "").split(",")
            }
        notes.add(Kind.TRANSLATED, f"NodeSet={name} to a group of the nodes that it has now")
    return sets


def _members(
    text: str, nodes: dict[str, Node], sets: Sets, statement: Statement, source: Source
) -> frozenset[str] | None:
    names = set(source.expand(text, statement))
    if any(name.upper() == "ALL" for name in names):
        source.count(len(nodes), statement)
        return None
    if unknown := [name for name in names if name not in nodes and name not in sets]:
        raise statement.fault(f"{name_hosts(unknown)} is no node", "Add its NodeName line, or take it out.")
    source.count(sum(len(sets.get(name, ())) for name in names), statement)
    return frozenset(node for name in names for node in sets.get(name, [name]))


def read_partitions(
    statements: list[Statement], nodes: dict[str, Node], sets: Sets, source: Source, notes: Notes
) -> dict[str, Partition]:
    partitions: dict[str, Partition] = {}
    defaults: Settings = {}
    for statement in (each for each in statements if each.key.lower() == "partitionname"):
        name, own = statement.value, convert("partition", statement.pairs, statement, notes)
        if name.upper() == "DEFAULT":
            for key in (key for key in _NOT_INHERITED if key in own):
                notes.add(Kind.UNTIDY, f"{key}={own.pop(key)} has no effect in a DEFAULT, and is dropped")
            defaults |= own
        elif name in partitions:
            raise statement.fault(f"the partition {name} is there twice", "Keep one.")
        else:
            settings = settle(defaults | own, f"partition {name}: ", notes)
            partitions[name] = Partition(
                _members(settings.pop("Nodes", ""), nodes, sets, statement, source), settings
            )
    for name, partition in partitions.items():
        if partition.settings.get("Alternate", name) not in partitions:
            notes.add(
                Kind.DROPPED,
                f"partition {name}: Alternate={partition.settings.pop('Alternate')}, which is none",
            )
    _keep_the_default(partitions, notes)
    if idle := set(nodes).difference(*(nodes if p.nodes is None else p.nodes for p in partitions.values())):
        notes.add(Kind.UNTIDY, "in no partition", idle)
    return partitions


def drop_idle_preemption(partitions: dict[str, Partition], preempt_type: str | None, notes: Notes) -> None:
    """In an inventory, a partition's PreemptMode would turn preemption on."""
    for name, partition in partitions.items():
        if preempt_type is None and gives_way(partition.settings):
            mode = partition.settings.pop("PreemptMode")
            note = f"partition {name}: PreemptMode={mode} has no effect without a PreemptType, and is dropped"
            notes.add(Kind.UNTIDY, note)


def _keep_the_default(partitions: dict[str, Partition], notes: Notes) -> None:
    chosen = [name for name, partition in partitions.items() if partition.settings.get("Default") == "YES"]
    for name in chosen[:-1]:
        partitions[name].settings["Default"] = "NO"
    if len(chosen) > 1:
        notes.add(Kind.UNTIDY, f"{' and '.join(chosen)} are each the Default, and the last counts")
    elif not partitions:
        notes.add(Kind.LEFT, "there is no partition, so all nodes get one, main")
    elif not chosen:
        notes.add(Kind.DEFAULTS, "Default: the first partition, where none is the default")
        for partition in partitions.values():
            partition.settings["Default"] = "NO"

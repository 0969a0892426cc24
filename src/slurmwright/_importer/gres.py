"""Joins each node's Gres= with gres.conf. As in Slurm, the counts and the types are those of Gres=."""

import itertools
import re
from collections import Counter, defaultdict

from slurmwright._base import hostlist, slurm_keys
from slurmwright._importer.nodes import Node
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Source, Statement
from slurmwright._slurm import gpus, keys
from slurmwright._slurm.keys import Settings

_MOST_GPUS = 1024
# A gres.conf line, and the devices that it names.
_Line = tuple[Settings, list[str]]


def add_gres(
    nodes: dict[str, Node], main: list[Statement], statements: list[Statement], source: Source, notes: Notes
) -> None:
    """`main` holds the statements of slurm.conf, and `statements` those of gres.conf."""
    _drop_unlisted(nodes, main, notes)
    for_all: list[_Line] = []
    own: dict[str, list[_Line]] = defaultdict(list)
    for statement in statements:
        pairs = [(statement.key, statement.value), *statement.pairs]
        line = keys.without_empty({_spelling(key): value for key, value in pairs})
        if "Name" not in line and line.keys() - {"NodeName", "AutoDetect"}:
            raise statement.fault("the line has no Name", "Add one, such as Name=gpu.")
        if any(key.lower() == "cpus" for key, _ in pairs):
            notes.add(
                Kind.TRANSLATED, "CPUs in gres.conf to Cores. See that they count cores, and not threads"
            )
        files = source.expand(line.get("File", ""), statement)
        names = source.expand(line.pop("NodeName"), statement) if "NodeName" in line else None
        source.count(len(nodes if names is None else names) * max(len(files), 1), statement)
        for_all += [(line, files)] * (names is None)
        for name in names or ():
            own[name].append((line, files))
    if strangers := own.keys() - nodes.keys():
        notes.add(Kind.DROPPED, "gres.conf names it, but it is no node", strangers)
    for name, node in nodes.items():
        _join(name, node, [*for_all, *own.get(name, ())], notes)


def _drop_unlisted(nodes: dict[str, Node], statements: list[Statement], notes: Notes) -> None:
    """Slurm ignores a resource that the last GresTypes of slurm.conf lacks, and minds the letter case."""
    listed = ["", *(each.value for each in statements if each.key.lower() == "grestypes")][-1].split(",")
    for name, node in nodes.items():
        items = re.sub(r"\([^)]*\)", "", node.settings.get("Gres", "")).split(",")
        for kind in sorted({item.partition(":")[0] for item in items if item}.difference(listed)):
            notes.add(
                Kind.UNTIDY, f"Gres={kind} has no effect, since GresTypes lacks it, and is dropped", [name]
            )
        node.settings["Gres"] = ",".join(item for item in items if item.partition(":")[0] in listed)


def _spelling(key: str) -> str:
    return {"nodename": "NodeName", "autodetect": "AutoDetect"}.get(key.lower()) or slurm_keys.spelling(
        "gres", key
    )


def _join(name: str, node: Node, lines: list[_Line], notes: Notes) -> None:
    typed = node.settings.pop("Gres").split(",")
    of_gpus = [item for item in typed if item.partition(":")[0].lower() == "gpu"]
    if others := [item for item in typed if item and item not in of_gpus]:
        node.settings["Gres"] = ",".join(others)
    if any("no_consume" in item for item in of_gpus):
        notes.add(Kind.LEFT, "no_consume on GPUs was not copied", [name])
    named = {item.partition(":")[0].lower() for item in others}
    gpu_lines = [(line, files) for line, files in lines if line.get("Name", "").lower() == "gpu"]
    node.gpus = _gpus(name, _wanted(name, ",".join(of_gpus), notes), gpu_lines, notes)
    _keep_order(node)
    for line, _ in lines:
        if (kind := line.get("Name", "gpu").lower()) in named:
            node.other_gres.append({key: value for key, value in line.items() if key != "AutoDetect"})
        elif kind != "gpu":
            notes.add(Kind.DROPPED, f"gres.conf has {kind}, but the node's Gres= does not", [name])
    detector = next((line["AutoDetect"] for line, _ in reversed(lines) if "AutoDetect" in line), "off")
    if detector.lower() != "off" and node.gpus:
        node.other_gres.append({"AutoDetect": detector})
    elif detector.lower() != "off":
        notes.add(Kind.DROPPED, "AutoDetect, since the node has no GPUs", [name])
    if not all(map(gpus.has_devices, node.gpus)):
        if detector.lower() in ("off", "nvml", "nvidia"):
            notes.add(Kind.UNTIDY, "gres.conf does not name all its GPUs. site.yml will detect them", [name])
        else:
            notes.add(Kind.LEFT, f"we detect only NVIDIA's GPUs. Give those of {detector} a File", [name])


def _keep_order(node: Node) -> None:
    """An inventory lists GPU types in the order of their devices, unless its Gres states another."""
    stated = gpus.gres(node.gpus)
    is_certain = all(map(gpus.has_devices, node.gpus)) and stated == gpus.gres(gpus.resolve(node.gpus, None))
    if len(stated) > 1 and not is_certain:
        node.settings["Gres"] = ",".join(filter(None, [*stated, node.settings.get("Gres")]))


def _wanted(name: str, gres: str, notes: Notes) -> Counter[str]:
    counts: Counter[str] = Counter()
    for _, kind, count in gpus.gres_items(gres):
        if count > _MOST_GPUS or not gpus.is_type(kind or "untyped"):
            notes.add(Kind.LEFT, f"{count} GPUs of the type {kind or 'none'} were not copied", [name])
        elif count:
            counts[kind] += count
    if "" in counts and len(counts) > 1:
        notes.add(Kind.LEFT, f"{counts.pop('')} GPUs with no type beside typed ones were not copied", [name])
    return counts


def _gpus(name: str, wanted: Counter[str], lines: list[_Line], notes: Notes) -> list[Settings]:
    devices: dict[str, Settings] = {}
    for line, files in lines:
        shared = {key: value for key, value in line.items() if key in ("Type", "Cores", "Links", "Flags")}
        devices |= dict.fromkeys(files, shared)
        if "MultipleFiles" in line:
            devices[line["MultipleFiles"]] = shared | {"MultipleFiles": line["MultipleFiles"]}
    entries = []
    for kind, count in wanted.items():
        fitting = [file for file, own in devices.items() if kind.lower() in ("", own.get("Type", "").lower())]
        named = {"Type": kind} if kind else {}
        for own, run in itertools.groupby(fitting[:count], key=devices.pop):
            where = {} if "MultipleFiles" in own else {"File": hostlist.fold_in_order(run)}
            entries.append(named | {key: value for key, value in own.items() if key != "Type"} | where)
        if count > len(fitting):
            entries.append(named | {"Count": str(count - len(fitting))})
    if devices:
        notes.add(
            Kind.DROPPED, f"gres.conf has {hostlist.fold(devices)}, but the node's Gres= does not", [name]
        )
    return entries

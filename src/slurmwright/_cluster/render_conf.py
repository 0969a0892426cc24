"""Renders slurm.conf, gres.conf and cgroup.conf, with like nodes folded into one line."""

from collections import defaultdict

from slurmwright._base import hostlist
from slurmwright._base.templating import MARKER, render_template
from slurmwright._cluster.cluster import Cluster
from slurmwright._slurm import gpus
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import ADDRESS_KEYS, Node

_NAMES = ("slurm.conf", "gres.conf", "cgroup.conf")


def render_files(cluster: Cluster) -> dict[str, str]:
    context = {
        "header": f"{MARKER} Change the inventory and run site.yml: edits here are overwritten.",
        "cluster": cluster,
        "node_lines": _node_lines(cluster.nodes),
        "partition_lines": [
            {"PartitionName": partition.name, "Nodes": hostlist.fold(partition.nodes)} | partition.settings
            for partition in cluster.partitions
        ],
        "gres_lines": (gres_lines := _gres_lines(cluster.nodes)),
        "has_unmatched": any(line.get("File", "").startswith(gpus.UNMATCHED_FOLDER) for line in gres_lines),
    }
    return {name: render_template(name, **context) for name in _NAMES}


def _node_lines(nodes: list[Node]) -> list[Settings]:
    alike = defaultdict(list)
    for node in nodes:
        shared = frozenset(
            (key, None if key in ADDRESS_KEYS else value) for key, value in node.settings.items()
        )
        alike[shared].append(node)
    lines = []
    for group in alike.values():
        line = {"NodeName": hostlist.fold_in_order(node.name for node in group)} | group[0].settings
        for key in line.keys() & ADDRESS_KEYS:
            line[key] = hostlist.fold_in_order(node.settings[key] for node in group)
        lines.append(line)
    return lines


def _gres_lines(nodes: list[Node]) -> list[Settings]:
    alike = defaultdict(list)
    for node in nodes:
        own = [*({"Name": "gpu"} | line for line in node.gpus if gpus.has_devices(line)), *node.other_gres]
        alike[tuple(tuple(line.items()) for line in own)].append(node.name)
    return [
        {"NodeName": hostlist.fold(names)} | dict(line) for lines, names in alike.items() for line in lines
    ]

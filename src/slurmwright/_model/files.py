"""Renders slurm.conf, gres.conf and cgroup.conf, with like nodes folded into one line."""

from collections import defaultdict

import jinja2

from slurmwright._model import gpus, hostlist, values
from slurmwright._model.cluster import Cluster
from slurmwright._model.keys import Settings
from slurmwright._model.nodes import ADDRESS_KEYS, Node

_NAMES = ("slurm.conf", "gres.conf", "cgroup.conf")
# Tells our files from a hand-built cluster's, so it must stay as it is.
MARKER = "# Managed by Slurmwright."


def render_files(cluster: Cluster) -> dict[str, str]:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["pairs"] = _pairs
    context = {
        "header": f"{MARKER} Change the inventory and run site.yml: edits here are overwritten.",
        "cluster": cluster,
        "node_lines": _node_lines(cluster.nodes),
        "partition_lines": [
            {"PartitionName": partition.name, "Nodes": hostlist.fold(partition.nodes)} | partition.settings
            for partition in cluster.partitions
        ],
        "gres_lines": _gres_lines(cluster.nodes),
    }
    return {name: environment.get_template(f"{name}.j2").render(context) for name in _NAMES}


def _pairs(settings: Settings) -> list[str]:
    return [f"{key}={values.escape(value)}" for key, value in settings.items()]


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
        alike[tuple(tuple(line.items()) for line in node.gpus if gpus.has_devices(line))].append(node.name)
    return [
        {"NodeName": hostlist.fold(names), "Name": "gpu"} | dict(line)
        for lines, names in alike.items()
        for line in lines
    ]

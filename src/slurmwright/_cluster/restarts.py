"""Which settings a daemon reads only when it starts. Every other change needs just a reconfigure.

A digest of them goes into the daemon's systemd drop-in, and a daemon older than its drop-in is restarted.
So a restart that is owed survives an interrupted run, or a run that did not reach the host.
"""

import json
import re
from typing import Any

from slurmwright._base.digest import digest
from slurmwright._cluster.cluster import Cluster
from slurmwright._slurm.hardware import LAYOUT_KEYS
from slurmwright._slurm.nodes import ADDRESS_KEYS, Node

_ALWAYS = re.compile(
    r"Auth\w+|CredType|ClusterName|Slurm(ctl)?d(Host|Port|PidFile)|StateSaveLocation|SlurmdSpoolDir"
)
# From 23.11 on, a reconfigure starts fresh processes, which load their plugins anew.
_BEFORE_23_11 = re.compile(
    r"\w+(Types?|Plugins?)|SelectTypeParameters|Max(Job|Node)Count|PluginDir"
    r"|AccountingStorage(Enforce|Host|Port|TRES)"
)
_NODE_KEYS = (*LAYOUT_KEYS, "RealMemory", "Gres", "MemSpecLimit", "CoreSpecCount", "CPUSpecList", "Port")


def announcement(files: dict[str, str]) -> str:
    """The content of announced.json, once the nodes have been told of these files."""
    return json.dumps({"format": 1, "config": digest(files)}) + "\n"


def start_digests(cluster: Cluster) -> tuple[str, dict[str, str]]:
    """The digest for slurmctld, and one for each node's slurmd."""
    is_old = cluster.release < (23, 11)
    shared: list[Any] = [
        item
        for item in cluster.settings.items()
        if _ALWAYS.fullmatch(item[0]) or (is_old and _BEFORE_23_11.fullmatch(item[0]))
    ]
    shared = [*sorted(shared), *cluster.backups]
    if cluster.release < (24, 11):
        shared.append([[node.name, *map(node.settings.get, ADDRESS_KEYS)] for node in cluster.nodes])
    common = digest(shared)
    hardware = {node.name: _hardware(node) if is_old else node.settings.get("Port") for node in cluster.nodes}
    cgroups = cluster.cgroup_settings if is_old else None
    # An old slurmctld reads some of these, such as enable_configless, only at start.
    parameters = cluster.settings.get("SlurmctldParameters")
    # It also looks only then whether it has these scripts at all.
    scripts = [key for key in ("PrologSlurmctld", "EpilogSlurmctld") if key in cluster.settings]
    return (
        digest([common, [hardware, parameters, *scripts] if is_old else None]),
        {name: digest([common, own, cgroups]) for name, own in hardware.items()},
    )


def _hardware(node: Node) -> list[Any]:
    return [*map(node.settings.get, _NODE_KEYS), node.gpus, *node.other_gres]


def needed_between(live: Cluster, new: Cluster) -> tuple[bool, set[str]]:
    """Whether slurmctld must restart, and the nodes whose slurmd must."""
    (old_controller, old_nodes), (controller, nodes) = start_digests(live), start_digests(new)
    # These two are in slurmd's drop-in as options, not in its digest.
    has_gpus = {node.name: bool(node.gpus) for node in live.nodes}
    return controller != old_controller, {
        node.name
        for node in new.nodes
        if node.name in old_nodes
        and (old_nodes[node.name], has_gpus[node.name], live.is_configless)
        != (nodes[node.name], bool(node.gpus), new.is_configless)
    }

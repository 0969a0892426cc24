"""The users' guide to this very cluster, with job scripts that fit it."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from slurmwright._base import hostlist, values
from slurmwright._base.templating import render_template
from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.site import Site
from slurmwright._slurm import gpus
from slurmwright._slurm.hardware import cpu_count
from slurmwright._slurm.keys import number
from slurmwright._slurm.partitions import Partition

FOLDER = "/usr/local/share/cluster-guide"
EXAMPLES = ("hello", "array", "gpu", "tmpdir", "parallel", "python")
MESSAGE = "/etc/motd.d/50-slurmwright"

_RESTRICTIONS = ("AllowGroups", "AllowAccounts", "AllowQos", "DenyAccounts", "DenyQos")


@dataclass(frozen=True)
class _Place:
    """Where an example runs."""

    partition: Partition
    gpu_type: str | None

    @property
    def options(self) -> list[str]:
        settings = self.partition.settings
        minutes = max(min(values.seconds(settings.get("MaxTime", "5")), 300) // 60, 1)
        nodes = number(settings, "MinNodes") or 1
        return [
            f"--partition={self.partition.name}",
            f"--time={minutes:.0f}",
            *[f"--nodes={nodes}"] * (nodes > 1),
        ]


def guide_files(site: Site, cluster: Cluster) -> dict[str, str]:
    plain, with_gpu = _place(site, cluster, False), _place(site, cluster, True)
    places = {
        "hello": plain,
        "array": plain if cluster.settings.get("MaxArraySize") != "0" else None,
        "gpu": with_gpu,
        "tmpdir": plain if site.job_folders.for_jobs else None,
        "parallel": with_gpu,
        "python": plain if site.software.named("python") else None,
    }
    examples = {
        name: render_template(f"guide/{name}.sh", place=place) for name, place in places.items() if place
    }
    context = {
        "site": site,
        "folder": FOLDER,
        "gpus": _name_gpus(cluster.gpus_by_type),
        "node_count": len(cluster.nodes),
    }
    text = render_template(
        "guide/README.md",
        **context,
        partitions=[_partition_row(p, cluster) for p in cluster.partitions if _is_shown(p)],
        node_kinds=_node_kinds(cluster),
        default_memory=cluster.settings.get("DefMemPerCPU"),
        shards=sorted({site.nodes[node.name].shards for node in cluster.nodes if node.gpus} - {0}),
        slices=[
            kind for kind in sorted(cluster.gpus_by_type) if re.fullmatch(r"(\d+c\.)?\d+g\.\d+gb.*", kind)
        ],
        examples=examples,
        plain=plain,
        with_gpu=with_gpu,
    )
    text += "".join(part for feature in site.features for part in feature.guide(site, cluster))
    return {
        f"{FOLDER}/README.md": text,
        MESSAGE: render_template("guide/motd", **context),
        **{f"{FOLDER}/examples/{name}.sh": script for name, script in examples.items()},
    }


def _is_shown(partition: Partition) -> bool:
    return bool(partition.nodes) and partition.settings.get("Hidden") != "YES"


def _place(site: Site, cluster: Cluster, needs_gpu: bool) -> _Place | None:
    """In a partition that is open to everybody, if there is one, and on nodes that nobody has reserved."""
    reserved = frozenset().union(*(r.nodes or () for r in site.reservations.declared.values()))
    found = []
    for partition in filter(_is_shown, cluster.partitions):
        settings = partition.settings
        if settings.get("State", "UP") != "UP" or "YES" in (
            settings.get("RootOnly"),
            settings.get("ReqResv"),
        ):
            continue
        is_restricted = any(settings.get(key, "ALL").upper() != "ALL" for key in _RESTRICTIONS)
        for node in cluster.nodes:
            if node.name in partition.nodes and (node.gpus or not needs_gpu):
                kind = node.gpus[0].get("Type") if needs_gpu else None
                found.append(
                    (
                        (is_restricted, node.name in reserved, not partition.is_default),
                        _Place(partition, kind),
                    )
                )
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _name_gpus(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind or 'untyped'}" for kind, count in sorted(counts.items()))


def _partition_row(partition: Partition, cluster: Cluster) -> dict[str, Any]:
    lines = [line for node in cluster.nodes if node.name in partition.nodes for line in node.gpus]
    settings = partition.settings
    longest = settings.get("MaxTime", "INFINITE")
    return {
        "name": partition.name + " (default)" * partition.is_default,
        "nodes": hostlist.fold(partition.nodes),
        "gpus": _name_gpus(gpus.count_by_type(lines)) or "none",
        "time": "none"
        if values.seconds(longest) == float("inf")
        else values.name_time(int(values.seconds(longest))),
        "rules": " ".join(
            f"{key}={settings[key]}" for key in (*_RESTRICTIONS, "QOS", "MaxNodes") if key in settings
        ),
    }


def _node_kinds(cluster: Cluster) -> list[tuple[str, ...]]:
    kinds: dict[tuple[str, ...], list[str]] = {}
    for node in cluster.nodes:
        memory = number(node.settings, "RealMemory")
        kind = (
            str(cpu_count(node.settings) or "?"),
            f"{memory}M" if memory else "?",
            _name_gpus(gpus.count_by_type(node.gpus)) or "none",
        )
        kinds.setdefault(kind, []).append(node.name)
    return [(hostlist.fold(names), *kind) for kind, names in kinds.items()]


def plan_guide(site: Site, cluster: Cluster) -> dict[str, Any]:
    files = guide_files(site, cluster) if site.access.manages_login else {}
    examples = (f"{FOLDER}/examples/{name}.sh" for name in EXAMPLES)
    return {
        "files": [ManagedFile(path=path, content=text) for path, text in files.items()],
        "all_paths": [f"{FOLDER}/README.md", MESSAGE, *examples],
    }

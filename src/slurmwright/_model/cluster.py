"""The whole cluster: the admin's site joined with what is known of its hosts."""

from collections import Counter
from dataclasses import dataclass, replace

from slurmwright._model import config, gpus
from slurmwright._model.faults import Report
from slurmwright._model.keys import Settings, without_empty
from slurmwright._model.nodes import Node, node_settings
from slurmwright._model.partitions import Partition
from slurmwright._model.record import KnownHost, Record
from slurmwright._model.release import Release
from slurmwright._model.site import Site, short_name
from slurmwright._model.values import BadValue


@dataclass(frozen=True)
class Cluster:
    release: Release
    settings: Settings
    cgroup_settings: Settings
    nodes: list[Node]
    partitions: list[Partition]

    @property
    def controller_address(self) -> str:
        name, _, address = self.settings["SlurmctldHost"].partition("(")
        return address.removesuffix(")") or name

    @property
    def gpus_by_type(self) -> Counter[str]:
        return gpus.count_by_type([line for node in self.nodes for line in node.gpus])


def build_cluster(
    site: Site, release: Release, known: Record, report: Report, left_out: frozenset[str] = frozenset()
) -> Cluster:
    nodes = []
    for name, declared in site.nodes.items():
        if name in left_out:
            continue
        detected = known.get(name, KnownHost()).hardware
        try:
            lines = gpus.resolve(declared.gpus, detected.gpus if detected else None)
        except BadValue as bad:
            report.refuse("slurm_gpus", bad.cause, bad.fix, [name])
            lines = []
        nodes.append(Node(name, node_settings(declared, detected, _address(site, known, name), lines), lines))
    head = {"ClusterName": site.name, "SlurmctldHost": _slurmctld_host(site, known)}
    return Cluster(
        release=release,
        settings=head
        | config.slurm_settings(site.config, [node.settings for node in nodes], site.configless),
        cgroup_settings=without_empty(config.CGROUP_DEFAULTS | site.cgroup_config),
        nodes=nodes,
        partitions=[replace(partition, nodes=partition.nodes - left_out) for partition in site.partitions],
    )


def _address(site: Site, known: Record, host: str) -> str | None:
    """Where the site's DNS is in charge of addresses, slurm.conf does not pin them."""
    if host in site.nodes and "NodeAddr" in site.nodes[host].settings:
        return site.nodes[host].settings["NodeAddr"]
    return known.get(host, KnownHost()).address if site.manage_hosts_file or site.network else None


def _slurmctld_host(site: Site, known: Record) -> str:
    # slurmctld looks for its own hostname here, and the short form matches either way.
    name = short_name(site.controller)
    address = _address(site, known, site.controller) or site.controller
    return name if address == name else f"{name}({address})"


def left_to_detection(site: Site) -> dict[str, list[str]]:
    """For each thing that only the hosts can tell, the nodes that do not declare it."""
    found: dict[str, list[str]] = {}
    for name, node in site.nodes.items():
        unknown = {
            "CPUs": not node.settings.keys() & {"CPUs", "CoresPerSocket"},
            "RealMemory": "RealMemory" not in node.settings,
            "GPUs": node.gpus is None,
            "GPU device files": not all(map(gpus.has_devices, node.gpus or ())),
        }
        for what in filter(unknown.get, unknown):
            found.setdefault(what, []).append(name)
    return found

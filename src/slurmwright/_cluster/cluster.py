"""The whole cluster: the admin's site joined with what is known of its hosts."""

from collections import Counter
from dataclasses import dataclass, field, replace

from slurmwright._base.digest import digest
from slurmwright._base.faults import Report
from slurmwright._base.release import Release
from slurmwright._cluster.host_record import KnownHost, Record
from slurmwright._cluster.members import short_name
from slurmwright._cluster.site import Site
from slurmwright._features.accounting import billing
from slurmwright._features.topology import settings as topology
from slurmwright._slurm import config, gpus, gres_lines
from slurmwright._slurm.keys import Settings, number, without_empty
from slurmwright._slurm.nodes import Node, node_settings
from slurmwright._slurm.partitions import Partition


@dataclass(frozen=True)
class Cluster:
    release: Release
    settings: Settings
    cgroup_settings: Settings
    nodes: list[Node]
    partitions: list[Partition]
    # The values of the SlurmctldHost lines after the first.
    backups: list[str] = field(default_factory=list)
    # Of slurm_files. It stands in slurm.conf, so that they go live and roll back with it.
    files_digest: str = ""
    # The same for slurm_topology, which nodes that fetch their files get from the controller.
    topology_digest: str = ""

    @property
    def controller_addresses(self) -> list[str]:
        hosts = (host.partition("(") for host in (self.settings["SlurmctldHost"], *self.backups))
        return [address.removesuffix(")") or name for name, _, address in hosts]

    @property
    def node_names(self) -> frozenset[str]:
        return frozenset(node.name for node in self.nodes)

    @property
    def is_configless(self) -> bool:
        return "enable_configless" in self.settings.get("SlurmctldParameters", "")

    def path_on(self, host: str, key: str) -> str:
        path = config.effective(self.settings, key, self.release)
        return path.replace("%n", host).replace("%h", short_name(host))

    def port_of(self, node: Node) -> int:
        return number(node.settings, "Port") or config.port(self.settings, "slurmd")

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
        lines = gres_lines.Lines([], [])
        with report.refusing("slurm_gpus", [name]):
            lines = gres_lines.lines_of(declared, detected)
        settings = node_settings(declared, detected, _address(site, known, name), lines.gpus)
        nodes.append(Node(name, settings, lines.gpus, lines.others))
    head = {"ClusterName": site.name, "SlurmctldHost": _slurmctld_host(site, known, site.controller)}
    settings = head | _settings(site, known, nodes)
    partitions = [replace(partition, nodes=partition.nodes - left_out) for partition in site.partitions]
    if site.accounting and site.accounting.weighs_billing:
        settings, partitions = billing.with_weights(site.config, settings, partitions, nodes)
    return Cluster(
        release=release,
        settings=settings,
        cgroup_settings=without_empty(config.CGROUP_DEFAULTS | site.cgroup_config),
        nodes=nodes,
        partitions=partitions,
        backups=[_slurmctld_host(site, known, host) for host in site.controllers[1:]],
        files_digest=site.files.digest,
        topology_digest=digest(topology.render(site.topology)) if site.topology else "",
    )


def _settings(site: Site, known: Record, nodes: list[Node]) -> Settings:
    address = _address(site, known, site.controller) or site.controller
    extra: Settings = {}
    for feature in site.features:
        extra |= feature.slurm_defaults(site, address)
    settings = config.slurm_settings(site.config, [node.settings for node in nodes], site.configless, extra)
    for feature in site.features:
        settings |= feature.slurm_keys(site, settings, nodes)
    return settings


def _address(site: Site, known: Record, host: str) -> str | None:
    """Where the site's DNS is in charge of addresses, slurm.conf does not pin them."""
    if host in site.nodes and "NodeAddr" in site.nodes[host].settings:
        return site.nodes[host].settings["NodeAddr"]
    return known.get(host, KnownHost()).address if site.manage_hosts_file or site.network else None


def _slurmctld_host(site: Site, known: Record, host: str) -> str:
    # slurmctld looks for its own hostname here, and the short form matches either way.
    name = short_name(host)
    address = _address(site, known, host) or host
    return name if address == name else f"{name}({address})"


def left_to_detection(site: Site) -> dict[str, list[str]]:
    """For each thing that only the hosts can tell, the nodes that do not declare it."""
    found: dict[str, list[str]] = {}
    for name, node in site.nodes.items():
        unknown = {
            "CPUs": not node.settings.keys() & {"CPUs", "CoresPerSocket"},
            "RealMemory": "RealMemory" not in node.settings,
            "GPUs": node.gpus is None,
            "MIG slices": any(node.mig.values()),
            "GPU device files": not all(map(gpus.has_devices, node.gpus or ())),
        }
        for what in filter(unknown.get, unknown):
            found.setdefault(what, []).append(name)
    return found

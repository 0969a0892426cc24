"""All that is known of a cluster under examination."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, cast

from slurmwright._base.release import KNOWN, Release
from slurmwright._base.typed_dicts.doctor import Examination
from slurmwright._base.typed_dicts.probe import ControllerProbe, Probe
from slurmwright._base.values import BadValue
from slurmwright._cluster import host_record
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import TaskResult, probes_among
from slurmwright._slurm import config

# Every host asking for every other would grow with the square of the cluster.
NAMES_PER_NODE = 64


class Finding(NamedTuple):
    kind: str
    host: str
    cause: str
    fix: str
    # If not, the host still gets a test job.
    stops_jobs: bool = True


@dataclass(frozen=True)
class Case:
    site: Site
    # The probes that failed, and those that did not.
    silent: dict[str, TaskResult]
    probes: dict[str, Probe]
    # None while the controller is out of reach.
    live: ControllerProbe | None
    cluster: Cluster
    known: host_record.Record
    exams: dict[str, Examination]
    # The hosts in --limit. The controller is probed even if it is not among them.
    limit: set[str]

    def ports_to_try(self, host: str) -> dict[str, tuple[str, int]]:
        """Each host tries the controllers, and the primary tries every node."""
        port = config.port(self.cluster.settings, "slurmctld")
        addresses = zip(self.site.controllers, self.cluster.controller_addresses, strict=False)
        ports = {f"slurmctld {name}": (address, port) for name, address in addresses if address}
        for node in self.cluster.nodes if host == self.site.controller else ():
            if node.name in self.probes:
                address = node.settings.get("NodeAddr", node.name)
                ports[f"slurmd {node.name}"] = address, self.cluster.port_of(node)
        return ports

    @cached_property
    def _known_members(self) -> list[str]:
        return [
            name for name in dict.fromkeys([*self.site.controllers, *self.site.members]) if name in self.known
        ]

    def names_to_resolve(self, host: str) -> list[str]:
        most = NAMES_PER_NODE if host in self.site.nodes and host != self.site.controller else None
        return list(islice((name for name in self._known_members if name != host), most))


def open_case(
    site: Site, results: dict[str, TaskResult], limit: set[str], exams: dict[str, TaskResult]
) -> Case:
    head = probes_among(site, results).get(site.controller)
    live = head.get("controller") if head else None
    try:
        known = host_record.load(live["record"] if live else None)
    except BadValue:
        known = {}
    site = site.without_nodes(frozenset(host for host, kept in known.items() if kept.is_removed))
    probes = probes_among(site, results)
    version = head["slurm"]["version"] if head else None
    return Case(
        site=site,
        silent={host: results[host] for host in site.members if host in results and host not in probes},
        probes=probes,
        live=live,
        cluster=read_files(live["files"] if live else {}, Release.parse(version) if version else KNOWN[-1]),
        known=known,
        exams={
            host: cast(Examination, exam)
            for host, exam in exams.items()
            if host in probes and "daemons" in exam
        },
        limit=limit,
    )

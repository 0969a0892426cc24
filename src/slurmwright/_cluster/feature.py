"""What a feature may add to a run. It gives a function for each part that it has, and leaves the rest out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from slurmwright._base.faults import Report
from slurmwright._base.inventory import Variables
from slurmwright._base.release import Release
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.model import Model
from slurmwright._cluster.site import Site
from slurmwright._cluster.slurm_versions import wanted_release
from slurmwright._cluster.survey import Survey
from slurmwright._cluster.system_checks import system_of
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import Node

# Data for the roles. The keys of all features are joined.
Plan = Mapping[str, Any]


# Compared by identity, so that a feature can cache what it works out for one run.
@dataclass(frozen=True, eq=False)
class Run:
    """What is known once the hosts are probed."""

    site: Site
    survey: Survey
    # A host whose system or Slurm is refused has none. `live` is None if that is the controller.
    releases: dict[str, Release]
    live: Cluster | None
    addresses: dict[str, str]
    report: Report

    def release_to_serve(self, host: str) -> Release:
        """The one that the host has when the run ends."""
        probe = self.survey.probes[host]
        wanted = wanted_release(self.site, probe, system_of(probe))
        return wanted if self.survey.is_upgrading else self.releases[host]


def _nothing(*_: object) -> dict[Any, Any]:
    """Empty, as a plan and as a list."""
    return {}


@dataclass(frozen=True)
class Feature:
    # The inventory. `read_settings` is for settings that have no field in Site.
    read_settings: Callable[[Variables], object] = _nothing
    check_inventory: Callable[[Site, Report], object] = _nothing
    # In _slurm_inventory.plan.
    plan_probe: Callable[[Site], Plan] = _nothing

    # Before any change. Both may refuse, and the second gives lines of the printed plan.
    check_hosts: Callable[[Run], object] = _nothing
    describe_changes: Callable[[Run], Iterable[str]] = _nothing
    # Once nothing is refused: in _slurm_hosts.plan, and in _slurm_host.
    plan: Callable[[Run], Plan] = _nothing
    plan_host: Callable[[Run, str], Plan] = _nothing
    # A host's packages, by Debian's names. The held ones are part of Slurm, and keep its version.
    packages: Callable[[Run, str], Iterable[str]] = _nothing
    held_packages: Callable[[Run, str], Iterable[str]] = _nothing
    # The ports that a host opens to the other members, under "tcp" and "udp".
    ports: Callable[[Site, str], Mapping[str, list[str]]] = _nothing

    # slurm.conf: defaults, given the controller's address; then keys that win over the admin's.
    slurm_defaults: Callable[[Site, str], Settings] = _nothing
    slurm_keys: Callable[[Site, Settings, list[Node]], Settings] = _nothing
    # Once the hardware is known: in _slurm_cluster.plan.
    plan_cluster: Callable[[Site, Survey, Model], Plan] = _nothing

    # For people: the end of the users' guide, the run's summary and its "Also on", and the doctor's findings.
    guide: Callable[[Site, Cluster], Iterable[str]] = _nothing
    summary: Callable[[Site, Survey], Iterable[str]] = _nothing
    switched_on: Callable[[Site], Iterable[str]] = _nothing
    find_faults: Callable[[Case], Iterable[Finding]] = _nothing
    # What the doctor says, and is no fault.
    notes: Callable[[Case], Iterable[str]] = _nothing

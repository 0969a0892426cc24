"""The Slurm that each host has, the one that the inventory asks for, and whether an upgrade is owed."""

import re

from slurmwright._base import systems
from slurmwright._base.release import Release
from slurmwright._base.systems import System
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.site import Site


def wanted_packaging(site: Site, probe: Probe, system: System) -> str:
    """The names of the packages that an install or an upgrade gives the host."""
    own = probe["slurm"]["packaging"] if site.takes_over else None
    names = site.repository.names if site.repository else own
    if system.family == "el":
        return "ohpc" if names == "ohpc" else "rpm"
    return "smd" if names == "smd" else "debian"


def wanted_release(site: Site, probe: Probe, system: System) -> Release:
    if site.repository:
        return site.repository.release
    version = probe["slurm"]["version"]
    is_the_systems = wanted_packaging(site, probe, system) in ("debian", "rpm")
    offered = system.slurm_release if is_the_systems else None
    # A host with neither is refused before anything asks.
    return max(filter(None, [offered, Release.parse(version) if version else None]))


def wanted_version(site: Site, system: System) -> str | None:
    """None for the newest of the release."""
    tarball = site.repository and site.repository.tarball
    return tarball.package_version(system) if tarball else None


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"[0-9]+", version)))


def owed_upgrades(site: Site, probes: dict[str, Probe]) -> dict[str, str]:
    """For each host that upgrade.yml would change, the Slurm that it would get."""
    found = {host: _owed(site, probe, probes.get(site.controller)) for host, probe in probes.items()}
    return {host: version for host, version in found.items() if version}


def _owed(site: Site, probe: Probe, controller: Probe | None) -> str | None:
    system, version = systems.find(probe["system"]["id"]), probe["slurm"]["version"]
    if system is None or version is None:
        return None
    if probe["slurm"]["packaging"] == "source" and site.repository is None:
        return None
    if built := wanted_version(site, system):
        return built if built != version else None
    release, packaging = wanted_release(site, probe, system), wanted_packaging(site, probe, system)
    if release > Release.parse(version):
        return str(release)
    if packaging != probe["slurm"]["packaging"]:
        return f"{release} in the inventory's packages"
    # Only the controller reads apt's lists, and speaks for the hosts that are like it.
    if controller is None or controller["system"]["id"] != probe["system"]["id"]:
        return None
    known = (controller["slurm"]["version"], controller["slurm"]["newer_version"])
    patches = [each for each in known if each and Release.parse(each) == release]
    newest = max([version, *patches], key=_numbers)
    return newest if newest != version else None


def left_behind(site: Site, probes: dict[str, Probe]) -> set[str]:
    """The hosts that an upgrade of the controller has not reached yet."""
    owed, own = owed_upgrades(site, probes), probes[site.controller]["slurm"]["version"]
    return {host for host in owed if probes[host]["slurm"]["version"] != own}

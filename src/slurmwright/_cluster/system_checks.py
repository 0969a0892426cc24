"""Checks each host's operating system, and the Slurm that it has or would get."""

from collections.abc import Iterable

from slurmwright._base import release, systems
from slurmwright._base.faults import Report, name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._base.release import Release
from slurmwright._base.systems import System
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.site import Site
from slurmwright._cluster.slurm_versions import wanted_packaging
from slurmwright._cluster.take_over import WAY_OVER


def system_of(probe: Probe) -> System:
    """For a host that has passed `check_systems`."""
    system = systems.find(probe["system"]["id"])
    assert system is not None
    return system


def release_of(site: Site, probe: Probe) -> Release:
    """The one that the host has, or would get."""
    if version := probe["slurm"]["version"]:
        return Release.parse(version)
    return site.repository.release if site.repository else system_of(probe).slurm_release


def check_systems(site: Site, probes: dict[str, Probe], report: Report) -> dict[str, Release]:
    releases = {}
    for host, probe in probes.items():
        system = systems.find(probe["system"]["id"])
        if system is None:
            fix = f"Use one of {', '.join(sorted(each.title for each in systems.supported().values()))}."
            report.refuse("system", f"{probe['system']['name']} is not supported", fix, [host])
            continue
        if not probe["system"]["has_systemd"]:
            report.refuse("system", "systemd is not running", "Boot the host with systemd.", [host])
        _check_origin(host, probe, wanted_packaging(site, system), report)
        _check_features(site, host, probe, system, report)
        own = release_of(site, probe)
        if own not in release.KNOWN:
            fix = f"Install one from {release.KNOWN[0]} to {release.KNOWN[-1]}. {WAY_OVER}"
            report.refuse("Slurm", f"version {own} is not supported", fix, [host])
            continue
        if site.repository and own > site.repository.release:
            cause = f"it is {site.repository.release}, but Slurm {own} is installed, and Slurm cannot go back"
            report.refuse(f"{site.repository.setting}.version", cause, "Correct it.", [host])
        releases[host] = own
    if site.controller in releases:
        _check_mix(site, releases, report)
    return releases


def warn_of_untested(probes: dict[str, Probe], report: Report) -> None:
    for host, probe in probes.items():
        if not (system := system_of(probe)).is_tested:
            message = (
                f"support for {system.title} is written, but has not run yet. Try it on a spare host first."
            )
            report.warn("system", message, [host])


def _check_features(site: Site, host: str, probe: Probe, system: System, report: Report) -> None:
    if system.family != "el":
        return
    if site.repository and site.repository.tarball:
        cause = f"it makes .deb files, which {system.title} cannot take"
        report.refuse("slurm_build", cause, "Build RPMs yourself, and name them in slurm_repository.", [host])
    if site.containers:
        cause = f"enroot and pyxis are installed from .deb files, which {system.title} cannot take"
        report.refuse(
            "slurm_pyxis_package", cause, "Use the module apptainer, or install them by hand.", [host]
        )
    if probe["system"]["id"].startswith("rhel") and not probe["system"]["has_epel"]:
        fix = "Install the epel-release package that the Fedora project offers."
        report.refuse("system", "EPEL is needed, and RHEL's own repositories do not offer it", fix, [host])


def _check_origin(host: str, probe: Probe, packaging: str, report: Report) -> None:
    if foreign := probe["slurm"]["foreign"]:
        report.refuse(
            "Slurm",
            f"it was installed some other way than from packages: {', '.join(foreign)}",
            f"It is never overwritten. Move to packages, or leave the host out. {WAY_OVER}",
            [host],
        )
    # upgrade.yml replaces Debian's packages with SchedMD's.
    if (found := probe["slurm"]["packaging"]) not in (None, "debian", packaging):
        cause = f"its packages have the names of {found}, and the inventory asks for those of {packaging}"
        fix = f"Set slurm_build, or slurm_repository with names: {found} and its version."
        report.refuse("Slurm", cause, fix, [host])


def _check_mix(site: Site, releases: dict[str, Release], report: Report) -> None:
    controller, newest = site.controller, releases[site.controller]
    fix = "Run the same system on every host, or give all one Slurm through slurm_build or slurm_repository."
    if site.repository and site.repository.release > newest:
        fix = "Leave new hosts out of the inventory until playbooks/upgrade.yml has upgraded the controller."
    misfits = grouped((own, host) for host, own in releases.items() if not release.can_serve(newest, own))
    for own, hosts in misfits.items():
        report.refuse(
            "Slurm",
            f"{own} on {name_hosts(hosts)} is {'newer than' if own > newest else 'too old for'} "
            f"the controller's {newest} on {controller}",
            fix,
        )


def require_x86_64(hosts: Iterable[str], probes: dict[str, Probe], report: Report) -> None:
    for host in hosts:
        if (machine := probes[host]["system"]["machine"]) != "x86_64":
            cause = f"the driver and the software are for x86_64, and this is {machine}"
            report.refuse("system", cause, "Install them by other means, and publish them with path.", [host])

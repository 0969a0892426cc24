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


def _release_of(site: Site, probe: Probe) -> Release | None:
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
        _check_origin(site, host, probes, report)
        _check_features(site, host, probe, system, report)
        own = _release_of(site, probe)
        if own is None:
            fix = f"Set {'slurm_build or ' * (system.family == 'debian')}slurm_repository."
            report.refuse("Slurm", f"{system.title} has none of its own that is supported", fix, [host])
            continue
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
        if (system := system_of(probe)).tested_on != "itself":
            state = (
                f"has run only on {system.tested_on}"
                if system.tested_on
                else "is written, but has not run yet"
            )
            report.warn(
                "system", f"support for {system.title} {state}. Try it on a spare host first.", [host]
            )


def _check_features(site: Site, host: str, probe: Probe, system: System, report: Report) -> None:
    if site.containers and probe["slurm"]["packaging"] == "source":
        cause = "pyxis is built against Slurm's packages, and this Slurm was built from source"
        report.refuse("slurm_pyxis_package", cause, "Move to packages first, with upgrade.yml.", [host])
    if system.family != "el":
        if site.repository and site.repository.names == "ohpc":
            cause = f"OpenHPC's packages are for EL, and this is {system.title}"
            report.refuse("slurm_repository.names", cause, "Write smd or debian.", [host])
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


def _check_origin(site: Site, host: str, probes: dict[str, Probe], report: Report) -> None:
    probe = probes[host]
    installed, wanted = probe["slurm"], wanted_packaging(site, probe, system_of(probe))
    found, others = installed["packaging"], installed["other_builds"]
    if others and not installed["has_left_source"]:
        cause = f"beside its packages, the host has {', '.join(others)}, so it is not known which one counts"
        report.refuse("Slurm", cause, "Remove the one that is not in use.", [host])
    if found == "source" and not site.takes_over:
        fix = "It is never overwritten. Write an inventory that takes it over with `slurmwright import`."
        report.refuse("Slurm", f"it was built from source, in {installed['prefix']}", fix, [host])
    # upgrade.yml replaces Debian's packages with SchedMD's, and a build with either.
    if found not in (None, "source", "debian", wanted):
        cause = f"its packages have the names of {found}, and the inventory asks for those of {wanted}"
        report.refuse("Slurm", cause, _name_them(found), [host])
    theirs = probes[site.controller]["slurm"]["packaging"] if site.controller in probes else None
    if found is None and site.repository is None and theirs in ("source", "smd", "ohpc"):
        fix = "Install the same build there first." if theirs == "source" else _name_them(theirs)
        report.refuse("Slurm", "the host has none, and the controller's is not the system's own", fix, [host])


def _name_them(packaging: str | None) -> str:
    if packaging == "rpm":
        return "Take names out of slurm_repository."
    other_way = "slurm_build, or " if packaging == "smd" else ""
    return f"Set {other_way}slurm_repository with names: {packaging} and its version."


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

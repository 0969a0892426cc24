"""Checks each host's operating system, and the Slurm that it has or would get."""

from collections import defaultdict

from slurmwright._hosts.survey import Probe
from slurmwright._model import release
from slurmwright._model.faults import Report, name_hosts
from slurmwright._model.release import Release

PACKAGED_RELEASE = {"debian12": Release(22, 5), "debian13": Release(24, 11)}


def check_systems(probes: dict[str, Probe], controller: str, report: Report) -> dict[str, Release]:
    releases = {}
    for host, probe in probes.items():
        system, slurm = probe["system"], probe["slurm"]
        if system["id"] not in PACKAGED_RELEASE:
            report.refuse("system", f"{system['name']} is not supported", "Use Debian 12 or 13.", [host])
            continue
        if not system["has_systemd"]:
            report.refuse("system", "systemd is not running", "Boot the host with systemd.", [host])
        _check_origin(host, probe, report)
        installed = Release.parse(slurm["version"]) if slurm["version"] else PACKAGED_RELEASE[system["id"]]
        if installed in release.KNOWN:
            releases[host] = installed
        else:
            report.refuse("Slurm", f"version {installed} is not supported", "Install Debian's own.", [host])
    if controller in releases:
        _check_mix(releases, controller, report)
    return releases


def _check_origin(host: str, probe: Probe, report: Report) -> None:
    if foreign := probe["slurm"]["foreign"]:
        report.refuse(
            "Slurm",
            f"it was installed some other way than from Debian's packages: {', '.join(foreign)}",
            "Remove that Slurm, or leave the host out of the inventory.",
            [host],
        )
    if probe["slurm"]["has_foreign_config"]:
        report.refuse(
            "/etc/slurm/slurm.conf",
            "Slurmwright did not write it, and cannot take over a hand-built cluster yet",
            "If that cluster is no longer needed, stop its daemons and move the file away.",
            [host],
        )


def _check_mix(releases: dict[str, Release], controller: str, report: Report) -> None:
    newest = releases[controller]
    misfits = defaultdict(list)
    for host, own in releases.items():
        if not release.can_serve(newest, own):
            misfits[own].append(host)
    for own, hosts in misfits.items():
        report.refuse(
            "Slurm",
            f"{own} on {name_hosts(hosts)} is {'newer than' if own > newest else 'too old for'} "
            f"the controller's {newest} on {controller}",
            "Run the same Debian release on every host.",
        )

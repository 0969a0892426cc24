"""Checks the software against the hosts and their GPUs, and plans its install."""

from collections import defaultdict
from typing import Any

from slurmwright._base import systems
from slurmwright._base.faults import Report, describe_sides
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Probe, Survey
from slurmwright._features.gpu_driver import plan as driver
from slurmwright._features.gpu_driver.plan import DriverPlan
from slurmwright._features.software import compatibility, prefixes
from slurmwright._features.software.compatibility import Gpu
from slurmwright._features.storage.plan import mounts as storage


def paths_to_probe(site: Site) -> dict[str, Any]:
    entries = site.software.entries
    return {"root": site.software.root if entries else None, "installs": [e.path for e in entries if e.path]}


def gpus_of_nodes(site: Site, survey: Survey, drivers: dict[str, DriverPlan]) -> dict[str, set[Gpu]]:
    """With the driver that each will have after this run. A node that nothing is known of is left out."""
    gpus = {}
    for host in site.nodes:
        choice = drivers[host].choice if host in drivers else None
        present = driver.present_version(survey.probes[host]) if host in survey.probes else None
        if (cards := driver.generations_of(site, survey, host)) is not None:
            gpus[host] = {Gpu(card, choice.version if choice else present) for card in cards}
    return gpus


def check_software(site: Site, survey: Survey, drivers: dict[str, DriverPlan], report: Report) -> None:
    software = site.software
    for host, probe in survey.probes.items():
        installs = host in drivers or any(not entry.path for entry in software.entries)
        if installs and probe["system"]["machine"] != "x86_64":
            cause = f"the driver and the software are for x86_64, and this is {probe['system']['machine']}"
            report.refuse("system", cause, "Install them by other means, and publish them with path.", [host])
    if not software.entries:
        return
    _check_one_system(survey, report)
    gpus = gpus_of_nodes(site, survey, drivers)
    compatibility.check(software, gpus, len(gpus) == len(site.nodes), report)
    lacking: dict[str, list[str]] = {}
    for host, probe in survey.probes.items():
        if (mount := probe["software"]["unmounted"]) and mount not in probe["storage"]["ours"]:
            cause = f"{mount} is in /etc/fstab but not mounted, so the software would land on the local disk"
            report.refuse("slurm_software_root", cause, "Mount it.", [host])
        for path in probe["software"]["missing"]:
            shared = storage.holder_of(site, path)
            # This run may be the one that mounts it.
            if not (shared and shared.is_ours_to_mount and shared.server != host):
                lacking.setdefault(path, []).append(host)
    for path, hosts in lacking.items():
        if len(hosts) == len(site.members):
            report.refuse("slurm_software", f"no host has the folder {path}", "Correct the path.")
        else:
            report.warn("slurm_software", f"{path} is missing, so its module does nothing there.", hosts)


def _check_one_system(survey: Survey, report: Report) -> None:
    sides = defaultdict(list)
    for host, probe in survey.probes.items():
        if system := systems.find(probe["system"]["id"]):
            sides[system.title].append(host)
    if len(sides) > 1:
        cause = f"the software is made for one system, and there is {describe_sides(sides)}"
        report.refuse("slurm_software", cause, "Run the same system on every host.")


def plan_software(site: Site, system: str) -> dict[str, Any] | None:
    software, downloads = site.software, site.downloads
    if not software.entries:
        return None
    return {
        "root": software.root,
        "prefixes": prefixes.plan_prefixes(software, downloads, system, site.network),
        "plain_modules": prefixes.plain_modules(downloads),
        "channel": downloads.conda_channel,
        "accepted_licenses": downloads.accepted_licenses,
        "environment": downloads.environment,
    }


def plan_installer(site: Site, survey: Survey) -> dict[str, Any]:
    """Root is squashed on every host but the tree's server."""
    shared = storage.holder_of(site, site.software.root)
    host = storage.keeper_of(site, shared) if shared else site.controller
    return {"host": host, "may_change": host in survey.reached, "is_for_all": shared is not None}


def debian_packages(site: Site, system: str) -> list[str]:
    needs_certificates = site.downloads.certificates or site.drivers.wishes
    return prefixes.debian_packages(site.software, system) + ["ca-certificates"] * bool(needs_certificates)


def nccl_config(site: Site, probe: Probe, address: str | None) -> str | None:
    """/etc/nccl.conf, which every NCCL reads, also the one inside PyTorch."""
    interface = (
        probe["network"]["interfaces"].get(address) if site.network and site.software.entries else None
    )
    # Without the =, eth1 would match eth10 too.
    parameters = ({"NCCL_SOCKET_IFNAME": f"={interface}"} if interface else {}) | site.software.nccl_config
    return prefixes.parameter_file(parameters) if any(parameters.values()) else None

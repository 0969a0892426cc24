"""Checks the software against the hosts, and plans its install. gpu_driver checks it against the GPUs."""

from slurmwright._base import systems
from slurmwright._base.faults import Report, describe_sides
from slurmwright._base.grouping import grouped
from slurmwright._base.templating import render_template
from slurmwright._base.typed_dicts.probe import FoldersToProbe
from slurmwright._base.typed_dicts.software import SoftwarePlan
from slurmwright._cluster import system_checks
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.software import compatibility, prefixes
from slurmwright._features.storage.settings import holder_of


def _plan_probe(site: Site) -> Plan:
    """One look at the host's mounts serves the jobs' local folders too."""
    entries, local = site.software.entries, site.job_folders.for_jobs or site.job_folders.for_enroot
    installs = [entry.path for entry in entries if entry.path]
    return {
        "folders": FoldersToProbe(
            root=site.software.root if entries else None, installs=installs, local=local
        )
    }


def _check_hosts(run: Run) -> None:
    site, survey, report, software = run.site, run.survey, run.report, run.site.software
    if any(not entry.path for entry in software.entries):
        system_checks.require_x86_64(survey.probes, survey.probes, report)
    if not software.entries:
        return
    _check_one_system(survey, report)
    lacking: dict[str, list[str]] = {}
    for host, probe in survey.probes.items():
        if host in survey.site_roles.awaiting_first:
            continue
        if (mount := probe["software"]["unmounted"]) and mount not in probe["storage"]["ours"]:
            cause = f"{mount} is in /etc/fstab but not mounted, so the software would land on the local disk"
            report.refuse("slurm_software_root", cause, "Mount it.", [host])
        for path in probe["software"]["missing"]:
            shared = holder_of(site.storage, path)
            # This run may be the one that mounts it.
            if not (shared and shared.is_ours_to_mount and shared.server != host):
                lacking.setdefault(path, []).append(host)
    for path, hosts in lacking.items():
        if len(hosts) == len(site.members):
            report.refuse("slurm_software", f"no host has the folder {path}", "Correct the path.")
        else:
            report.warn("slurm_software", f"{path} is missing, so its module does nothing there.", hosts)


def _check_one_system(survey: Survey, report: Report) -> None:
    found = {host: systems.find(probe["system"]["id"]) for host, probe in survey.probes.items()}
    sides = grouped((system.title, host) for host, system in found.items() if system)
    if len(sides) > 1:
        cause = f"the software is made for one system, and there is {describe_sides(sides)}"
        report.refuse("slurm_software", cause, "Run the same system on every host.")


def _plan_software(site: Site, system: str) -> SoftwarePlan | None:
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


def _nccl_config(run: Run, host: str) -> str | None:
    """/etc/nccl.conf, which every NCCL reads, also the one inside PyTorch."""
    site, probe, address = run.site, run.survey.probes[host], run.addresses.get(host, "")
    interface = (
        probe["network"]["interfaces"].get(address) if site.network and site.software.entries else None
    )
    # Without the =, eth1 would match eth10 too.
    parameters = ({"NCCL_SOCKET_IFNAME": f"={interface}"} if interface else {}) | site.software.nccl_config
    return prefixes.parameter_file(parameters) if any(parameters.values()) else None


def _plan(run: Run) -> Plan:
    site, shared = run.site, holder_of(run.site.storage, run.site.software.root)
    # Root is squashed on every host but the tree's server.
    host = site.keeper_of(shared) if shared else site.controller
    return {
        "software": _plan_software(site, _system(run, site.controller)),
        "software_installer": {
            "host": host,
            "may_change": host in run.survey.reached,
            "is_for_all": bool(shared),
        },
        "default_modules": site.software.default_modules,
    }


def _system(run: Run, host: str) -> str:
    return system_checks.system_of(run.survey.probes[host]).name


def _describe_changes(run: Run) -> list[str]:
    """With no entry at all, the tree is left as it is."""
    entries, probes = run.site.software.entries, run.survey.probes
    wanted = {*map(str, entries), *prefixes.plain_modules(run.site.downloads)}
    present = {name for host in run.survey.prepared for name in probes[host]["software"]["modules"]}
    return [f"Remove the module {name}. Its files stay." for name in sorted(present - wanted) if entries]


def _summary(site: Site, survey: Survey) -> list[str]:
    return [f"Modules: {' '.join(map(str, site.software.entries))}"] if site.software.entries else []


FEATURE = Feature(
    check_inventory=lambda site, report: compatibility.check_declared(site.software, site.nodes, report),
    plan_probe=_plan_probe,
    check_hosts=_check_hosts,
    describe_changes=_describe_changes,
    plan=_plan,
    plan_host=lambda run, host: {"nccl_config": _nccl_config(run, host)},
    packages=lambda run, host: prefixes.debian_packages(run.site.software, _system(run, host)),
    guide=lambda site, cluster: [render_template("guide/software.md", site=site)],
    summary=_summary,
)

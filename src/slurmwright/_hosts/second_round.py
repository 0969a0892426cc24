"""The checks that need the hardware, and the plan for the roles that configure and start Slurm."""

from typing import Any

from slurmwright._hosts import daemons, fitness, names, summary, systems
from slurmwright._hosts.survey import Probe, Survey
from slurmwright._model import record
from slurmwright._model.cluster import build_cluster
from slurmwright._model.faults import Report
from slurmwright._model.files import render_files
from slurmwright._model.hardware import Hardware
from slurmwright._model.site import Site


def plan_cluster(site: Site, survey: Survey, check_mode: bool, report: Report) -> dict[str, Any]:
    releases = systems.check_systems(survey.probes, site.controller, report)
    report.raise_if_refused()
    known = _update_record(site, survey, check_mode, report)
    left_out = _never_seen(site, survey, known, report)
    cluster = build_cluster(site, releases[site.controller], known, report, left_out)
    reached = set(survey.reached)
    present = [node for node in cluster.nodes if node.name in reached]
    for node in present:
        if _has_readable_hardware(site, node.name, survey.probes[node.name], check_mode):
            fitness.check_node(cluster, node, survey.probes[node.name], report)
    fitness.check_plugins(cluster, site.controller, survey.probes[site.controller], report)
    files = render_files(cluster)
    live = survey.probes[site.controller]["controller"]
    if site.controller not in reached and files != live["files"]:
        cause = "Slurm's configuration has to change, but the controller is left out"
        report.refuse("--limit", cause, f"Add {site.controller} to --limit.")
    report.raise_if_refused()

    return {
        "files": [{"path": f"/etc/slurm/{name}", "content": content} for name, content in files.items()],
        "record": {"path": record.PATH, "content": record.dump(known)},
        "configless": site.configless,
        **daemons.plan_daemons(site, cluster, files, survey, releases),
        "verify": {
            "nodes": [node.name for node in present],
            "timeout": site.registration_timeout,
            "may_change": site.controller in reached,
            "drained_before": live["drained"],
        },
        "summary": summary.describe(site, cluster, survey, left_out),
        "next_steps": summary.next_steps(site, cluster),
    }


def _has_readable_hardware(site: Site, host: str, probe: Probe, check_mode: bool) -> bool:
    awaits_driver = check_mode and host in site.drivers.wishes and probe["nvidia"].get("has_smi") is False
    return bool(probe["hardware"]) and not awaits_driver


def _update_record(site: Site, survey: Survey, check_mode: bool, report: Report) -> record.Record:
    addresses = names.choose_addresses(site, survey, report)
    known = {}
    for host in site.members:
        if host not in survey.probes and host not in survey.record:
            continue
        hardware = survey.record.get(host, record.KnownHost()).hardware if host in site.nodes else None
        probe = survey.probes.get(host)
        if probe and host in site.nodes:
            if _has_readable_hardware(site, host, probe, check_mode):
                fitness.check_gpu_detection(host, site.nodes[host], probe, hardware, report)
                hardware = Hardware.from_data(probe["hardware"]).steadied_by(hardware)
            elif not check_mode:
                cause = f"it cannot be read: {probe['hardware_error']}"
                report.refuse(
                    "hardware", cause, "Run site.yml without --tags, and check `slurmd -C`.", [host]
                )
            elif hardware is None:
                report.warn(
                    "hardware", "not known yet; it is read once slurmd and the driver are installed.", [host]
                )
        known[host] = record.KnownHost(addresses.get(host), hardware)
    return known


def _never_seen(site: Site, survey: Survey, known: record.Record, report: Report) -> frozenset[str]:
    left_out = frozenset(
        host
        for host in survey.unseen
        if host in site.nodes
        and not site.nodes[host].has_hardware
        and known.get(host, record.KnownHost()).hardware is None
    )
    if len(left_out) == len(site.nodes):
        report.refuse(
            "slurm_compute", "no compute node has ever been reached", "Run with at least one.", left_out
        )
    elif left_out:
        report.warn("hardware", "never seen and not declared, so left out of slurm.conf.", left_out)
    return left_out

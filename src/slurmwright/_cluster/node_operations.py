"""What the playbooks that take -e nodes=HOSTLIST check and plan for those nodes."""

from typing import Any

from slurmwright._base.faults import Report, did_you_mean
from slurmwright._cluster.drain_and_resume import plan_admission
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm import drain_reasons


def plan_errand(site: Site, survey: Survey, in_slurm: frozenset[str], report: Report) -> dict[str, Any]:
    """`in_slurm` holds the nodes of the live slurm.conf."""
    request = survey.request
    if not request.nodes:
        return {}
    if not in_slurm:
        report.refuse("nodes", "the cluster is not built yet", "Run site.yml.")
    elif request.playbook == "remove_node":
        return _plan_removal(site, survey, in_slurm, report)
    elif request.playbook == "maintain":
        return _plan_maintenance(site, survey, in_slurm, report)
    elif request.playbook == "burn_in":
        takes_over = [drain_reasons.HEALTH, drain_reasons.FAILED_BURN_IN]
        return _plan_visit(site, survey, in_slurm, drain_reasons.BURN_IN, takes_over, report)
    elif away := request.nodes.difference(survey.reached):
        report.refuse("nodes", "it cannot be reached, or is outside --limit", "Check it with ssh.", away)
    return {}


def _drain(site: Site, reason: str, takes_over: list[str]) -> dict[str, Any]:
    asked = site.operations
    return {
        "reason": reason,
        "takes_over": takes_over,
        "timeout": asked.drain_timeout,
        "kill": asked.kill_jobs,
    }


def _plan_removal(site: Site, survey: Survey, in_slurm: frozenset[str], report: Report) -> dict[str, Any]:
    nodes = survey.request.nodes
    if strangers := sorted(nodes - in_slurm - survey.record.keys() - site.listed_nodes):
        fix = f"{did_you_mean(strangers[0], in_slurm)}Name a node that sinfo or the inventory lists."
        report.refuse("nodes", "the cluster has no such node", fix, strangers)
    if others := nodes.intersection(site.members) - site.listed_nodes - in_slurm:
        report.refuse(
            "nodes",
            "it is a controller, or serves a file system",
            "Give that work to another host first.",
            others,
        )
    takes_over = [*drain_reasons.LIFTED_BY_A_RUN, drain_reasons.HEALTH, drain_reasons.MAINTENANCE]
    return {
        "nodes": sorted(nodes),
        "drain": _drain(site, drain_reasons.REMOVAL, takes_over)
        | {"nodes": sorted(nodes & in_slurm), "is_for_good": True},
        "to_unlist": sorted(nodes & site.dismissed),
        "keep_key": sorted(nodes.intersection(site.members)),
    }


def _plan_visit(
    site: Site, survey: Survey, in_slurm: frozenset[str], reason: str, takes_over: list[str], report: Report
) -> dict[str, Any]:
    """For a playbook that drains nodes, works on them, and resumes them."""
    request = survey.request
    nodes = [host for host in survey.reached if host in request.nodes and host in in_slurm]
    if request.are_named and (strangers := request.nodes - in_slurm):
        report.refuse("nodes", "it is not in the cluster", "Add it with playbooks/add_node.yml.", strangers)
    elif not nodes:
        report.refuse("nodes", "none of them can be reached", "Check them with ssh, and check --limit.")
    if lacking := [host for host in nodes if "health_check" not in survey.probes[host]["settled"]]:
        report.refuse("nodes", "its health check is missing or was altered", "Run site.yml first.", lacking)
    return {
        "nodes": nodes,
        "drain": _drain(site, reason, takes_over),
        "admit": plan_admission(site, [reason]),
        "unreachable": sorted(request.nodes.intersection(survey.unreachable)),
    }


def _plan_maintenance(site: Site, survey: Survey, in_slurm: frozenset[str], report: Report) -> dict[str, Any]:
    asked = site.operations
    takes_over = [drain_reasons.HEALTH, drain_reasons.HARDWARE, drain_reasons.REPAIR]
    visit = _plan_visit(site, survey, in_slurm, drain_reasons.MAINTENANCE, takes_over, report)
    shared = site.service_hosts.intersection(visit["nodes"])
    if shared and asked.reboot and not survey.request.are_named:
        cause = "it is also a controller, a login host or a file server, which others depend on"
        report.refuse(
            "slurm_maintain_reboot", cause, "Name the nodes to reboot with -e nodes=HOSTLIST.", shared
        )
    return visit | {"batch": asked.batch, "upgrade": asked.upgrade, "reboot": asked.reboot}

"""Plans which nodes this run keeps from users' jobs, and which it checks and lets back in."""

from collections.abc import Iterable
from typing import Any

from slurmwright._base.faults import Report
from slurmwright._cluster import change_checks, slurm_versions, system_checks
from slurmwright._cluster.change import Change
from slurmwright._cluster.model import Model
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm import config, drain_reasons


def drains_to_keep(site: Site, survey: Survey, change: Change) -> dict[str, str]:
    """The reason of each drain that must outlast the run. Slurm overwrites it when a registration fails."""
    drained = dict(survey.live["drained"])
    earlier = survey.live["unfinished"]
    for name in survey.live["mismatched"]:
        if earlier and name in earlier["drained"]:
            drained[name] = earlier["drained"][name]
        elif earlier or name in site.operations.accepted_hardware or name in change.altered_nodes:
            del drained[name]
    return drained


def plan_service(site: Site, survey: Survey, model: Model, change: Change, report: Report) -> dict[str, Any]:
    nodes, roles = model.cluster.node_names, survey.site_roles
    new = nodes - set(survey.reached).difference(roles.unproven) if change.is_first else change.added_nodes
    holds = dict.fromkeys(change_checks.nodes_without_scripts(survey, model), drain_reasons.BEHIND)
    holds |= dict.fromkeys(model.awaiting_mig, drain_reasons.MIG)
    holds |= dict.fromkeys(new, drain_reasons.NEW)
    holds |= {name: drain_reasons.HARDWARE + why for name, why in model.unfit.items()}
    holds |= {name: drain_reasons.SITE_ROLE + role for name, role in roles.failed.items() if name in nodes}
    kept = drains_to_keep(site, survey, change)

    def lifts(name: str) -> tuple[str, ...]:
        accepted = [drain_reasons.HEALTH] * (name in site.operations.accepted_hardware)
        recalled = [drain_reasons.REMOVAL] * (name in survey.request.nodes_if("add_node"))
        return *drain_reasons.LIFTED_BY_A_RUN, *accepted, *recalled

    waiting = {name for name, reason in kept.items() if reason.startswith(lifts(name))}
    candidates = (new | waiting) & nodes.intersection(
        survey.prepared
    ) - model.unfit.keys() - model.awaiting_mig
    if behind := _too_old_to_resume(site, survey, candidates, kept):
        report.warn("Slurm", "it stays drained until playbooks/upgrade.yml has upgraded it.", behind)
        candidates -= behind
    if unproven := candidates & roles.unproven - roles.failed.keys():
        message = "it stays drained until all of its site roles have run. Run without --tags and --skip-tags."
        report.warn("slurm_site_roles", message, unproven)
    return {
        "holds": {
            name: why for name, why in sorted(holds.items()) if survey.live["drained"].get(name) != why
        },
        "takes_over": [
            drain_reasons.HEALTH,
            drain_reasons.HARDWARE,
            drain_reasons.SITE_ROLE,
            drain_reasons.MIG,
        ],
        "admit": plan_admission(
            site, [*drain_reasons.LIFTED_BY_A_RUN, drain_reasons.HEALTH, drain_reasons.REMOVAL]
        )
        | {"nodes": sorted(candidates - roles.unproven)},
        "drains_to_keep": kept,
    }


def _too_old_to_resume(site: Site, survey: Survey, nodes: Iterable[str], kept: dict[str, str]) -> set[str]:
    """One that was away during an upgrade takes no job before it has followed."""
    behind = slurm_versions.left_behind(site, survey.probes).intersection(nodes)
    if not behind:
        return set()
    releases = system_checks.check_systems(site, survey.probes, Report())
    return {
        name
        for name in behind
        if kept.get(name) == drain_reasons.UPGRADE or releases[name] < releases[site.controller]
    }


def plan_verification(
    site: Site, survey: Survey, model: Model, change: Change, to_admit: list[str]
) -> dict[str, Any]:
    cluster = model.cluster
    reached = cluster.node_names.intersection(survey.reached)
    # A change must be rolled back before slurmctld gives up on the nodes that it silenced.
    patience = config.effective(cluster.settings, "SlurmdTimeout", cluster.release)
    latest = int(patience) // 2 if change.reconfigures and patience.isdecimal() else 0
    unvisited: dict[str, Iterable[str]] = {
        "a site role failed there": survey.site_roles.failed.keys(),
        "it cannot be reached": survey.unreachable,
        "it is outside --limit": set(survey.outside_limit) - survey.bystanders,
        "this playbook leaves it alone": survey.bystanders,
    }
    return {
        "nodes": sorted(reached.difference(model.unfit, to_admit)),
        "timeout": min(site.registration_timeout, latest or site.registration_timeout),
        "test_jobs": site.test_jobs,
        # After an interrupted run, the live files are no longer those from before the change.
        "tests_before": site.test_jobs and not survey.live["unfinished"],
        # No node of a new cluster is held, so one whose job fails is drained afterwards.
        "failed_reason": drain_reasons.NEW if change.is_first else None,
        "cuda_reason": drain_reasons.HARDWARE,
        "may_change": site.controller in survey.reached,
        "expected": sorted(reached.intersection(survey.prepared)),
        "unvisited": {
            why: sorted(cluster.node_names.intersection(hosts)) for why, hosts in unvisited.items()
        },
    }


def plan_admission(site: Site, lifts: list[str]) -> dict[str, Any]:
    return {
        "lifts": lifts,
        # The node has its layout by then, and only the health check's drains are repaired.
        "hands_over": {drain_reasons.MIG: drain_reasons.HEALTH},
        "timeout": site.registration_timeout,
        "test_jobs": site.test_jobs,
    }

"""Which of the site's roles each host runs, and what follows when one fails."""

from collections.abc import Collection
from typing import Any

from slurmwright._base.faults import Refusal, lines_with_hosts
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.run_options import Request
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.site_roles.settings import FIRST, HOOKS, SETTING, Progress
from slurmwright._slurm import drain_reasons

_TAG = "site_roles"
_FIX = "Correct the role or the host, and run this playbook again."


def read_progress(
    site: Site,
    unfinished: dict[str, dict[str, str | None]],
    tags: Collection[str],
    skipped_tags: Collection[str],
    check_mode: bool,
) -> Progress:
    """`unfinished` holds for each host and hook the role that began last, or None once all have ended."""
    # A role's own tasks may carry any tag.
    runs_every_task = not skipped_tags and ("all" in tags or _TAG in tags)

    def has_ended(host: str, hook: str) -> bool:
        return unfinished.get(host, {}).get(hook, "not begun") is None

    return Progress(
        failed={host: role for host, hooks in unfinished.items() for role in hooks.values() if role},
        unproven=frozenset(
            host
            for host, hooks in site.site_roles.items()
            if not (runs_every_task and all(has_ended(host, hook) for hook in hooks))
        ),
        awaiting_first=frozenset(
            host
            for host, hooks in site.site_roles.items()
            if FIRST in hooks and _TAG not in skipped_tags and (check_mode or not has_ended(host, FIRST))
        ),
        skipped_tags=tuple(skipped_tags),
        resumes_nodes="all" in tags or "slurm" in tags,
    )


def stop_if_needed(site: Site, request: Request, progress: Progress) -> None:
    """The run goes on without a node or a login host, but not without a host that the others need."""
    failed = progress.failed.keys()
    if not failed:
        return
    if not failed.isdisjoint(site.file_servers.union(site.controllers)):
        why = "the other hosts depend on a controller or a file server"
    elif failed >= site.nodes.keys():
        why = "no node is left"
    elif request.playbook == "remove_node":
        why = "no node is removed in a run that has failed"
    else:
        return
    stop = f"The run stops before it changes Slurm, since {why}."
    raise Refusal("\n".join([*_describe_failures(progress), stop, f"  Fix: {_FIX}"]))


def _describe_failures(progress: Progress) -> list[str]:
    return lines_with_hosts(
        (f"The site role {role} failed on HOSTS.", host) for host, role in progress.failed.items()
    )


def _check_hosts(run: Run) -> None:
    nodes = run.site.site_roles.keys() & run.survey.request.nodes
    if run.survey.is_maintenance and nodes and run.survey.site_roles.skipped_tags:
        cause = "maintain.yml resumes a node only after all of its site roles have run"
        run.report.refuse("--skip-tags", cause, "Run it without --skip-tags.", nodes)
    drained = run.survey.live["drained"]
    failed = [
        host for host in run.survey.prepared if drained.get(host, "").startswith(drain_reasons.SITE_ROLE)
    ]
    if failed and not run.survey.site_roles.resumes_nodes:
        run.report.warn(
            SETTING, f"it stays drained until a run with no --tags, or --tags {_TAG},slurm.", failed
        )


def _plan(run: Run) -> dict[str, Any]:
    site, survey = run.site, run.survey
    hosts = [] if _TAG in survey.site_roles.skipped_tags else survey.prepared
    roles = {host: site.site_roles[host] for host in hosts if host in site.site_roles}
    return {
        "site_roles": {
            "steps": {
                hook: {host: _steps(hooks[hook]) for host, hooks in roles.items() if hook in hooks}
                for hook in HOOKS
            },
            "in_slurm": dict.fromkeys(roles.keys() & (run.live.node_names if run.live else ()), True),
            "reason": drain_reasons.SITE_ROLE,
            # The health check and later runs end these by themselves.
            "takes_over": [drain_reasons.HEALTH, *drain_reasons.LIFTED_BY_A_RUN],
            "fix": _FIX,
        }
    }


def _steps(roles: list[str]) -> list[dict[str, Any]]:
    return [{"role": role, "after": roles[:position]} for position, role in enumerate(roles)]


def _verdict(survey: Survey) -> str:
    lines = _describe_failures(survey.site_roles)
    outcome = "No node among those takes new jobs. The other hosts are up to date."
    return "\n".join([*lines, outcome, f"  Fix: {_FIX}"]) if lines else ""


FEATURE = Feature(
    check_hosts=_check_hosts,
    plan=_plan,
    plan_cluster=lambda site, survey, model: {"failed_site_roles": _verdict(survey)},
    summary=lambda site, survey: _describe_failures(survey.site_roles),
)

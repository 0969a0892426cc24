"""The checks that need the hardware, and the plan for the roles that configure and start Slurm."""

from typing import Any

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._cluster import (
    change_checks,
    daemons,
    drain_and_resume,
    hardware_checks,
    host_record,
    rehearsal_conf,
    system_checks,
)
from slurmwright._cluster.model import has_readable_hardware, model_cluster
from slurmwright._cluster.setting_warnings import warn_of_unworkable
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._run import rehearsal, summary
from slurmwright._run.features import FEATURES, joined


def plan_cluster(site: Site, survey: Survey, check_mode: bool, report: Report) -> dict[str, Any]:
    releases = system_checks.check_systems(site, survey.probes, report)
    report.raise_if_refused()
    model = model_cluster(site, survey, releases[site.controller], check_mode, report)
    cluster, fit = model.cluster, set(survey.reached) - model.unfit.keys()
    present = [node for node in cluster.nodes if node.name in fit]
    for node in present:
        if has_readable_hardware(site, node.name, survey.probes[node.name], check_mode):
            hardware_checks.check_node(cluster, node, survey.probes[node.name], report)
    hardware_checks.check_plugins(cluster, site.controller, survey.probes[site.controller], report)
    rehearsal_conf.check_database_keys(cluster, report)
    warn_of_unworkable(site, cluster, report)
    change = change_checks.check_change(site, survey, model, report)
    report.raise_if_refused()

    to_rehearse = rehearsal.plan_rehearsal(site, survey, model, change, check_mode, report)
    report.raise_if_refused()
    planned = drain_and_resume.plan_service(site, survey, model, change, report)
    return {
        "files": [ManagedFile(path=f"/etc/slurm/{name}", content=text) for name, text in model.files.items()],
        "record": ManagedFile(path=host_record.PATH, content=host_record.dump(model.record)),
        "change": change_checks.for_roles(site, survey, model, change) | {"rehearsal": to_rehearse},
        **daemons.plan_daemons(site, survey, model, change, releases),
        "service": planned,
        "verify": drain_and_resume.plan_verification(site, survey, model, change, planned["admit"]["nodes"]),
        "summary": summary.describe(site, cluster, survey, model.left_out),
        "next_steps": summary.next_steps(site, cluster),
        **joined(feature.plan_cluster(site, survey, model) for feature in FEATURES),
    }

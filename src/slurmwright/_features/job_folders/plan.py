"""Checks the nodes' disks for $SLURM_TMPDIR, and plans the prolog that makes it."""

from dataclasses import asdict

from slurmwright._base.templating import render_template
from slurmwright._cluster.feature import Feature, Plan, Run


def _check_hosts(run: Run) -> None:
    for host in [] if run.survey.is_maintenance else run.survey.prepared:
        if host in run.site.nodes and (server := run.survey.probes[host]["software"]["shared_from"]):
            cause = f"it lies on {server}, where one node's clean-up would delete another's files"
            run.report.refuse("slurm_local_scratch", cause, "Name a folder on each node's own disk.", [host])


def _plan(run: Run) -> Plan:
    return {"job_folders": asdict(run.site.job_folders) | {"scripts": run.site.job_folders.slurm_settings}}


FEATURE = Feature(
    check_hosts=_check_hosts,
    plan=_plan,
    slurm_keys=lambda site, slurm, nodes: site.job_folders.slurm_settings,
    guide=lambda site, cluster: [render_template("guide/job_folders.md", site=site)],
    switched_on=lambda site: ["$SLURM_TMPDIR"] if site.job_folders.for_jobs else [],
)

"""Checks that a hand-built cluster may be taken over, and can be with its jobs running."""

from slurmwright._base.faults import Report
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings

WAY_OVER = "docs/import.md shows the way over."

_WAYS = {
    "SlurmUser": "Stop slurmctld, give its state folder and logs to a user slurm, and set SlurmUser=slurm.",
    "AuthType": "With no job running, change it to auth/munge by hand.",
    "SlurmdUser": "With no job running, take the key out by hand.",
}


def check_take_over(site: Site, survey: Survey, live: Settings, report: Report) -> None:
    hand_built = [host for host, probe in survey.probes.items() if probe["slurm"]["has_foreign_config"]]
    if not hand_built:
        return
    if not site.takes_over:
        fix = "Write an inventory that takes it over with `slurmwright import`, or move the file away."
        report.refuse("/etc/slurm/slurm.conf", "Slurmwright did not write it", fix, hand_built)
        return
    if not live["SlurmctldHost"]:
        cause = f"these hosts belong to a cluster, but {site.controller} has no slurm.conf of it"
        report.refuse("slurm_take_over", cause, "List that cluster's controller first.", hand_built)
    for host in hand_built:
        for cause in survey.probes[host]["slurm"]["in_the_way"]:
            report.refuse(
                "slurm_take_over", cause, "Go back to the package's defaults, and restart the daemon.", [host]
            )
    if site.controller in hand_built:
        _check_controller(site, survey, live, report)


def _check_controller(site: Site, survey: Survey, live: Settings, report: Report) -> None:
    if (head := live["SlurmctldHost"].partition("(")[0]) and head.lower() not in _names_of(site, survey):
        cause = f"the cluster's controller is {head}, and {site.controller} is listed first"
        report.refuse("slurm_take_over", cause, f"List {head} first in slurm_controller.")
    for key, way in _WAYS.items():
        found = live.get(key, "root" if key == "SlurmUser" else "")
        if found not in config.FIXED[key] and f"auth/{found}" not in config.FIXED[key]:
            report.refuse(
                "slurm_take_over",
                f"the cluster has {key}={found}, and Slurmwright supports only {config.FIXED[key][0]}",
                way,
            )
    if survey.outside_limit or survey.request.nodes:
        report.refuse(
            "slurm_take_over", "the take-over is for all hosts at once", "Run site.yml with no --limit."
        )
    if site.accounting and survey.live["has_database"]:
        cause = "the controller has a slurmdbd.conf of the site's own, which it would replace"
        report.refuse("slurm_accounting", cause, "Leave it off, and keep the AccountingStorage keys.")


def _names_of(site: Site, survey: Survey) -> set[str]:
    network = survey.probes[site.controller]["network"]
    names = {site.controller.lower(), network["hostname"].lower()}
    return {"localhost", *names, *(name.partition(".")[0] for name in names), *network["addresses"]}

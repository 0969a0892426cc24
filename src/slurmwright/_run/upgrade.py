"""The stage of upgrade.yml that follows the fetching of the packages."""

import re
from typing import Any

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._base.typed_dicts.upgrade import FetchedPackages
from slurmwright._cluster.restarts import announcement
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.upgrade.plan import checks, steps
from slurmwright._run.configure import plan_cluster


def plan_upgrade(
    site: Site, survey: Survey, fetched: dict[str, FetchedPackages], report: Report
) -> dict[str, Any]:
    checks.check_fetched(site, survey, fetched, report)
    report.raise_if_refused()
    cluster = plan_cluster(site, steps.as_upgraded(site, survey, fetched), False, report)
    if not _is_live(cluster["files"], survey):
        cause = "the inventory has changes to Slurm's configuration that are not live yet"
        report.refuse("upgrade.yml", cause, "Run site.yml first, which moves no Slurm.")
        report.raise_if_refused()
    return cluster | {"upgrade": steps.plan_steps(site, survey, fetched, cluster)}


def _is_live(planned: list[ManagedFile], survey: Survey) -> bool:
    """But for the comment that names the release, which the next site.yml brings up to date."""

    def settings(text: str | None) -> str:
        return re.sub(r"(?m)^# Written for Slurm .*", "", text or "")

    files = survey.live["files"]
    is_announced = survey.live["announced"] == announcement(files) and not survey.live["unfinished"]
    return is_announced and all(
        settings(file["content"]) == settings(files.get(file["path"].rpartition("/")[2])) for file in planned
    )

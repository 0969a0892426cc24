"""Which host gets which of the site's own files."""

from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._cluster.daemons import shares_files
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.model import Model
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.site_files import settings


def private_files_for(site: Site, host: str) -> list[str]:
    roles = host in site.controllers, host in site.nodes
    return [path for path in site.files.private if settings.is_needed(path, site.config, *roles)]


def _plan_host(run: Run, host: str) -> Plan:
    site = run.site
    folders = (settings.FOLDER, f"{run.survey.probes[host]['slurm']['config_folder']}/")
    shared = [*site.public_files, *site.files.private] if shares_files(site, run.survey, host) else []
    return {
        "private_files": private_files_for(site, host),
        # The controller writes these.
        "files_of_others": [path for path in shared if path.startswith(folders)],
    }


def _plan_cluster(site: Site, survey: Survey, model: Model) -> Plan:
    return {
        "site_files": [ManagedFile(path=path, content=text) for path, text in site.public_files.items()],
        "private_files": {"paths": list(site.files.private), "digest": site.files.digest},
    }


FEATURE = Feature(
    check_inventory=lambda site, report: settings.check_privacy(
        site.files, site.config, site.configless, report
    ),
    plan_probe=lambda site: {"site_files": list(site.files.public) if site.takes_over else []},
    plan_host=_plan_host,
    plan_cluster=_plan_cluster,
)

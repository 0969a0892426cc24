"""Which host gets which of the site's own files."""

from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._cluster.feature import Feature, Plan
from slurmwright._cluster.model import Model
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.site_files import settings


def private_files_for(site: Site, host: str) -> list[str]:
    roles = host in site.controllers, host in site.nodes
    return [path for path in site.files.private if settings.is_needed(path, site.config, *roles)]


def _plan_cluster(site: Site, survey: Survey, model: Model) -> Plan:
    return {
        "site_files": [ManagedFile(path=path, content=text) for path, text in site.public_files.items()],
        "private_files": {"paths": list(site.files.private), "digest": site.files.digest},
    }


FEATURE = Feature(
    check_inventory=lambda site, report: settings.check_privacy(
        site.files, site.config, site.configless, report
    ),
    plan_host=lambda run, host: {"private_files": private_files_for(run.site, host)},
    plan_cluster=_plan_cluster,
)

"""Plans the rehearsal, which module_utils/_slurmwright/rehearsal/ carries out on the controller."""

import re

from slurmwright._base import hostlist
from slurmwright._base.faults import Report, name_hosts
from slurmwright._base.typed_dicts.rehearsal import RehearsalPlan
from slurmwright._cluster import change_checks, group_members
from slurmwright._cluster.change import Change
from slurmwright._cluster.model import Model
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.rehearsal_conf import trial_files
from slurmwright._cluster.restarts import announcement
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting.plan import associations
from slurmwright._features.reservations import plan as reservations
from slurmwright._features.site_files import settings as site_files
from slurmwright._slurm.queue import UnknownQueue

_SAFE_WAY = "Keep the old setting until these jobs have run, or change them with scontrol update JobId=ID."


def plan_rehearsal(
    site: Site, survey: Survey, model: Model, change: Change, is_early: bool, report: Report
) -> RehearsalPlan:
    """With `is_early`, remove_node.yml has not waited for its nodes' jobs yet."""
    cluster = model.cluster
    earlier = [*change_checks.maybe_live(survey), survey.live["last_good"]] if change.reconfigures else []
    old = [files for n, files in enumerate(earlier) if "slurm.conf" in files and files not in earlier[:n]]
    is_unread = isinstance(survey.queue, UnknownQueue) or survey.is_restoring
    return {
        "old": [trial_files(read_files(files, cluster.release)) for files in old],
        "new": _beside_slurm_conf(site) | trial_files(cluster),
        "reloads": True,
        "new_programs": None,
        "announcement": announcement(model.files),
        "state_folder": site.state_folder,
        "associations": associations.plan_associations(site, survey, cluster, is_early, report),
        "reservations": reservations.plan_reservations(site, survey, cluster, report),
        "groups": group_members.for_rehearsal(site, survey),
        "jobs_on_nodes": {job.id: hostlist.fold(job.nodes) for job in survey.jobs_on_nodes if is_unread},
        "leaving_nodes": sorted(survey.request.nodes_if("remove_node")) if is_early else [],
        "cancels_waiting_jobs": site.operations.kill_jobs,
        "may_lose_jobs": site.operations.allow_job_loss,
        "safe_way": _safe_way(survey, change),
    }


def _beside_slurm_conf(site: Site) -> dict[str, str]:
    """A private file may not be on the controller yet, so the trial includes none."""
    private = "|".join(map(re.escape, site.files.private))
    names = {
        path.removeprefix(site_files.FOLDER): re.sub(rf"(?im)^include[ \t]+({private})[ \t]*$", "", text)
        for path, text in site.public_files.items()
    }
    return {name: text for name, text in names.items() if "/" not in name}


def _safe_way(survey: Survey, change: Change) -> str:
    ways = [_SAFE_WAY]
    for name in sorted(change.dropped_partitions)[:1]:
        ways.append(f"To empty a partition, keep it in slurm_partitions, as {name}: {{State: DRAIN}}.")
    if dropped := change.dropped_nodes - survey.request.nodes_if("remove_node"):
        ways.append(
            f"To take {name_hosts(dropped)} out, use playbooks/remove_node.yml, which waits for jobs."
        )
    return " ".join(ways)

"""Plans the way from the live cluster to the modelled one, and refuses a change that would harm jobs."""

from typing import Any

from slurmwright._base import hostlist
from slurmwright._base.faults import Report
from slurmwright._base.inventory import CONTROLLER
from slurmwright._base.typed_dicts.change import StateLocation, StateMove
from slurmwright._cluster import change, group_members, rehearsal_conf
from slurmwright._cluster.change import Change
from slurmwright._cluster.members import short_name
from slurmwright._cluster.model import Model
from slurmwright._cluster.parse_conf import read_files, with_includes
from slurmwright._cluster.restarts import announcement
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.job_folders import settings as job_folders
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.queue import UnknownQueue, name_jobs


def live_files(survey: Survey) -> dict[str, str]:
    """A file that was deleted by hand is taken to be the last good one."""
    return _joined(survey, {**survey.live["last_good"], **survey.live["files"]})


def _joined(survey: Survey, files: dict[str, str]) -> dict[str, str]:
    return {name: with_includes(text, survey.live["includes"]) for name, text in files.items()}


def maybe_live(survey: Survey) -> list[dict[str, str]]:
    unfinished = survey.live["unfinished"]
    both = (_joined(survey, unfinished["files"] if unfinished else {}), live_files(survey))
    return [files for files in both if "slurm.conf" in files]


def check_change(site: Site, survey: Survey, model: Model, report: Report) -> Change:
    live = survey.live
    is_owed = bool(live["unfinished"]) or (
        live["announced"] != announcement(model.files) and live["files"] == model.files
    )
    absent = model.cluster.node_names.difference(survey.reached).union(model.unfit)
    planned = change.plan_change(
        maybe_live(survey),
        model.files,
        model.cluster.release,
        survey.queue,
        survey.running_jobs,
        is_owed,
        absent,
        controller_aliases(site, survey),
    )
    if not site.operations.allow_job_loss:
        change.refuse_harm(planned, report)
    elif planned.jobs_at_risk:
        report.warn("slurm_allow_job_loss", f"this run may end {name_jobs(planned.jobs_at_risk)}.")
    _check_shards_that_go(survey, model, report)
    left_out = [host for host in site.controllers if host in survey.outside_limit]
    if left_out and (model.files != live["files"] or live["unfinished"]):
        cause = "Slurm's configuration has to change, but the controller is left out"
        report.refuse("--limit", cause, f"Add {','.join(left_out)} to --limit.")
    if spared := nodes_without_scripts(survey, model).difference(survey.unreachable):
        cause = (
            "jobs are about to need a new prolog or other files, and this run would not install them there"
        )
        setting = "slurm_job_tmpdir, slurm_pyxis_package or slurm_files"
        report.refuse(setting, cause, "Run site.yml once with no --limit.", spared)
    if planned.reconfigures and (away := set(site.controllers).intersection(survey.unreachable)):
        cause = "it cannot be reached, and would take over with the old files, which could end jobs"
        fix = f"Bring it back. If it is gone for good, take it out of {CONTROLLER}."
        report.refuse("backup controller", cause, fix, away)
    return planned


def _check_shards_that_go(survey: Survey, model: Model, report: Report) -> None:
    """slurmctld 24.11 crashes at each start while it remembers a shard job on a node that has no shards."""
    used = {node for nodes in survey.live["nodes_of_shard_jobs"] for node in hostlist.expand(nodes)}
    if bare := [
        n.name for n in model.cluster.nodes if n.name in used and "shard" not in n.settings.get("Gres", "")
    ]:
        cause = "it would lose its shards while Slurm still remembers jobs on them, and slurmctld would crash"
        fix = "Drain it, and run again MinJobAge after its last shard job: 5 minutes by default."
        report.refuse("slurm_gpu_shards", cause, fix, bare)


def controller_aliases(site: Site, survey: Survey) -> frozenset[str]:
    networks = [survey.probes[host]["network"] for host in site.controllers if host in survey.probes]
    names = [*site.controllers, *(network["hostname"] for network in networks)]
    addresses = [address for network in networks for address in network["addresses"]]
    return frozenset([*names, *map(short_name, names), *addresses, "localhost", "127.0.0.1"])


def nodes_without_scripts(survey: Survey, model: Model) -> frozenset[str]:
    """Those that the run leaves alone, if it is the one that changes our prolog or slurm_files."""
    cluster = model.cluster
    if not (cluster.files_digest or job_folders.are_added({}, cluster.settings)):
        return frozenset()
    is_added = any(
        job_folders.are_added(live.settings, cluster.settings)
        or cluster.files_digest not in ("", live.files_digest)
        for live in (read_files(files, cluster.release) for files in maybe_live(survey))
    )
    return cluster.node_names.difference(survey.prepared) if is_added else frozenset()


def check_scripts(site: Site, survey: Survey, live: Settings, report: Report) -> None:
    """The trial runs no script, and one that is missing fails every job or drains its node."""
    for keys, hosts in (
        (rehearsal_conf.NODE_SCRIPTS, site.nodes),
        (rehearsal_conf.CONTROLLER_SCRIPTS, site.controllers),
    ):
        for key, path in rehearsal_conf.scripts_among(keys, site.config).items():
            lacking = [h for h in survey.probes if h in hosts and path in survey.probes[h]["missing_scripts"]]
            cause = f"{path} is missing or cannot be run"
            if lacking and live["SlurmctldHost"] and live.get(key) != site.config[key]:
                report.refuse(f"slurm_config.{key}", cause, "Install it first, or correct the path.", lacking)
            elif lacking:
                report.warn(f"slurm_config.{key}", f"{cause}.", lacking)


def scripts_to_probe(site: Site) -> list[str]:
    scripts = rehearsal_conf.scripts_among(
        (*rehearsal_conf.NODE_SCRIPTS, *rehearsal_conf.CONTROLLER_SCRIPTS), site.config
    )
    return [path for path in scripts.values() if path not in (config.HEALTH_PROGRAM, *site.files.paths)]


def needs_rehearsal(site: Site, survey: Survey, planned: Change) -> bool:
    if planned.reconfigures or isinstance(survey.queue, UnknownQueue):
        return True
    return bool(group_members.describe_leavers(site, survey))


def for_roles(site: Site, survey: Survey, model: Model, planned: Change) -> dict[str, Any]:
    cluster = model.cluster
    may_change = site.controller in survey.reached
    is_guarded = planned.reconfigures and may_change
    # These cannot show whether the change is good.
    excused = {
        *survey.unreachable,
        *model.unfit,
        *planned.added_nodes,
        *planned.restarts_slurmd & planned.absent,
    }
    # A take-over has checked that the hosts have these files already.
    is_known = survey.probes[site.controller]["slurm"]["has_foreign_config"] and not site.files.private
    untried = planned.needs_test_job - ({"slurm_files"} if is_known else set())
    return {
        "heading": f"Plan for Slurm {planned.release}:",
        "lines": change.describe(planned),
        "at_risk": change.name_jobs_at_risk(planned),
        "must_rehearse": may_change and needs_rehearsal(site, survey, planned),
        "dropped_partitions": sorted(planned.dropped_partitions),
        "needs_test_job": [] if site.operations.allow_job_loss else sorted(untried),
        "has_hazards": bool(planned.hazards),
        "is_guarded": is_guarded,
        "witnesses": sorted(cluster.node_names - excused) if is_guarded else [],
        "state": _state_move(maybe_live(survey), model),
    }


def _state_move(earlier: list[dict[str, str]], model: Model) -> StateMove | None:
    """Where slurmctld's saved state is and whose it is, before and after, if that changes."""
    after = _state_location(model.cluster.settings)
    for files in (files for files in earlier if files != model.files):
        settings = read_files(files, model.cluster.release).settings
        before = _state_location(model.cluster.settings | settings)
        if before != after:
            return {"before": before, "after": after}
    return None


def _state_location(settings: Settings) -> StateLocation:
    return {"folder": settings["StateSaveLocation"], "cluster_name": settings["ClusterName"]}

"""Compares the live configuration with the new one, and gives the least that must happen."""

import re
from dataclasses import dataclass, field

from slurmwright._base.faults import Report, name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._base.release import Release
from slurmwright._cluster import restarts
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.hazards import Hazard, changes_to_how_jobs_start, find_hazards
from slurmwright._cluster.parse_conf import read_files
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.queue import Job, Queue, UnknownQueue, name_jobs

OVERRIDE = "Or accept the loss with -e slurm_allow_job_loss=true."
_MOST_DIFFERENCES = 12
_TAKES_AWAY = re.compile(r"^Remove | to (its default|none)\b")


@dataclass
class Change:
    release: Release
    is_first: bool
    absent: frozenset[str]
    differences: list[str] = field(default_factory=list)
    reconfigures: bool = False
    restarts_slurmctld: bool = False
    restarts_slurmd: set[str] = field(default_factory=set)
    added_nodes: set[str] = field(default_factory=set)
    altered_nodes: set[str] = field(default_factory=set)
    dropped_partitions: set[str] = field(default_factory=set)
    dropped_nodes: set[str] = field(default_factory=set)
    needs_test_job: set[str] = field(default_factory=set)
    # Each with the jobs that it hits.
    hazards: list[tuple[Hazard, Queue]] = field(default_factory=list)

    @property
    def jobs_at_risk(self) -> list[Job]:
        known = (jobs for _, jobs in self.hazards if not isinstance(jobs, UnknownQueue))
        return list(dict.fromkeys(job for jobs in known for job in jobs))


def plan_change(
    maybe_live: list[dict[str, str]],
    files: dict[str, str],
    release: Release,
    queue: Queue,
    running: Queue,
    is_unfinished: bool = False,
    absent: frozenset[str] = frozenset(),
    controller_aliases: frozenset[str] = frozenset(),
) -> Change:
    """`maybe_live` holds each set of files that a daemon may be running on: two after an interrupted run.

    `absent` holds the nodes that the run leaves alone.
    """
    change = Change(release, is_first=not maybe_live, absent=absent)
    change.differences += ["Finish what an earlier run began."] * is_unfinished
    hazards: dict[str, Hazard] = {}
    for old in (old for old in maybe_live if old != files or is_unfinished):
        live, new = read_files(old, release), read_files(files, release)
        change.reconfigures = True
        change.differences += [line for line in _differences(live, new) if line not in change.differences]
        controller, nodes = restarts.needed_between(live, new)
        change.restarts_slurmctld |= controller
        change.restarts_slurmd |= nodes
        change.added_nodes |= new.node_names - live.node_names
        change.altered_nodes |= _altered_nodes(live, new)
        change.needs_test_job |= changes_to_how_jobs_start(live, new)
        change.dropped_nodes |= live.node_names - new.node_names
        change.dropped_partitions |= {p.name for p in live.partitions} - {p.name for p in new.partitions}
        do_jobs_wait = isinstance(queue, UnknownQueue) or any(job.is_pending for job in queue)
        hazards |= {
            hazard.what: hazard
            for hazard in find_hazards(live, new, absent, do_jobs_wait, controller_aliases)
        }
    for hazard in hazards.values():
        jobs = queue if hazard.hits_waiting_jobs else running
        hit = jobs if isinstance(jobs, UnknownQueue) else list(filter(hazard.hits, jobs))
        change.hazards.append((hazard, hit))
    return change


def refuse_harm(change: Change, report: Report) -> None:
    for hazard, jobs in change.hazards:
        if isinstance(jobs, UnknownQueue):
            cause = f"{hazard.what}, and slurmctld does not answer to say which jobs that would end"
            report.refuse("jobs", cause, f"Start slurmctld on its present files. {OVERRIDE}")
        elif jobs:
            cause = f"{hazard.what}, which would end or strand {name_jobs(jobs)}"
            report.refuse("jobs", cause, f"{hazard.safe_way} {OVERRIDE}")


def name_differences(change: Change) -> list[str]:
    # Nothing goes unsaid that takes something away.
    others = [line for line in change.differences if not _TAKES_AWAY.search(line)]
    hidden = set(others[_MOST_DIFFERENCES:])
    shown = [line for line in change.differences if line not in hidden]
    shown += [f"And {len(hidden)} more, which --diff shows."] * bool(hidden)
    return shown or ["Only comments or the layout of the files change."]


def describe(change: Change) -> list[str]:
    if not change.reconfigures:
        return ["Start it for the first time."] * change.is_first
    steps = [*["restart slurmctld"] * change.restarts_slurmctld, "reconfigure"]
    if now := change.restarts_slurmd - change.absent:
        steps.append(f"restart slurmd on {name_hosts(now)}")
    lines = [
        *name_differences(change),
        f"Steps: {', then '.join(steps)}{', with no restart' * (len(steps) == 1)}.",
    ]
    if later := change.restarts_slurmd & change.absent:
        lines.append(f"Left to a later run: restart slurmd on {name_hosts(later)}.")
    return lines


def name_jobs_at_risk(change: Change) -> str:
    """Empty if no written rule is in the way."""
    is_unknown = any(isinstance(jobs, UnknownQueue) for _, jobs in change.hazards)
    return "not known" if is_unknown else name_jobs(change.jobs_at_risk)


def _altered_nodes(live: Cluster, new: Cluster) -> set[str]:
    before = {node.name: node for node in live.nodes}
    return {node.name for node in new.nodes if before.get(node.name, node) != node}


def _differences(live: Cluster, new: Cluster) -> list[str]:
    lines = [f"Set {item}." for item in name_changes(_general(live), _general(new))]
    lines += ["Install slurm_files."] * (new.files_digest not in ("", live.files_digest))
    lines += ["Write topology.conf."] * (new.topology_digest not in ("", live.topology_digest))
    for verb, names in (
        ("Add", new.node_names - live.node_names),
        ("Remove", live.node_names - new.node_names),
    ):
        lines += [f"{verb} the node {name_hosts(names)}."] if names else []
    before = {node.name: node.settings for node in live.nodes}
    altered = _altered_nodes(live, new)
    alike = grouped(
        (", ".join(name_changes(before[node.name], node.settings)) or "other lines in gres.conf", node.name)
        for node in new.nodes
        if node.name in altered
    )
    lines += [f"On {name_hosts(names)}, set {what}." for what, names in alike.items()]
    old, planned = (_partitions(cluster, live.node_names & new.node_names) for cluster in (live, new))
    lines += [f"Remove the partition {name}." for name in old if name not in planned]
    for name, settings in planned.items():
        if name not in old:
            lines.append(f"Add the partition {name}.")
        elif items := name_changes(old[name], settings):
            lines.append(f"In the partition {name}, set {', '.join(items)}.")
    return lines


def _general(cluster: Cluster) -> Settings:
    controllers = " and ".join([cluster.settings["SlurmctldHost"], *cluster.backups])
    return cluster.settings | cluster.cgroup_settings | {"SlurmctldHost": controllers}


def _partitions(cluster: Cluster, staying: frozenset[str]) -> dict[str, Settings]:
    return {
        p.name: {"State": "UP"} | p.settings | {"Nodes": name_hosts(p.nodes & staying)}
        for p in cluster.partitions
    }


def name_changes(before: Settings, after: Settings) -> list[str]:
    return [
        f"{key} to {after.get(key, 'its default') or 'none'}"
        + (f" (was {before[key]})" if before.get(key) else "")
        for key in before | after
        if before.get(key) != after.get(key) and not key.endswith("Pass")
    ] + [key for key in before | after if before.get(key) != after.get(key) and key.endswith("Pass")]

"""The changes that harm jobs in ways that a rehearsal cannot show.

The rehearsal has a real slurmctld, but no slurmd and no job's process, and no time passes in it.
"""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from slurmwright._base import hostlist
from slurmwright._base.faults import name_hosts
from slurmwright._cluster.cluster import Cluster
from slurmwright._features.accounting import settings as accounting
from slurmwright._features.job_folders import settings as job_folders
from slurmwright._slurm import config, gpus
from slurmwright._slurm.hardware import layout_in_slurm
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import Node
from slurmwright._slurm.queue import Job

# The rehearsal has a state folder of its own.
_MOVE_THE_STATE = ("ClusterName", "StateSaveLocation")
# slurmd finds and tracks a running job's processes through these.
_STRAND_RUNNING_JOBS = ("ProctrackType", "SelectType", "SlurmdSpoolDir", "SwitchType")
_PORTS = ("SlurmctldPort", "SlurmdPort")

# A wrong value of these fails each job that starts, which only a test job shows.
_START_JOBS = re.compile(
    r"(Srun|Task)?(Prolog|Epilog)\w*|(Task|Mpi|Launch|PrEp|Propagate|Auth|(Job)?AcctGather)\w+"
    r"|PlugStackConfig|PluginDir|JobContainerType|NamespaceType|UsePAM|VSizeFactor"
)

_LET_THE_QUEUE_EMPTY = "Let the queue empty, with scontrol update PartitionName=NAME State=DRAIN."
_LET_THEM_END = "Let the running jobs end, with scontrol update PartitionName=NAME State=DOWN."


@dataclass(frozen=True)
class Hazard:
    what: str
    safe_way: str
    hits: Callable[[Job], bool] = lambda job: True
    # Otherwise `hits` is asked of running jobs alone, which the nodes can name without slurmctld.
    hits_waiting_jobs: bool = False


def find_hazards(
    live: Cluster, new: Cluster, absent: Set[str], do_jobs_wait: bool, controller_aliases: Set[str]
) -> list[Hazard]:
    """`absent` holds the nodes that the run leaves alone.

    `controller_aliases` holds the other names and addresses that lead to the new controllers.
    """
    has_moved = {*new.controller_addresses, *controller_aliases}.isdisjoint(live.controller_addresses)
    move = _of_a_move(f"the controller moves to {new.controller_addresses[0]}", new, absent)
    return [
        *([move] if has_moved else []),
        *_of_settings(live, new, absent),
        *_of_prologs(live, new, absent),
        *_of_nodes(live, new),
        *_of_time(live, new, do_jobs_wait),
    ]


def changes_to_how_jobs_start(live: Cluster, new: Cluster) -> set[str]:
    keys = filter(_START_JOBS.fullmatch, live.settings | new.settings)
    found = {key for key in keys if _effective(live, key) != _effective(new, key)}
    found |= {"cgroup.conf"} if live.cgroup_settings != new.cgroup_settings else set()
    return found | ({"slurm_files"} if new.files_digest not in ("", live.files_digest) else set())


def _effective(cluster: Cluster, key: str) -> str:
    return config.effective(cluster.settings, key, cluster.release)


def _of_settings(live: Cluster, new: Cluster, absent: Set[str]) -> Iterator[Hazard]:
    for key in (*_MOVE_THE_STATE, *_STRAND_RUNNING_JOBS, *_PORTS):
        before, after = _effective(live, key), _effective(new, key)
        if before == after or (before, after) == ("select/cons_res", "select/cons_tres"):
            continue
        what = f"{key} changes from {before} to {after}"
        if key in _MOVE_THE_STATE:
            yield Hazard(what, _LET_THE_QUEUE_EMPTY, hits_waiting_jobs=True)
        elif key in _STRAND_RUNNING_JOBS:
            yield Hazard(what, _LET_THEM_END)
        else:
            yield _of_a_move(what, new, absent)
    if _enforces_accounts_of_the_site(new) and not accounting.has_database(live.settings):
        what = "accounts are enforced from the site's own slurmdbd, which cannot be rehearsed"
        way = "Turn the database on first, and AccountingStorageEnforce in a second run."
        yield Hazard(what, way, hits_waiting_jobs=True)


def _of_a_move(what: str, new: Cluster, absent: Set[str]) -> Hazard:
    """On 22.05, a running job goes on calling the old place. On 24.11 it follows a restarted slurmd."""
    if new.release < (24, 11):
        return Hazard(what, _LET_THEM_END)
    way = f"Bring {name_hosts(absent)} into the run, or let the jobs there end."
    return Hazard(what, way, lambda job: not absent.isdisjoint(job.nodes))


def _enforces_accounts_of_the_site(cluster: Cluster) -> bool:
    is_ours = cluster.settings.get("AccountingStorageHost") == cluster.controller_addresses[0]
    return accounting.has_database(cluster.settings) and accounting.enforces(cluster.settings) and not is_ours


def _of_prologs(live: Cluster, new: Cluster, absent: Set[str]) -> Iterator[Hazard]:
    # slurmd would wait in vain for the prolog of an older job, on a node where that has run no step yet.
    if _runs_prolog_at_allocation(new) and not _runs_prolog_at_allocation(live):
        yield Hazard(
            f"PrologFlags becomes {new.settings['PrologFlags']}, as slurm_ssh_adopt also asks",
            "Let the jobs that span several nodes end.",
            lambda job: len(job.nodes) > 1,
        )
    if absent and job_folders.are_added(live.settings, new.settings):
        yield Hazard(
            f"jobs start to need scripts that {name_hosts(absent)} lacks",
            "Bring those nodes into the run, or let the jobs there end.",
            lambda job: not absent.isdisjoint(job.nodes),
        )


def _runs_prolog_at_allocation(cluster: Cluster) -> bool:
    flags = cluster.settings.get("PrologFlags", "").lower().split(",")
    return not {"alloc", "contain", "x11", "runinjob"}.isdisjoint(flags)


def _of_time(live: Cluster, new: Cluster, do_jobs_wait: bool) -> Iterator[Hazard]:
    """What slurmctld would do to running jobs a while later."""
    if _values_of("OverTimeLimit", live) != _values_of("OverTimeLimit", new):
        way = "Let the jobs that are past their time limit end."
        yield Hazard("OverTimeLimit changes", way, lambda job: job.is_overdue)
    if accounting.ends_jobs_at_limits(new.settings) and not accounting.ends_jobs_at_limits(live.settings):
        cause = "AccountingStorageEnforce gets limits without safe, which ends jobs that are over a budget"
        yield Hazard(cause, f"Add safe to it. Or: {_LET_THEM_END}")
    if _overrun(new) < _overrun(live):
        yield Hazard("ResvOverRun is lowered", _LET_THEM_END)
    if do_jobs_wait and _ends_jobs_to_preempt(new) and not _ends_jobs_to_preempt(live):
        yield Hazard("preemption is turned on while jobs wait", _LET_THEM_END)


def _overrun(cluster: Cluster) -> float:
    minutes = cluster.settings.get("ResvOverRun", "0")
    return int(minutes) if minutes.isdecimal() else float("inf")


def _values_of(key: str, cluster: Cluster) -> set[tuple[str, str]]:
    places: dict[str, Settings] = {"": cluster.settings} | {p.name: p.settings for p in cluster.partitions}
    return {(name, settings[key]) for name, settings in places.items() if key in settings}


def _ends_jobs_to_preempt(cluster: Cluster) -> bool:
    kind, usual = (cluster.settings.get(key, "") for key in ("PreemptType", "PreemptMode"))
    modes = ",".join(each.settings.get("PreemptMode", usual) for each in cluster.partitions).upper()
    # A QOS may have a mode of its own, which no file shows.
    return kind == "preempt/qos" or (
        kind == "preempt/partition_prio" and ("CANCEL" in modes or "REQUEUE" in modes)
    )


def _of_nodes(live: Cluster, new: Cluster) -> Iterator[Hazard]:
    before = {node.name: node for node in live.nodes}
    if reshaped := {n.name for n in new.nodes if n.name in before and _is_reshaped(before[n.name], n)}:
        yield Hazard(
            f"the cores or GPUs of {name_hosts(reshaped)} change",
            f"Drain it (scontrol update NodeName={hostlist.fold(reshaped)} State=DRAIN Reason=hardware), "
            "and let its jobs end.",
            lambda job: not reshaped.isdisjoint(job.nodes),
        )


def _is_reshaped(before: Node, after: Node) -> bool:
    """A hand-written line may say the same in other words, or leave the devices to the node."""
    old, new = ([file for line in node.gpus for file in gpus.listed_files(line)] for node in (before, after))
    return (
        layout_in_slurm(before.settings) != layout_in_slurm(after.settings)
        or _gres_in_order(before) not in (_gres_in_order(after), _without_shards(_gres_in_order(after)))
        or (bool(old) and (not set(old).issuperset(new) or _types(before, new) != _types(after, new)))
        # Slurm knows a running job's cards by their numbers, and NVML numbers them in its own order.
        or (bool(old) and old != new and set(old) == set(new) and (_uses_nvml(before) or _uses_nvml(after)))
    )


def _uses_nvml(node: Node) -> bool:
    return {"AutoDetect": "nvml"} in node.other_gres


def _gres_in_order(node: Node) -> list[tuple[tuple[str, str], int]]:
    """With the types of one kind in another order, Slurm books a running job on the wrong card."""
    counts = gpus.gres_counts(node.settings.get("Gres", ""))
    return sorted(counts.items(), key=lambda item: item[0][0])


def _without_shards(gres: list[tuple[tuple[str, str], int]]) -> list[tuple[tuple[str, str], int]]:
    """A node may get its first ones under running jobs: Slurm shares no card that a job holds whole."""
    return [item for item in gres if item[0][0] != "shard"]


def _types(node: Node, files: list[str]) -> dict[str, str]:
    """Slurm ignores a type that the node's Gres= does not have."""
    named = {kind for name, kind in gpus.gres_counts(node.settings.get("Gres", "")) if name == "gpu"}
    kinds = {file: line.get("Type", "").lower() for line in node.gpus for file in gpus.listed_files(line)}
    return {file: kinds[file] for file in files if kinds.get(file) in named - {""}}

"""A small model of the queue, which says for the plainer edits which jobs they harm."""

import re
from dataclasses import dataclass

from drawn.edits import GONE
from drawn.site import NODES, START

_ACCOUNT_OF = {"demo": "physics", "alice": "biology"}
_CARDS = {"node1": "v100", "node2": "a100"}
_KNOWN = re.compile(
    r"slurm_config\.Licenses"
    r"|slurm_partitions\.\w+(\.(MaxTime|Nodes|MaxNodes|(Allow|Deny)(Accounts|Qos)))?"
    r"|node\d\.(slurm_node\.(Features|RealMemory)|slurm_gpus|is_listed)"
    r"|slurm_accounts\.physics\.QOS"
    r"|slurm_(accounts|qos)\.\w+\.(MaxWall|GrpJobs|GrpTRES|MaxTRES)"
    r"|slurm_reservations\.(upkeep|class\.Users)"
)


@dataclass(frozen=True)
class Expected:
    """Job ids. A refusal must name all of `harmed`, and none but those and `touched`."""

    harmed: set[str]
    touched: set[str]
    must_refuse: bool


def expect(edit, jobs, system):
    """None if the model does not know what this edit does."""
    if edit.is_harmless:
        return Expected(set(), set(), False)
    if edit.name == "slurm_config.MaxJobCount" and edit.value in range(2, len(_ids(jobs))):
        # Slurm 22.05 loads the jobs that are over the limit too.
        return Expected(set(), _ids(jobs), system != "debian12")
    if not _KNOWN.fullmatch(edit.name) or edit.is_silly or _overlaps_the_class(edit):
        return None
    edited = edit.applied_to(START)
    stuck = [job for job in jobs if not _can_start(job.kind, edited)]
    harmed = _ids(job for job in stuck if job.is_waiting)
    # Slurm 24.11 itself turns down an update that would shut a reservation's jobs out.
    harmed = set() if edit.name == "slurm_reservations.class.Users" else harmed
    touched = _ids(stuck) | _ids(job for job in jobs if _is_touched(job, edit))
    if touched:
        touched |= _ids(job for job in jobs if job.kind.is_dependent)
    return Expected(harmed, touched, bool(harmed))


def _ids(jobs):
    return {job.seen["ArrayJobID"] for job in jobs}


def _overlaps_the_class(edit):
    """Slurm turns such a reservation down."""
    return edit.name == "slurm_reservations.upkeep" and edit.value == {"Nodes": "node2", "Users": ["root"]}


def _is_touched(job, edit):
    """It could still start, but a refusal may fairly name it."""
    scope, variable, *keys = edit.path
    if not job.is_waiting and scope in NODES and keys != ["Features"]:
        return scope[-1] in job.seen["NodeList"]
    if variable == "slurm_partitions" and edit.value == GONE:
        return keys[0] in job.kind.partitions.split(",")
    return not job.kind.hours and edit.path[-1] in ("MaxTime", "MaxWall")


def _hours(time):
    if time in (None, "INFINITE"):
        return float("inf")
    days, _, clock = time.rpartition("-")
    return int(days or 0) * 24 + (int(clock.split(":")[0]) if ":" in clock else int(clock) / 60)


def _amount(value):
    """A count, or memory in megabytes."""
    text = str(value)
    return int(text.rstrip("MG")) * (1024 if text.endswith("G") else 1)


def _gpu_count(kind):
    return int(kind.gpus.rpartition(":")[2] or 0)


def _can_start(kind, variables):
    cluster = variables["all"]
    account, qos = _ACCOUNT_OF[kind.user], kind.qos or "normal"
    partitions = [cluster["slurm_partitions"].get(name) for name in kind.partitions.split(",")]
    return (
        _has_licence(kind, cluster["slurm_config"].get("Licenses") or "")
        and qos in cluster["slurm_accounts"][account].get("QOS", ["normal"])
        and (not kind.reservation or kind.user in cluster["slurm_reservations"][kind.reservation]["Users"])
        and _is_within(kind, cluster["slurm_accounts"][account] | cluster["slurm_qos"][qos])
        and any(
            _admits(partition, "Accounts", account)
            and _admits(partition, "Qos", qos)
            and _fits_in(kind, partition, variables)
            for partition in partitions
            if partition
        )
    )


def _has_licence(kind, declared):
    name, _, count = kind.licence.partition(":")
    held = dict(licence.split(":") for licence in declared.split(",") if licence)
    return not name or int(held.get(name, 0)) >= int(count or 1)


def _is_within(kind, limits):
    needs = {
        "gpu": _gpu_count(kind),
        "cpu": kind.nodes,
        "node": kind.nodes,
        "mem": kind.megabytes * kind.nodes,
    }
    caps = [*limits.get("GrpTRES", {}).items(), *limits.get("MaxTRES", {}).items()]
    return (
        (kind.hours or 0) <= _hours(limits.get("MaxWall"))
        and limits.get("GrpJobs") != 0
        and all(needs[resource] <= _amount(cap) for resource, cap in caps)
    )


def _admits(partition, what, name):
    allowed, denied = partition.get(f"Allow{what}", "ALL"), partition.get(f"Deny{what}", "")
    return (allowed == "ALL" or name in allowed.split(",")) and name not in denied.split(",")


def _fits_in(kind, partition, variables):
    members = [partition["Nodes"]] if partition["Nodes"] in NODES else NODES
    usable = [node for node in members if _suits(kind, node, variables)]
    is_short_enough = (kind.hours or 0) <= _hours(partition.get("MaxTime"))
    return is_short_enough and kind.nodes <= min(len(usable), partition.get("MaxNodes", 2))


def _suits(kind, node, variables):
    own, reservations = variables[node], variables["all"]["slurm_reservations"]
    cards = own.get("slurm_gpus", [{"Type": _CARDS[node], "Count": 2}])
    asked_type = kind.gpus.split(":")[1:-1]
    gpus = sum(card.get("Count", 1) for card in cards if asked_type in ([], [card["Type"]]))
    upkeep = reservations.get("upkeep", {})
    is_shut_out = upkeep.get("Nodes") in (node, "ALL") and (
        "Duration" not in upkeep or ("weekly" in upkeep["Flags"] and not kind.hours)
    )
    return (
        own.get("is_listed", True)
        and not is_shut_out
        and kind.feature in ("", *own["slurm_node"].get("Features", ()))
        and kind.megabytes <= _amount(own["slurm_node"]["RealMemory"])
        and _gpu_count(kind) <= gpus
        and kind.required in ("", node)
        and kind.excluded != node
        and (not kind.reservation or reservations[kind.reservation]["Nodes"] == node)
    )

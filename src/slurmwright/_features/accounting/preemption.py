"""Turns preemption on where a QOS or a partition declares it, and refuses what Slurm would ignore."""

import graphlib
from collections.abc import Callable, Collection
from dataclasses import replace

from slurmwright._base.faults import Report
from slurmwright._features.accounting.limits import Limits
from slurmwright._slurm.keys import Settings, number, with_items
from slurmwright._slurm.partitions import Partition

_BY_QOS, _BY_PARTITION = "preempt/qos", "preempt/partition_prio"
_ACTIONS = {"CANCEL", "REQUEUE", "SUSPEND"}
_MODE, _TYPE = "slurm_config.PreemptMode", "slurm_config.PreemptType"

_Refuse = Callable[[str, str, str], None]


def _modes(settings: Settings) -> set[str]:
    return set(settings.get("PreemptMode", "").upper().split(","))


def _kind(config: Settings) -> str:
    name = config.get("PreemptType", "").removeprefix("preempt/")
    return "" if name in ("", "none") else f"preempt/{name}"


def gives_way(settings: Settings) -> bool:
    """For the cluster's, a partition's or a QOS's settings."""
    return bool(_modes(settings) & _ACTIONS)


def complete(
    given: Settings, partitions: list[Partition], qos: dict[str, Limits], takes_over: bool
) -> tuple[Settings, list[Partition]]:
    """slurm_config and the partitions, with the keys that the declared preemption needs."""
    has_preemptor = any(own.get("Preempt") for own in qos.values())
    has_yielder = any(gives_way(partition.settings) for partition in partitions)
    config = dict(given)
    if has_preemptor or "WITHIN" in _modes(given):
        config.setdefault("PreemptType", _BY_QOS)
    # In a cluster that was built by hand, a partition's mode may have had no effect for years.
    elif (has_yielder and not takes_over) or gives_way(given):
        config.setdefault("PreemptType", _BY_PARTITION)
    kind = _kind(config)
    is_declared = {_BY_QOS: has_preemptor or "WITHIN" in _modes(given), _BY_PARTITION: has_yielder}
    if is_declared.get(kind) and not _modes(given) & {*_ACTIONS, "OFF", "CLUSTER"}:
        config |= with_items(config, "PreemptMode", ["REQUEUE"])
        if kind == _BY_PARTITION:
            # Slurm wants a mode for the cluster, which would reach partitions that never asked for one.
            partitions = [
                replace(p, settings=p.settings | {"PreemptMode": p.settings.get("PreemptMode", "OFF")})
                for p in partitions
            ]
    counted = [config, *(qos.values() if kind == _BY_QOS else (p.settings for p in partitions))]
    if gives_way(config) and any("SUSPEND" in _modes(each) for each in counted):
        # Only the gang scheduler resumes a suspended job.
        config |= with_items(config, "PreemptMode", ["GANG"])
    return config, partitions


def check(
    config: Settings, partitions: list[Partition], qos: dict[str, Limits], takes_over: bool, report: Report
) -> None:
    """Takes what `complete` returned."""

    def refuse_idle(setting: str, cause: str, fix: str) -> None:
        # A cluster that was built by hand may have lived with this for years.
        if takes_over:
            report.warn(setting, f"{cause}. {fix}")
        else:
            report.refuse(setting, cause, fix)

    kind = _kind(config)
    if bool(kind) != gives_way(config):
        fix = "Give a partition a PreemptMode or a QOS a Preempt, and remove both keys; or set both."
        report.refuse(
            _MODE if kind else _TYPE, "Slurm needs both PreemptType and PreemptMode, or neither", fix
        )
        return
    if len(_modes(config) & _ACTIONS) > 1 or _modes(config) >= {"GANG", "WITHIN"}:
        report.refuse(_MODE, f"Slurm cannot combine {config['PreemptMode']}", "Keep one way to preempt.")
    _check_qos(kind, qos, report)
    _check_partitions(kind, config, partitions, refuse_idle, report)
    if not kind:
        for key in ("PreemptExemptTime", "PreemptParameters"):
            if config.get(key):
                report.warn(f"slurm_config.{key}", "it has no effect, since nothing is preempted.")
        return
    modes = set().union(*map(_modes, [config, *qos.values(), *(p.settings for p in partitions)]))
    if "SUSPEND" in modes:
        report.warn("PreemptMode", "a suspended job keeps its GPUs and its memory, so only CPUs are freed.")
    if "REQUEUE" in modes and config.get("JobRequeue") == "0":
        report.warn("slurm_config.JobRequeue", "it is off, so a preempted job is cancelled, not requeued.")


def check_tags(config: Settings, live: Settings, tags: Collection[str], report: Report) -> None:
    """`--tags accounting` writes the database, but not slurm.conf."""
    leaves_files = "accounting" in tags and "slurm" not in tags and "all" not in tags
    if leaves_files and _kind(config) == _BY_QOS and _kind(live) != _BY_QOS:
        cause = f"Preempt needs PreemptType={_BY_QOS} in slurm.conf, which --tags accounting does not write"
        report.refuse("slurm_qos", cause, "Run site.yml once without --tags.")


def _check_qos(kind: str, qos: dict[str, Limits], report: Report) -> None:
    victims = {name: own["Preempt"].split(",") for name, own in qos.items() if own.get("Preempt")}
    try:
        graphlib.TopologicalSorter(victims).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        cause = f"{' preempts '.join(circle)}, and Slurm takes no such circle"
        report.refuse(f"slurm_qos.{circle[0]}.Preempt", cause, "Break the circle.")
    preempted = set().union(*victims.values())
    for name, own in qos.items():
        setting = f"slurm_qos.{name}"
        if name in victims and kind != _BY_QOS:
            cause = f"it has no effect, since PreemptType is {kind or 'turned off'}"
            report.refuse(f"{setting}.Preempt", cause, "Remove PreemptType from slurm_config.")
        elif gives_way(own) and kind != _BY_QOS:
            fix = f"Name {name} in the Preempt of another QOS, or remove this key."
            report.refuse(f"{setting}.PreemptMode", "it has no effect, since no QOS preempts this one", fix)
        elif name not in preempted and (gives_way(own) or number(own, "GraceTime")):
            key = "PreemptMode" if gives_way(own) else "GraceTime"
            message = "it is for the QOS that is preempted, and no declared QOS preempts this one."
            report.warn(f"{setting}.{key}", message)


def _tier(partition: Partition) -> int:
    tiers = (number(partition.settings, key) for key in ("Priority", "PriorityTier"))
    return next((tier for tier in tiers if tier is not None), 1)


def _check_partitions(
    kind: str, config: Settings, partitions: list[Partition], refuse_idle: _Refuse, report: Report
) -> None:
    preempted = [
        low.name
        for low in partitions
        if kind == _BY_PARTITION
        and gives_way(config | low.settings)
        and any(_tier(high) > _tier(low) and not high.nodes.isdisjoint(low.nodes) for high in partitions)
    ]
    outranking = "no partition with a higher PriorityTier shares its nodes"
    if kind == _BY_PARTITION and not preempted:
        name = next((p.name for p in partitions if gives_way(p.settings)), None)
        fix = "Give the partition that is to preempt a higher PriorityTier, or remove this key."
        if name:
            refuse_idle(f"slurm_partitions.{name}.PreemptMode", f"it has no effect, since {outranking}", fix)
        else:
            cause = "it has no effect, since no QOS has a Preempt and no partition can preempt another"
            refuse_idle(_MODE, cause, fix)
    for partition in partitions:
        setting, own = f"slurm_partitions.{partition.name}", partition.settings
        if gives_way(own) and kind != _BY_PARTITION:
            cause = f"it has no effect, since PreemptType is {kind or 'turned off'}"
            fix = "Slurm preempts by QOS or by partition, never by both. Keep one, and leave PreemptType out."
            if not kind:
                fix = f"Remove this key, or set PreemptType: {_BY_PARTITION} in slurm_config."
            refuse_idle(f"{setting}.PreemptMode", cause, fix)
        elif kind == _BY_QOS and "OFF" in _modes(own):
            report.warn(f"{setting}.PreemptMode", "with preempt/qos, only a job's QOS can protect it.")
        elif gives_way(own) and preempted and partition.name not in preempted:
            report.warn(f"{setting}.PreemptMode", f"it has no effect, since {outranking}.")
        elif number(own, "GraceTime") and partition.name not in preempted:
            report.warn(f"{setting}.GraceTime", "it has no effect, since no partition preempts this one.")
        if "GANG" in _modes(own) and "GANG" not in _modes(config):
            cause = "Slurm takes GANG only for the whole cluster"
            refuse_idle(f"{setting}.PreemptMode", cause, "Move it to slurm_config.")

"""The files for a trial slurmctld, which must touch nothing outside its own folder."""

import ipaddress
import itertools
import re
from dataclasses import replace

from slurmwright._base.faults import Report
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.render_conf import render_files
from slurmwright._features.accounting import settings as accounting
from slurmwright._features.accounting.limits import BUILT_IN_TRES
from slurmwright._slurm import config, gpus
from slurmwright._slurm.keys import Settings, without_empty
from slurmwright._slurm.nodes import Node
from slurmwright._slurm.partitions import Partition

# The rehearsal puts the trial's own folder here, and the address of its own slurmdbd or of none.
FOLDER = "@TRIAL@"
_DATABASE_HOST = "@DATABASE@"
_UNROUTED = ipaddress.ip_network("198.18.0.0/15")

# What the trial cannot try. Every key that needs the outside is listed here, and nowhere else.
_OWN_PLACE = {
    "SlurmctldHost": "trial(127.0.0.2)",
    "StateSaveLocation": f"{FOLDER}/state",
    # slurmctld ends the process that it finds in this file.
    "SlurmctldPidFile": f"{FOLDER}/state/pid",
    "SlurmctldLogFile": f"{FOLDER}/state/log",
    # Its nodes never answer, and must keep their jobs.
    "SlurmdTimeout": "0",
}
# Of two values for one of these, Slurm takes the first.
_NO_SCHEDULING = "sched_interval=-1,bf_interval=-1"
_OTHER_PLACES = (
    *("SlurmctldAddr", "SlurmSchedLogFile", "SlurmSchedLogLevel", "FederationParameters"),
    *("AccountingStorageBackupHost", "AccountingStorageExternalHost", "AccountingStoragePass"),
)
_DATABASE = ("AccountingStor", "PriorityWeightTRES", "TrackWCKey")
_DATABASE_IN_PARTITIONS = (
    "QOS",
    "AllowQos",
    "DenyQos",
    "AllowAccounts",
    "DenyAccounts",
    "TRESBillingWeights",
)
# JWT's key lies in the real state folder.
_SERVICES = ("JobComp", "AuthAlt", "BurstBuffer", "AcctGatherProfileType", "NodeFeaturesPlugins")
_POWER_SAVING = ("Suspend", "Resume")
NODE_SCRIPTS = ("Prolog", "Epilog", "TaskProlog", "TaskEpilog", "HealthCheckProgram", "UnkillableStepProgram")
CONTROLLER_SCRIPTS = (
    "JobSubmitPlugins",
    "PrologSlurmctld",
    "EpilogSlurmctld",
    "MailProg",
    "ResumeProgram",
    "ResumeFailProgram",
    "SuspendProgram",
    "ResvProlog",
    "ResvEpilog",
    "SlurmctldPrimaryOnProg",
    "SlurmctldPrimaryOffProg",
)

_OWN_TRES = ("gres/", "license/", "bb/", "ic/")


def trial_files(cluster: Cluster) -> dict[str, str]:
    """`without_database` is a second slurm.conf, for a trial with no slurmdbd and no saved accounts."""
    whole_keys = {
        *_OTHER_PLACES,
        "CliFilterPlugins",
        *NODE_SCRIPTS,
        *CONTROLLER_SCRIPTS,
        "HealthCheckInterval",
    }
    kept = _without(cluster.settings, (*_SERVICES, *_POWER_SAVING))
    settings = {key: value for key, value in kept.items() if key not in whole_keys} | _OWN_PLACE
    settings["SchedulerParameters"] = f"{_NO_SCHEDULING},{settings.get('SchedulerParameters', '')}".rstrip(
        ","
    )
    trial = replace(
        cluster,
        settings=settings | {"AccountingStorageHost": _DATABASE_HOST},
        nodes=[_with_devices(_with_address(node, number)) for number, node in enumerate(cluster.nodes, 1)],
        partitions=_partitions_without(cluster, _POWER_SAVING),
        backups=[],
    )
    plain = replace(
        trial,
        settings=_without(settings, _DATABASE),
        partitions=_partitions_without(trial, _DATABASE_IN_PARTITIONS),
    )
    files = render_files(plain)
    return (
        render_files(trial) | {"without_database": files["slurm.conf"]}
        if accounting.has_database(settings)
        else files
    )


def _partitions_without(cluster: Cluster, prefixes: tuple[str, ...]) -> list[Partition]:
    return [replace(each, settings=_without(each.settings, prefixes)) for each in cluster.partitions]


def _with_address(node: Node, number: int) -> Node:
    """The trial has no DNS, and slurmctld 24.11 spends seconds on each name that it cannot look up."""
    if re.fullmatch(r"[0-9.]+", node.settings.get("NodeAddr", "")):
        return node
    return replace(node, settings=node.settings | {"NodeAddr": str(_UNROUTED[number])})


def _with_devices(node: Node) -> Node:
    """No slurmd tells the trial of the GPUs, and Slurm loses count of those that have no file."""
    other_gres = [
        {k: v for k, v in line.items() if k != "AutoDetect"} for line in node.other_gres if "Name" in line
    ]
    lines = [
        {k: v for k, v in line.items() if k != "AutoDetect"} for line in node.gpus if gpus.has_devices(line)
    ]
    typed = {line.get("Type", "").lower() for line in lines}
    items = [item for item in gpus.gres_items(node.settings.get("Gres", "")) if item[0] == "gpu"]
    if sum(count for _, _, count in items) > sum(len(gpus.listed_files(line)) for line in lines):
        # Such as MIG slices beside whole cards.
        numbers = itertools.count(1000 if lines else 0)
        lines += [
            without_empty({"Type": kind, "File": f"/dev/nvidia{next(numbers)}"})
            for _, kind, count in items
            for _ in range(0 if kind.lower() in typed else count)
        ]
    return replace(node, gpus=lines, other_gres=other_gres)


def _without(settings: Settings, prefixes: tuple[str, ...]) -> Settings:
    return {key: value for key, value in settings.items() if not key.startswith(prefixes)}


def scripts_among(keys: tuple[str, ...], given: Settings) -> Settings:
    """Those that must lie on the host itself. Configless Slurm serves a name without a slash."""
    is_lua = "lua" in given.get("JobSubmitPlugins", "").replace("job_submit/", "").split(",")
    paths = given | {"JobSubmitPlugins": "/etc/slurm/job_submit.lua" * is_lua}
    # Prolog and Epilog may be patterns, which need not match anything.
    return {key: paths[key] for key in keys if re.fullmatch(r"/[^*?\[]*", paths.get(key, ""))}


def check_database_keys(cluster: Cluster, report: Report) -> None:
    """What slurmctld would find wrong with the keys that a trial without a database leaves out."""
    settings = cluster.settings
    has_database = accounting.has_database(settings)
    tracked = set(settings.get("AccountingStorageTRES", "").lower().split(","))
    if not has_database:
        if any(kind.startswith(_OWN_TRES) for kind in tracked):
            fix = "Remove it, or set slurm_accounting: true."
            report.refuse("slurm_config.AccountingStorageTRES", "it needs the accounting database", fix)
        for name in (partition.name for partition in cluster.partitions if "QOS" in partition.settings):
            report.warn(f"slurm_partitions.{name}.QOS", "it has no effect without the accounting database.")
    weights = {
        f"slurm_partitions.{p.name}.TRESBillingWeights": p.settings.get("TRESBillingWeights", "")
        for p in cluster.partitions
    }
    if config.effective(settings, "PriorityType", cluster.release) == "priority/multifactor":
        weights["slurm_config.PriorityWeightTRES"] = settings.get("PriorityWeightTRES", "")
    for setting, text in weights.items():
        for item in filter(None, text.split(",")):
            kind, _, weight = item.lower().partition("=")
            if not re.fullmatch(r"[+-]?[0-9.]+(e[+-]?[0-9]+)?[kmgtp]?", weight):
                report.refuse(
                    setting, f"{item!r} is not a weight", "Write it like CPU=1,Mem=0.25G,GRES/gpu=8."
                )
            # A database also knows what earlier configurations tracked.
            elif kind not in tracked.union(BUILT_IN_TRES) and not (
                has_database and kind.startswith(_OWN_TRES)
            ):
                fix = "Correct the name, or list it in AccountingStorageTRES."
                report.refuse(setting, f"Slurm does not track {kind}", fix)

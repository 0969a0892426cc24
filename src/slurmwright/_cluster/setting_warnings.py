"""Warns of settings that Slurm accepts, but that have no effect or leave jobs unable to run.

These are warnings, since each may rest on something made by hand, or on nodes that are still to come.
"""

import datetime
import math
import re
from collections.abc import Callable, Iterable, Iterator

from slurmwright._base import hostlist, values
from slurmwright._base.faults import Report, closest, did_you_mean
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.site import Site
from slurmwright._features.accounting import settings as accounting
from slurmwright._features.reservations.settings import Reservation
from slurmwright._slurm import config, gpus
from slurmwright._slurm.hardware import cpu_count
from slurmwright._slurm.keys import Settings, number
from slurmwright._slurm.nodes import Node
from slurmwright._slurm.partitions import Partition

# A setting, and what is wrong with it.
_Findings = Iterator[tuple[str, str]]

_SET = r"^(?!0$|(\w+/)?none$|no$|infinite$|-1$)."
# Keys that do nothing unless another key matches a pattern, and what to set that one to.
_NEEDS = (
    (r"Priority(Weight\w+|FavorSmall|MaxAge)", "PriorityType", "multifactor", "priority/multifactor"),
    (
        r"PriorityWeight(Fairshare|QOS|Assoc)|AccountingStorageEnforce",
        "AccountingStorageType",
        "slurmdbd",
        "",
    ),
    (r"PriorityFavorSmall", "PriorityWeightJobSize", _SET, "a weight"),
    (r"PriorityMaxAge", "PriorityWeightAge", _SET, "a weight"),
    (r"JobComp(Loc|Host|Params)", "JobCompType", _SET, "a plugin, such as jobcomp/filetxt"),
    (r"HealthCheckProgram", "HealthCheckInterval", _SET, "seconds, or it runs only when slurmd starts"),
    (r"SuspendTime", "SuspendProgram", _SET, "a program"),
    (r"Suspend(Time|Program)", "ResumeProgram", _SET, "a program"),
    (r"AcctGatherNodeFreq", "AcctGatherEnergyType", _SET, "a plugin"),
    (r"JobAcctGather(Frequency|Params)", "JobAcctGatherType", _SET, "a plugin"),
    (r"MCSParameters", "MCSPlugin", _SET, "a plugin"),
    (r"AuthAltParameters", "AuthAltTypes", _SET, "auth/jwt"),
    (r"SlurmSchedLogFile", "SlurmSchedLogLevel", _SET, "1"),
    (r"Constrain(Cores|Devices|RAMSpace|SwapSpace)", "TaskPlugin", "cgroup", "task/cgroup"),
)
# Files that Slurm reads only if one of these keys matches a pattern.
_READERS = {
    "topology.conf": (("TopologyPlugin",), "tree|block|torus", "topology/tree"),
    "job_submit.lua": (("JobSubmitPlugins",), "lua", "lua"),
    "cli_filter.lua": (("CliFilterPlugins",), "lua", "lua"),
    "job_container.conf": (("JobContainerType", "NamespaceType"), "tmpfs", "job_container/tmpfs"),
}
_PERIOD_HOURS = {"HOURLY": 1, "DAILY": 24, "WEEKDAY": 24, "WEEKEND": 24, "WEEKLY": 168}


def warn_of_unworkable(site: Site, cluster: Cluster, report: Report) -> None:
    findings = [*_idle_keys(site, cluster), *_clashing_keys(site, cluster), *_limits(site, cluster)]
    by_name = {node.name: node for node in cluster.nodes}
    for partition in cluster.partitions:
        nodes = [by_name[name] for name in partition.nodes if name in by_name]
        findings += _sizes(partition, nodes, site, cluster)
        for key, message in (*_access(partition, site, cluster), *_accounts(partition, site, cluster)):
            findings.append((f"slurm_partitions.{partition.name}.{key}", message))
    for name, reservation in site.reservations.declared.items():
        for key, message in _reservation(reservation, cluster):
            findings.append((f"slurm_reservations.{name}.{key}", message))
    for setting, message in findings:
        report.warn(setting, message)
    for node in cluster.nodes:
        for setting, message in _node(node):
            report.warn(setting, message, [node.name])


def _matches(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text.lower()))


def _items(settings: Settings, key: str) -> list[str]:
    return [item for item in settings.get(key, "").split(",") if item]


def _idle_keys(site: Site, cluster: Cluster) -> _Findings:
    def value(key: str) -> str:
        return config.effective(cluster.settings, key, cluster.release)

    for variable, given in (("slurm_config", site.config), ("slurm_cgroup_config", site.cgroup_config)):
        for key in (key for key, text in given.items() if _matches(_SET, text)):
            for keys, other, pattern, advice in _NEEDS:
                if re.fullmatch(keys, key) and not _matches(pattern, value(other)):
                    fix = f"Set {other} to {advice}." if advice else "Set slurm_accounting: true."
                    yield f"{variable}.{key}", f"it has no effect by itself. {fix}"
    for name, (readers, pattern, advice) in _READERS.items():
        if f"/etc/slurm/{name}" in site.files.paths and not any(
            _matches(pattern, value(key)) for key in readers
        ):
            yield f"slurm_files.{name}", f"Slurm does not read it. Set {readers[0]} to {advice}."
    if "bf_" in value("SchedulerParameters") and value("SchedulerType") == "sched/builtin":
        yield "slurm_config.SchedulerParameters", "those with bf_ have no effect with sched/builtin."


def _clashing_keys(site: Site, cluster: Cluster) -> _Findings:
    settings = cluster.settings
    most_jobs = number(settings, "MaxJobCount") or 10_000
    if (size := number(settings, "MaxArraySize") or 0) > most_jobs + 1:
        message = (
            f"each task counts as a job, so an array of {size} is refused. Raise MaxJobCount ({most_jobs})."
        )
        yield "slurm_config.MaxArraySize", message
    ports = {"SlurmctldPort": config.port(settings, "slurmctld")}
    if site.accounting:
        ports["DbdPort"] = int(site.accounting.dbd_settings["DbdPort"])
    if site.controller in site.nodes:
        ports["SlurmdPort"] = config.port(settings, "slurmd")
    for key, port in ports.items():
        if (first := next(other for other in ports if ports[other] == port)) != key:
            yield key, f"{first} is {port} too, and only one daemon on the controller can listen there."
    span = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", settings.get("SrunPortRange", ""))
    if span and (count := int(span[2]) - int(span[1]) + 1) < 100:
        yield "slurm_config.SrunPortRange", f"each srun takes at least 4 of these {count} ports. Widen it."
    for key in ("AllowedRAMSpace", "MaxRAMPercent"):
        if float(site.cgroup_config.get(key) or 100) <= 2:
            yield f"slurm_cgroup_config.{key}", "it is a percentage, so jobs would get almost no memory."
    if "gpu" not in _items(settings, "GresTypes") and cluster.gpus_by_type:
        yield "slurm_config.GresTypes", "it lacks gpu in lower case, so Slurm ignores the nodes' GPUs."


def _largest(nodes: list[Node], measure: Callable[[Settings], int | None]) -> float:
    """No bound while the size of any node is still to be detected."""
    return max((measure(node.settings) or math.inf for node in nodes), default=math.inf)


def _memory(node: Settings) -> int | None:
    memory = number(node, "RealMemory")
    return memory and memory - (number(node, "MemSpecLimit") or 0)


def _sizes(partition: Partition, nodes: list[Node], site: Site, cluster: Cluster) -> _Findings:
    own, with_gpus = partition.settings, [node for node in nodes if node.gpus]
    # A partition's own default for memory replaces the cluster's, of whichever kind.
    has_own = any(key.startswith("DefMem") for key in own)
    settings = {k: v for k, v in site.config.items() if not (has_own and k.startswith("DefMem"))} | own
    for key, among, measure, cap, unit in (
        ("DefMemPerNode", nodes, _memory, "MaxMemPerNode", "MB"),
        ("DefMemPerCPU", nodes, _memory, "MaxMemPerNode", "MB"),
        ("DefMemPerGPU", with_gpus, _memory, "MaxMemPerNode", "MB"),
        ("DefCPUPerGPU", with_gpus, cpu_count, "MaxCPUsPerNode", "CPUs"),
    ):
        if not (asked := number(settings, key)) or not among:
            continue
        setting = f"slurm_partitions.{partition.name}.{key}" if key in own else f"slurm_config.{key}"
        outcome = "so a job that takes this default cannot run. Lower it."
        if asked > (most := _largest(among, measure)):
            yield setting, f"it is {asked} {unit}, but no node of {partition.name} has over {most}, {outcome}"
        elif asked > (limit := number(settings, cap) or math.inf):
            yield setting, f"it is {asked} {unit}, but {cap} is {limit} in {partition.name}, {outcome}"
    setting = f"slurm_partitions.{partition.name}"
    if nodes and (least := number(own, "MinNodes") or 0) > len(nodes):
        yield f"{setting}.MinNodes", f"it is {least}, but there are {len(nodes)} nodes, so no job can start."
    for key in ("MaxNodes", "MaxCPUsPerNode", "MaxTime"):
        if re.fullmatch(r"[0:-]+", own.get(key, "")):
            yield f"{setting}.{key}", "it is 0, so no job can start. For no limit, write UNLIMITED."
    if number(own, "PriorityJobFactor") and not number(cluster.settings, "PriorityWeightPartition"):
        yield f"{setting}.PriorityJobFactor", "it has no effect by itself. Set PriorityWeightPartition."


def _access(partition: Partition, site: Site, cluster: Cluster) -> _Findings:
    own = partition.settings
    for key, closed in (("State", "DOWN|DRAIN|INACTIVE"), ("RootOnly", "YES"), ("ReqResv", "YES")):
        if partition.is_default and re.fullmatch(closed, own.get(key, "")):
            yield key, "this is the default partition, so a plain srun or sbatch does not run."
    groups = tuple(site.accounts.groups)
    for group in _items(own, "AllowGroups"):
        if group not in groups and (meant := closest(group, groups, 0.8)):
            yield "AllowGroups", f"{group} is not a declared group. Did you mean {meant}?"
    allowed = {name.partition(".")[0] for name in hostlist.expand(own.get("AllocNodes", "ALL"))}
    if allowed.isdisjoint({"ALL", "all", *(host.partition(".")[0] for host in site.submit_hosts)}):
        yield "AllocNodes", "it names no host where users log in, so they cannot submit jobs there."


def _accounts(partition: Partition, site: Site, cluster: Cluster) -> _Findings:
    own = partition.settings
    if not accounting.has_database(cluster.settings):
        for key in ("AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos"):
            if own.get(key, "ALL").upper() != "ALL":
                yield key, "it cannot work without the accounting database. Set slurm_accounting: true."
    if not site.accounting:
        return
    declared = site.accounting.associations
    accounts, qos = [*declared.accounts, declared.catch_all, "root"], [*declared.qos, "normal"]
    for key in ("AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos", "QOS"):
        known, variable = (accounts, "slurm_accounts") if "Accounts" in key else (qos, "slurm_qos")
        for name in (name for name in _items(own, key) if name.lower() not in ("all", *known)):
            hint = did_you_mean(name, known).replace("did", "Did")
            yield key, f"{name} is not in {variable}. {hint}It works only if it was made by hand."
    wall = number(declared.qos.get(own.get("QOS", "").lower(), {}), "MaxWall")
    if wall and "DefaultTime" in own and values.seconds(own["DefaultTime"]) > wall * 60:
        yield "DefaultTime", f"it is over the MaxWall of {own['QOS']}, so a job that takes it never starts."


def _limits(site: Site, cluster: Cluster) -> _Findings:
    if not site.accounting:
        return
    declared, settings = site.accounting.associations, cluster.settings
    of_people = declared.of_people

    def is_declared(pattern: str, among: Iterable[Settings]) -> bool:
        return any(re.match(pattern, key) and own[key] for own in among for key in own)

    if is_declared("Grp|Max|Min", declared.all_limits) and not _matches(
        r"\b(limits|safe|all|2)\b", settings.get("AccountingStorageEnforce", "")
    ):
        yield (
            "slurm_config.AccountingStorageEnforce",
            "it lacks limits, so the declared ones hold nobody back.",
        )
    is_multifactor = "multifactor" in config.effective(settings, "PriorityType", cluster.release)
    for variable, key, among, weight in (
        ("slurm_accounts", "Fairshare", of_people, "PriorityWeightFairshare"),
        ("slurm_accounts", "Priority", of_people, "PriorityWeightAssoc"),
        ("slurm_qos", "Priority", list(declared.qos.values()), "PriorityWeightQOS"),
    ):
        if is_declared(key, among) and not (is_multifactor and number(settings, weight)):
            yield variable, f"{key} has no effect without priority/multifactor and {weight} in slurm_config."
    held = {"normal", *(name for own in of_people for name in _items(own, "QOS"))}
    of_partitions = {p.settings.get("QOS", "").lower() for p in cluster.partitions}
    for name, own in declared.qos.items():
        if name not in held and (own.get("Preempt") or name not in of_partitions):
            yield f"slurm_qos.{name}", "no account or user lists it under QOS, so no job can ask for it."
        for key in (key for key in own if key.startswith("MinTRES:")):
            for cap in ("MaxTRES", "MaxTRESPerUser", "MaxTRESPerAccount", "GrpTRES"):
                most = number(own, key.replace("MinTRES", cap))
                if most is not None and (number(own, key) or 0) > most:
                    yield f"slurm_qos.{name}.MinTRES", f"it is more than {cap}, so no job can run in it."


def _reservation(reservation: Reservation, cluster: Cluster) -> _Findings:
    own = reservation.settings
    for flag in _PERIOD_HOURS.keys() & _items(own, "Flags"):
        if "EndTime" in own:
            start, end = (datetime.datetime.fromisoformat(own[key]) for key in ("StartTime", "EndTime"))
            key, hours = "EndTime", (end - start).total_seconds() / 3600
        else:
            key, hours = "Duration", values.seconds(own["Duration"]) / 3600
        if hours > _PERIOD_HOURS[flag]:
            length = f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.3g} hours"
            yield (
                key,
                f"it ends the first turn and not the series, so Slurm makes one reservation of {length}, "
                f"not a {flag.lower()} one. Give the length of one turn as Duration.",
            )
    partition = next((p for p in cluster.partitions if p.name == own.get("PartitionName")), None)
    usable = partition.nodes if partition else cluster.node_names
    if (count := number(own, "NodeCnt") or 0) > len(usable):
        yield "NodeCnt", f"it is {count}, but there are {len(usable)} nodes to choose from."
    if partition and (outside := (reservation.nodes or frozenset()) - usable):
        yield "Nodes", f"{hostlist.fold(outside)} is not in the partition {partition.name}."
    if "Features" in own:
        features = {feature for node in cluster.nodes for feature in _items(node.settings, "Features")}
        for feature in sorted(set(re.split(r"[,&|]", own["Features"])) - features):
            yield "Features", f"no node has {feature}."
    licences = {item.partition(":")[0] for item in _items(cluster.settings, "Licenses")}
    for licence in (item.partition(":")[0] for item in _items(own, "Licenses")):
        if licence not in licences and "@" not in licence:
            yield "Licenses", f"{licence} is not among the Licenses of slurm_config."


def _node(node: Node) -> _Findings:
    settings = node.settings
    if "CoreSpecCount" not in settings and not any("Cores" in line for line in node.gpus):
        return
    cpus = cpu_count(settings)
    if not cpus or "CoresPerSocket" not in settings:
        return
    sockets = number(settings, "Sockets") or (number(settings, "SocketsPerBoard") or 0) * (
        number(settings, "Boards") or 1
    )
    cores = sockets * int(settings["CoresPerSocket"]) or cpus
    if (number(settings, "CoreSpecCount") or 0) >= cores:
        yield "slurm_node.CoreSpecCount", f"it leaves none of the {cores} cores to jobs."
    for line in filter(gpus.has_devices, node.gpus):
        if any(int(core) >= cores for core in re.findall(r"[0-9]{1,9}", line.get("Cores", ""))):
            yield "slurm_gpus.Cores", f"it counts cores and not threads, from 0 to {cores - 1}."

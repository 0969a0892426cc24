"""The cluster-wide keys of slurm.conf and cgroup.conf: our defaults under the admin's settings."""

from slurmwright._base import passwords
from slurmwright._base.faults import Report
from slurmwright._base.release import Release
from slurmwright._slurm.hardware import cpu_count
from slurmwright._slurm.keys import Settings, number, with_items, without_empty

HEALTH_PROGRAM = "/usr/local/sbin/slurmwright-health"

STATE_FOLDER = "/var/lib/slurm/slurmctld"
SLURM_DEFAULTS = {
    "SlurmUser": "slurm",
    "AuthType": "auth/munge",
    "StateSaveLocation": STATE_FOLDER,
    "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdLogFile": "/var/log/slurm/slurmd.log",
    "SlurmctldPidFile": "/run/slurmctld/slurmctld.pid",
    "SlurmdPidFile": "/run/slurmd.pid",
    # With 2, Slurm would also lift an admin's State=DOWN. The health check returns a node that rebooted.
    "ReturnToService": "1",
    "EnforcePartLimits": "ANY",
    "SchedulerType": "sched/backfill",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "ProctrackType": "proctrack/cgroup",
    "TaskPlugin": "task/cgroup,task/affinity",
    "JobAcctGatherType": "jobacct_gather/cgroup",
    "MpiDefault": "pmix",
    # A bare salloc opens its shell on the node.
    "LaunchParameters": "use_interactive_step",
    # Jobs keep slurmd's unlimited locked memory instead of the login shell's limit.
    "PropagateResourceLimitsExcept": "MEMLOCK",
}
HEALTH_DEFAULTS = {
    "HealthCheckProgram": HEALTH_PROGRAM,
    "HealthCheckInterval": "300",
    "HealthCheckNodeState": "ANY",
}
CGROUP_DEFAULTS = {
    "CgroupPlugin": "autodetect",
    "ConstrainCores": "YES",
    "ConstrainDevices": "YES",
    "ConstrainRAMSpace": "YES",
    # Without it, a job over its memory swaps instead of being killed.
    "ConstrainSwapSpace": "YES",
}

_SLURMS_OWN = {
    "AuthType": "auth/munge",
    "PriorityType": "priority/multifactor",
    "ProctrackType": "proctrack/cgroup",
    "SelectType": "select/cons_tres",
    "SlurmctldPort": "6817",
    "SlurmdPort": "6818",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmdTimeout": "300",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool",
    "SwitchType": "switch/none",
    "TmpFS": "/tmp",
}
_SLURMS_OWN_BEFORE_23_11 = {"PriorityType": "priority/basic", "SelectType": "select/linear"}

# The roles set up these accounts and munge, and nothing else.
FIXED = {
    "SlurmUser": ("slurm", "root"),
    "SlurmdUser": ("root", ""),
    "AuthType": ("auth/munge", ""),
    "CredType": ("cred/munge", "crypto/munge", ""),
}
# A default of ours gives way when the admin sets a key that excludes it.
_DISPLACED_BY = {
    "PropagateResourceLimitsExcept": ("PropagateResourceLimits",),
    "DefMemPerCPU": ("DefMemPerNode", "DefMemPerGPU"),
}


def name_allowed(key: str) -> str:
    return " or ".join(FIXED[key]) if key == "SlurmUser" else FIXED[key][0]


def check_config(given: Settings, release: Release | None, report: Report) -> None:
    for key, allowed in FIXED.items():
        if given.get(key, allowed[0]) not in allowed:
            report.refuse(f"slurm_config.{key}", f"only {name_allowed(key)} is supported", "Remove the key.")
    for key in (key for key, value in given.items() if passwords.is_password(key, value)):
        cause = "it holds a password, and Slurm lets every user read slurm.conf"
        report.refuse(f"slurm_config.{key}", cause, passwords.ANOTHER_WAY)
    for key in ("StateSaveLocation", "SlurmdSpoolDir"):
        if given.get(key) == "":
            report.refuse(f"slurm_config.{key}", "Slurm needs this folder", "Name one, or remove the key.")
    for key in ("SlurmctldPort", "SlurmdPort"):
        port = given.get(key, "").partition("-")[0]
        if port and not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 2**16):
            report.refuse(f"slurm_config.{key}", f"{given[key]} is not a port", "Write 1 to 65535.")
    if given.get("SelectType") == "select/cons_res" and release and release >= (23, 11):
        cause = "select/cons_res was removed from Slurm in 23.11"
        report.refuse("slurm_config.SelectType", cause, "Write select/cons_tres.")


def slurm_settings(given: Settings, nodes: list[Settings], configless: bool, extra: Settings) -> Settings:
    """`extra` holds the defaults of the features that are turned on."""
    defaults = SLURM_DEFAULTS | _default_memory(nodes, given) | extra
    if given.get("SelectType") == "select/linear":
        defaults["SelectTypeParameters"] = "CR_Memory"
    if given.get("HealthCheckProgram", HEALTH_PROGRAM) == HEALTH_PROGRAM:
        defaults |= HEALTH_DEFAULTS
        if given.get("ReturnToService") == "2":
            # Not the down ones, whose answer would then undo an admin's State=DOWN.
            defaults["HealthCheckNodeState"] = "ALLOC,IDLE,MIXED"
    for key, rivals in _DISPLACED_BY.items():
        if any(given.get(rival) for rival in rivals):
            defaults.pop(key, None)
    settings = defaults | given
    gres = {item.partition(":")[0] for node in nodes for item in node.get("Gres", "").split(",")}
    # gpu is always there, since a later change of GresTypes costs a restart.
    settings |= with_items(
        settings, "GresTypes", ["gpu", *sorted(gres)] if given.get("GresTypes") != "" else sorted(gres)
    )
    settings |= with_items(settings, "SlurmctldParameters", ["enable_configless"] if configless else [])
    return without_empty(settings)


def _default_memory(nodes: list[Settings], given: Settings) -> Settings:
    """The most that lets one-CPU jobs fill every node."""
    shares = [
        (memory - (number(node, "MemSpecLimit") or 0)) // cpus
        for node in nodes
        if (memory := number(node, "RealMemory")) and (cpus := cpu_count(node))
    ]
    limits = [limit for key in ("MaxMemPerCPU", "MaxMemPerNode") if (limit := number(given, key))]
    return {"DefMemPerCPU": str(max(min(shares + limits), 1))} if shares else {}


def effective(settings: Settings, key: str, release: Release) -> str:
    """The key's value, or what Slurm takes in its absence."""
    unset = _SLURMS_OWN | (_SLURMS_OWN_BEFORE_23_11 if release < (23, 11) else {})
    return settings.get(key) or unset.get(key, "")


def port(settings: Settings, daemon: str) -> int:
    key = f"{daemon.capitalize()}Port"
    first = settings.get(key, "").partition("-")[0]
    return int(first if first.isdecimal() else _SLURMS_OWN[key])

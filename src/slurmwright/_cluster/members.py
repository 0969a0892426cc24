"""The inventory's hosts: their groups, their names and their addresses."""

import re

from slurmwright._base.faults import Report, closest
from slurmwright._base.grouping import grouped
from slurmwright._base.hostlist import MAX_NODES, natural_order
from slurmwright._base.inventory import COMPUTE, CONTROLLER, GROUPS, LOGIN
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import DeclaredNode

LOCALHOST = "localhost"
_HOST_NAME = re.compile(r"(?![0-9.]+$)(?=.{1,64}$)[A-Za-z0-9][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*")


def members_of(groups: dict[str, list[str]], report: Report) -> list[str]:
    """The cluster's hosts. Too many are refused here, before any of their variables is read."""
    members = {host for group in GROUPS for host in groups.get(group, ())}
    if (count := len(groups.get(COMPUTE, ()))) > MAX_NODES:
        report.refuse(COMPUTE, f"it has {count:,} nodes", f"Keep to Slurm's limit of {MAX_NODES:,}.")
        report.raise_if_refused()
    return sorted(members, key=natural_order)


def check_groups(groups: dict[str, list[str]], report: Report) -> None:
    others = tuple(name for name in groups if name not in GROUPS)
    for group in (CONTROLLER, LOGIN, COMPUTE):
        if groups.get(group):
            continue
        if slip := closest(group, others, 0.88):
            report.refuse(slip, f"the group {group} has no hosts", f"did you mean {group}? Rename the group.")
        elif group != LOGIN:
            what = "controller" if group == CONTROLLER else "compute node"
            fix = f"List a host in the group {group}. One host may be in every group."
            report.refuse(group, f"the inventory has no {what}", fix)


def is_host_name(host: str) -> bool:
    return host.lower() not in ("all", "default", LOCALHOST) and bool(_HOST_NAME.fullmatch(host))


def check_host_names(members: list[str], report: Report) -> None:
    spellings: dict[str, str] = {}
    # Many a single machine goes by that name in slurm.conf, and its jobs are booked on it.
    for host in [] if members == [LOCALHOST] else members:
        if not is_host_name(host):
            report.refuse(
                "inventory",
                f"{host!r} cannot be a Slurm host's name",
                "Use the machine's hostname (up to 64 letters, digits and ._-), with its address in "
                "ansible_host. Write ranges as node[1:4].",
            )
        elif (twin := spellings.setdefault(host.lower(), host)) != host:
            report.refuse("inventory", f"{twin} and {host} differ only in letter case", "Use one spelling.")


def check_addresses(nodes: dict[str, DeclaredNode], report: Report) -> None:
    users = grouped(
        ((key, node.settings[key]), host)
        for host, node in nodes.items()
        for key in ("NodeAddr", "NodeHostname")
        if key in node.settings
    )
    for (key, address), hosts in users.items():
        if len(hosts) > 1:
            report.refuse(f"slurm_node.{key}", f"these nodes share {address}", "Set it for each host.", hosts)


def short_name(host: str) -> str:
    return host.partition(".")[0]


def check_controller_key(slurm_config: Settings, controller: str, report: Report) -> None:
    given = slurm_config.get("SlurmctldHost")
    names = f"{re.escape(controller)}|{re.escape(short_name(controller))}"
    if given and not re.fullmatch(rf"({names})(\([A-Za-z0-9_.:-]+\))?", given):
        fix = f"Remove it, or write {controller}(ADDRESS)."
        report.refuse("slurm_config.SlurmctldHost", f"{given} is not the first host in {CONTROLLER}", fix)

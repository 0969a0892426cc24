"""Whose firewall is ours to open."""

from slurmwright._base.inventory import Variables


def managed_hosts(variables: Variables) -> set[str]:
    return variables.hosts_where("slurm_manage_firewall", default=True)

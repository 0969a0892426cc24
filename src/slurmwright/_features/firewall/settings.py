"""Whose firewall is ours to open."""

from slurmwright._base.inventory import Variables

HOST_VARIABLES = ("slurm_manage_firewall",)


def managed_hosts(variables: Variables) -> set[str]:
    return variables.hosts_where("slurm_manage_firewall", default=True)

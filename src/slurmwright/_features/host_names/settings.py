"""Whether /etc/hosts and each host's name are ours to set."""

from slurmwright._base import values
from slurmwright._base.inventory import Variables


def manages_hosts_file(variables: Variables) -> bool:
    return variables.of_cluster("slurm_manage_hosts_file", values.truth, True)


def hosts_to_rename(variables: Variables) -> set[str]:
    return variables.hosts_where("slurm_set_hostname", default=False)

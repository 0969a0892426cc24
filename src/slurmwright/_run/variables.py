"""The names of all our variables."""

from slurmwright._base.faults import Report, closest, did_you_mean
from slurmwright._base.inventory import Inventory
from slurmwright._run.features import FEATURES

_OF_SLURM_HOSTS = ("slurm_node", "slurm_gpus", "slurm_gres", "slurm_skip_unchanged")
_OF_SLURM_AND_RUNS = (
    *("slurm_cluster_name", "slurm_config", "slurm_cgroup_config", "slurm_partitions", "slurm_force_keys"),
    *(
        "slurm_configless",
        "slurm_network",
        "slurm_take_over",
        "slurm_registration_timeout",
        "slurm_test_jobs",
    ),
    *("slurm_allow_job_loss", "slurm_allow_removals", "slurm_allow_older_commit", "slurm_disk_gone"),
    *("slurm_accept_hardware", "slurm_drain_timeout", "slurm_kill_jobs", "slurm_doctor_json"),
    *("slurm_maintain_batch", "slurm_maintain_upgrade", "slurm_maintain_reboot"),
)
HOST_VARIABLES = (*_OF_SLURM_HOSTS, *(name for feature in FEATURES for name in feature.host_variables))
VARIABLES = (
    *HOST_VARIABLES,
    *_OF_SLURM_AND_RUNS,
    *(name for feature in FEATURES for name in feature.variables),
)
SECRETS = ("slurm_munge_key", "slurm_database_password")
# These allow harm, and so are taken from -e alone.
FOR_ONE_RUN = (
    *("slurm_allow_job_loss", "slurm_kill_jobs", "slurm_allow_removals", "slurm_allow_older_commit"),
    *("slurm_disk_gone", "slurm_accept_hardware", "slurm_new_cluster", "slurm_restore_overwrite"),
)


def concerns_us(variable: str) -> bool:
    """True for our variables, and for names that look like a slip for one."""
    if variable.startswith("_"):
        return False
    return variable.lower().startswith(("slurm_", "slurm-")) or closest(variable, VARIABLES, 0.9) is not None


def refuse_unknown(inventory: Inventory, report: Report) -> None:
    for host, given in inventory.variables.items():
        for name in sorted(given.keys() - VARIABLES):
            advice = "Give variables of your own a name that does not start with slurm_."
            report.refuse(name, "there is no such variable", did_you_mean(name, VARIABLES) + advice, [host])

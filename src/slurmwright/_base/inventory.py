"""An inventory as plain data, and the variables that Slurmwright reads from it."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import yaml

from slurmwright._base import misread_values, values, yaml_size
from slurmwright._base.faults import Report, closest, did_you_mean, name_hosts

GROUPS = ("slurm_controller", "slurm_login", "slurm_compute", "slurm_file_server")
CONTROLLER, LOGIN, COMPUTE, FILE_SERVER = GROUPS

HOST_VARIABLES = (
    "slurm_node",
    "slurm_gpus",
    "slurm_gres",
    "slurm_set_hostname",
    "slurm_skip_unchanged",
    "slurm_manage_nvidia_driver",
    "slurm_nvidia_driver_source",
    "slurm_nvidia_driver_version",
    "slurm_nvidia_driver_module",
    "slurm_health_mounts",
    "slurm_health_disk_percent",
    "slurm_manage_firewall",
)
CLUSTER_VARIABLES = (
    "slurm_cluster_name",
    "slurm_config",
    "slurm_cgroup_config",
    "slurm_partitions",
    "slurm_force_keys",
    "slurm_configless",
    "slurm_network",
    "slurm_manage_hosts_file",
    "slurm_manage_time",
    "slurm_time_servers",
    "slurm_uid",
    "slurm_gid",
    "slurm_munge_uid",
    "slurm_munge_gid",
    "slurm_munge_key",
    "slurm_new_cluster",
    "slurm_users",
    "slurm_groups",
    "slurm_registration_timeout",
    "slurm_test_jobs",
    "slurm_allow_job_loss",
    "slurm_allow_removals",
    "slurm_allow_older_commit",
    "slurm_disk_gone",
    "slurm_accept_hardware",
    "slurm_drain_timeout",
    "slurm_kill_jobs",
    "slurm_maintain_batch",
    "slurm_maintain_upgrade",
    "slurm_maintain_reboot",
    "slurm_doctor_json",
    "slurm_accept_licenses",
    "slurm_software",
    "slurm_software_root",
    "slurm_default_modules",
    "slurm_build_packages",
    "slurm_mca_params",
    "slurm_nccl_config",
    "slurm_conda_mirror",
    "slurm_pip_index",
    "slurm_pip_wheels",
    "slurm_proxy",
    "slurm_no_proxy",
    "slurm_ca_bundle",
    "slurm_nvidia_mirror",
    "slurm_nvidia_key_sha256",
    "slurm_accounting",
    "slurm_dbd_config",
    "slurm_database_password",
    "slurm_database_memory",
    "slurm_database_tls",
    "slurm_accounts",
    "slurm_default_account",
    "slurm_qos",
    "slurm_prune_accounting",
    "slurm_reservations",
    "slurm_prune_reservations",
    "slurm_job_tmpdir",
    "slurm_local_scratch",
    "slurm_ssh_adopt",
    "slurm_admin_users",
    "slurm_admin_groups",
    "slurm_manage_login",
    "slurm_login_limits",
    "slurm_guide_notes",
    "slurm_pyxis_package",
    "slurm_enroot_package",
    "slurm_enroot_caps_package",
    "slurm_nvidia_container_mirror",
    "slurm_nvidia_container_key_sha256",
    "slurm_backup_dir",
    "slurm_backup_to",
    "slurm_backup_schedule",
    "slurm_backup_keep",
    "slurm_restore_from",
    "slurm_restore_overwrite",
    "slurm_storage",
    "slurm_repository",
    "slurm_take_over",
    "slurm_files",
)
VARIABLES = HOST_VARIABLES + CLUSTER_VARIABLES
SECRETS = ("slurm_munge_key", "slurm_database_password")
# These allow harm, and so are taken from -e alone.
FOR_ONE_RUN = (
    *("slurm_allow_job_loss", "slurm_kill_jobs", "slurm_allow_removals", "slurm_allow_older_commit"),
    *("slurm_disk_gone", "slurm_accept_hardware", "slurm_new_cluster", "slurm_restore_overwrite"),
)

_T = TypeVar("_T")


def _without_a_vault(path: str) -> str:
    raise values.BadValue(f"{path} is vaulted", "Pass --vault-password-file or --ask-vault-pass.")


@dataclass(frozen=True)
class Inventory:
    groups: dict[str, list[str]]
    # For each member, its variables for which `concerns_us` holds.
    variables: dict[str, dict[str, Any]]
    # The text of a vaulted file.
    decrypt: Callable[[str], str] = _without_a_vault


def concerns_us(variable: str) -> bool:
    """True for our variables, and for names that look like a slip for one."""
    if variable.startswith("_"):
        return False
    return variable.lower().startswith(("slurm_", "slurm-")) or closest(variable, VARIABLES, 0.9) is not None


class Variables:
    """Reads variables. An empty one counts as unset, and one that cannot be read is reported."""

    def __init__(self, inventory: Inventory, report: Report) -> None:
        self._by_host = inventory.variables
        self._report = report
        self._named = {name for given in self._by_host.values() for name in given}
        for host, given in self._by_host.items():
            for name in sorted(given.keys() - VARIABLES):
                advice = "Give variables of your own a name that does not start with slurm_."
                report.refuse(
                    name, "there is no such variable", did_you_mean(name, VARIABLES) + advice, [host]
                )

    def of_host(self, host: str, name: str, convert: Callable[[Any], _T], default: _T) -> _T:
        return self._convert(name, self._by_host[host].get(name), convert, default, [host])

    def is_set(self, name: str) -> bool:
        return bool(self._holders(name))

    def of_cluster(self, name: str, convert: Callable[[Any], _T], default: _T) -> _T:
        """The value may be set on any of the hosts, as long as those that set it agree."""
        holders = self._holders(name)
        if not holders:
            return default
        value = self._by_host[holders[0]][name]
        differing = [
            host for host in holders if (own := self._by_host[host][name]) is not value and own != value
        ]
        if differing:
            self._report.refuse(
                name,
                f"it is one setting for the whole cluster, but {holders[0]} has one value "
                f"and {name_hosts(differing)} another",
                "Set it once, in group_vars/all.",
            )
        return self._convert(name, value, convert, default, [])

    def _holders(self, name: str) -> list[str]:
        if name not in self._named:
            return []
        return [host for host, given in self._by_host.items() if not values.is_empty(given.get(name))]

    def _convert(
        self, name: str, value: Any, convert: Callable[[Any], _T], default: _T, hosts: list[str]
    ) -> _T:
        if values.is_empty(value):
            return default
        try:
            return convert(value)
        except values.BadValue as bad:
            self._report.refuse(name, bad.cause, bad.fix, hosts)
            return default


def structure(value: Any) -> Any:
    """INI files and `-e name=value` hand over mappings and lists as text."""
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return value
    return _parse(value)


# Thousands of hosts share their group's text.
@functools.lru_cache(maxsize=256)
def _parse(text: str) -> Any:
    yaml_size.check(text)
    try:
        node, parsed = yaml.compose(text, yaml_size.LOADER), yaml.load(text, yaml_size.LOADER)
    except (yaml.YAMLError, ValueError):
        raise values.BadValue(
            "it starts like a mapping or a list but does not parse as one",
            "Check its quotes and brackets, or move it to a YAML file in group_vars/.",
        ) from None
    for found in misread_values.in_yaml(node, ("",)):
        bad, inside = found.fault(), ".".join(found.trail[1:])
        raise values.BadValue(f"in {inside}, {bad.cause}" if inside else bad.cause, bad.fix)
    return parsed


def mapping(value: Any) -> dict[Any, Any]:
    value = structure(value)
    if value == []:
        return {}
    if not isinstance(value, dict):
        raise values.BadValue("it is not a mapping", "Write it as {name: {Key: value, ...}, ...}.")
    return value


def words(value: Any) -> list[str]:
    """A list, or one string with commas or spaces."""
    return values.text(structure(value)).replace(",", " ").split()


def words_like(value: Any, pattern: str, what: str, fix: str) -> list[str]:
    found = words(value)
    for word in found:
        if not re.fullmatch(pattern, word):
            raise values.BadValue(f"{word!r} is not {what}", fix)
    return found

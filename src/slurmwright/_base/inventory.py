"""An inventory as plain data, and the variables that Slurmwright reads from it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

from slurmwright._base import misread_values, values, yaml_size
from slurmwright._base.faults import Report, name_hosts

GROUPS = ("slurm_controller", "slurm_login", "slurm_compute", "slurm_file_server")
CONTROLLER, LOGIN, COMPUTE, FILE_SERVER = GROUPS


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
    # The other names that start with slurm_.
    sites_own: frozenset[str] = frozenset()
    # Where the inventory lies.
    folder: Path = Path()


class Variables:
    """Reads variables. An empty one counts as unset, and one that cannot be read is reported."""

    def __init__(self, inventory: Inventory, report: Report) -> None:
        self._by_host = inventory.variables
        self.hosts = list(inventory.variables)
        self.report = report
        self._named = {name for given in self._by_host.values() for name in given}

    def of_host(self, host: str, name: str, convert: Callable[[Any], _T], default: _T) -> _T:
        return self._convert(name, self._by_host[host].get(name), convert, default, [host])

    def source_of(self, host: str, *names: str) -> tuple[int, ...]:
        """The same for hosts that have these values from the same groups."""
        return tuple(id(self._by_host[host].get(name)) for name in names)

    def hosts_where(self, name: str, default: bool) -> set[str]:
        return {host for host in self.hosts if self.of_host(host, name, values.truth, default)}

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
            self.report.refuse(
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
        if not values.is_empty(value):
            with self.report.refusing(name, hosts):
                return convert(value)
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
    return [values.like(word, pattern, what, fix) for word in words(value)]

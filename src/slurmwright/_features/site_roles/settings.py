"""The site's own roles for each host, and how far a run has come with them."""

from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import did_you_mean
from slurmwright._base.inventory import Variables, structure, words

SETTING = "slurm_site_roles"
HOOKS = ("first", "before_slurm")
FIRST, BEFORE_SLURM = HOOKS

# One host's roles by hook, in the order in which they run. A hook that has none is left out.
Hooks = dict[str, list[str]]
_EXAMPLE = "Write it as {first: [ROLE, ...], before_slurm: [ROLE, ...]}; one of the two is enough."


@dataclass(frozen=True)
class Progress:
    # For each host, the role that began and did not end.
    failed: dict[str, str] = field(default_factory=dict)
    # Hosts that have not run every task of their roles in this run. No such node is let in.
    unproven: frozenset[str] = frozenset()
    # Hosts that are checked again once their `first` roles have run, which may mount what is missing now.
    awaiting_first: frozenset[str] = frozenset()
    skipped_tags: tuple[str, ...] = ()
    # Under --tags, the run may never get to the nodes' drains.
    resumes_nodes: bool = True


def read_site_roles(variables: Variables) -> dict[str, Hooks]:
    """Only the hosts that have any."""
    by_host: dict[str, Hooks] = {
        host: variables.of_host(host, SETTING, _hooks, {}) for host in variables.hosts
    }
    return {host: hooks for host, hooks in by_host.items() if hooks}


def _hooks(value: Any) -> Hooks:
    given = structure(value)
    if given == [] or values.is_off(given):
        return {}
    if not isinstance(given, dict):
        raise values.BadValue("it does not say when the roles are to run", _EXAMPLE)
    for hook in given:
        if hook not in HOOKS:
            raise values.BadValue(f"there is no hook {hook}", did_you_mean(str(hook), HOOKS) + _EXAMPLE)
    return {hook: roles for hook in HOOKS if (roles := _roles(hook, structure(given.get(hook))))}


def _roles(hook: str, listed: Any) -> list[str]:
    if values.is_empty(listed) or listed is False:
        return []
    entries = words(listed) if isinstance(listed, str) else listed if isinstance(listed, list) else [listed]
    for entry in entries:
        if isinstance(entry, dict | list | bool):
            fix = "List only names and paths. Set a role's variables in group_vars or host_vars."
            raise values.BadValue(f"an entry of {hook} is not the name or the path of a role", fix)
    return list(dict.fromkeys(values.one_line(entry) for entry in entries if not values.is_empty(entry)))

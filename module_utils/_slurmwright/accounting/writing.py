"""Carries changes out in few sacctmgr calls, since each costs up to a second."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ansible.module_utils._slurmwright.accounting.entities import (
    Entities,
    Holdings,
    Limits,
    kind_of,
    name_of,
    of_kind,
    user_of,
)
from ansible.module_utils._slurmwright.accounting.plan import Changes
from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr

Words = tuple[str, ...]

# One argument of a command holds at most 128 KB.
_NAMES_A_CALL = 1500
# What a line of a load file can carry: a colon ends a field there, even inside quotes.
_LOADABLE = re.compile(r"[\w .,()/=-]+", re.ASCII)
_CLEARED = {"QOS": "''", "Preempt": "''", "PreemptMode": "cluster", "GraceTime": "0", "UsageFactor": "1"}
_LOAD_SPELLING = {
    "MaxTRES": "MaxTRESPerJob",
    "MaxTRESMins": "MaxTRESMinsPerJob",
    "MaxWall": "MaxWallDurationPerJob",
}


def add(sacctmgr: Sacctmgr, changes: Changes) -> None:
    """Makes the new entities. What a load file cannot say about them is left to `alter`."""
    added = changes.added
    for names in _batches(map(name_of, of_kind("qos", added))):
        sacctmgr.change("add", "qos", f"name={names}")
    lines = []
    for entity in of_kind("account", added):
        own = {key: value for key, value in added[entity].items() if key != "Parent"}
        lines += [f"Parent - '{added[entity]['Parent']}'", _line("Account", name_of(entity), entity, own)]
    # A new user's first line sets their default account.
    users = sorted(
        of_kind("user", added), key=lambda e: changes.default_accounts.get(user_of(e)) != name_of(e)
    )
    for entity in users:
        lines += [f"Parent - '{name_of(entity)}'", _line("User", user_of(entity), entity, added[entity])]
    if lines:
        sacctmgr.load(lines)


def _line(kind: str, name: str, entity: str, limits: Limits) -> str:
    options = [
        f"{_LOAD_SPELLING.get(key, key)}='{value}'"
        for key, value in _options(entity, limits).items()
        if _LOADABLE.fullmatch(value)
    ]
    return ":".join([f"{kind} - '{name}'", *options])


def _options(entity: str, limits: Limits) -> dict[str, str]:
    options: dict[str, str] = {}
    for flat, value in limits.items():
        key, _, tres = flat.partition(":")
        if tres:
            options[key] = ",".join(filter(None, [options.get(key), f"{tres}={value or -1}"]))
        else:
            options[key] = value or (name_of(entity) if key == "Description" else _CLEARED.get(key, "-1"))
    return options


def _modifications(entity: str, limits: Limits, cluster: str) -> Iterator[tuple[Words, Words]]:
    """Which entities to look among, and what to set."""
    kind, options = kind_of(entity), _options(entity, limits)
    # These two belong to no association, and sacctmgr takes each only in a call of its own.
    if "Description" in options:
        yield (kind, "where"), (f'Description="{options.pop("Description")}"',)
    if "Parent" in options:
        yield (kind, "where", cluster), (f"Parent={options.pop('Parent')}",)
    scope = {"qos": [], "account": [cluster], "user": [cluster, f"account={name_of(entity)}", 'partition=""']}
    if options:
        yield (kind, "where", *scope[kind]), tuple(f"{key}={value}" for key, value in options.items())


def alter(sacctmgr: Sacctmgr, changes: Changes) -> None:
    """Entities that need the same change share a call."""
    cluster = f"cluster={sacctmgr.cluster}"
    alike: dict[tuple[Words, Words], list[str]] = {}
    for kind in ("qos", "account", "user"):
        for entity in of_kind(kind, changes.altered):
            for modification in _modifications(entity, changes.altered[entity], cluster):
                alike.setdefault(modification, []).append(entity.rpartition("/")[2])
    for user, account in changes.default_accounts.items():
        alike.setdefault((("user", "where", cluster), (f"DefaultAccount={account}",)), []).append(user)
    for (selection, settings), names in alike.items():
        for batch in _batches(names):
            sacctmgr.change("modify", *selection, f"name={batch}", "set", *settings)


def remove(sacctmgr: Sacctmgr, changes: Changes, held: Holdings) -> None:
    cluster = f"cluster={sacctmgr.cluster}"
    removed: Entities = {entity: held.entities[entity] for entity in changes.removed}
    alike: dict[Words, list[str]] = {}
    # Slurm keeps a user's default association for as long as they have another.
    for entity in sorted(
        of_kind("user", removed), key=lambda e: held.default_accounts.get(user_of(e)) == name_of(e)
    ):
        is_default = held.default_accounts.get(user_of(entity)) == name_of(entity)
        partition = [f"partition={name}" for name in entity.split("/")[3:]]
        alike.setdefault((str(is_default), f"account={name_of(entity)}", *partition), []).append(
            user_of(entity)
        )
    for (_, *where), users in alike.items():
        for batch in _batches(users):
            sacctmgr.change("delete", "user", "where", cluster, *where, f"name={batch}")
    for batch in _batches(map(name_of, of_kind("account", removed))):
        sacctmgr.change("delete", "account", "where", cluster, f"name={batch}")
    for batch in _batches(map(name_of, of_kind("qos", removed))):
        sacctmgr.change("delete", "qos", "where", f"name={batch}")


def _batches(names: Iterable[str]) -> Iterator[str]:
    listed = list(names)
    for start in range(0, len(listed), _NAMES_A_CALL):
        yield ",".join(listed[start : start + _NAMES_A_CALL])

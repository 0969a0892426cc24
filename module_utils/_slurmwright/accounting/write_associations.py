"""Carries changes out in few sacctmgr calls, since each costs up to a second."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ansible.module_utils._slurmwright.accounting.entities import (
    Entities,
    Holdings,
    Limits,
    accounts_by_user,
    filled_in,
    kind_of,
    name_of,
    of_kind,
    user_of,
)
from ansible.module_utils._slurmwright.accounting.plan import Changes
from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr

Words = tuple[str, ...]

# slurmdbd's time for a call grows far faster than the number of names in it.
_NAMES_A_CALL = 200
# What a line of a load file can carry: a colon ends a field there, even inside quotes.
_LOADABLE = re.compile(r"[\w .,()/=-]+", re.ASCII)
_NOT_IN_A_LOAD = ("Flags", "Comment")
_CLEARED = {
    "Comment": "",
    "QOS": "",
    "Preempt": "",
    "PreemptMode": "cluster",
    "GraceTime": "0",
    "UsageFactor": "1",
}
# Some releases list these under a longer name than they take.
_SPELLING = {
    "MinPrioThreshold": "MinPrioThresh",
    "MaxTRESRunMinsPerUser": "MaxTRESRunMinsPU",
    "MaxTRESRunMinsPerAccount": "MaxTRESRunMinsPA",
}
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
        if _LOADABLE.fullmatch(value) and key not in _NOT_IN_A_LOAD
    ]
    partition = [f"Partition='{name}'" for name in entity.split("/")[3:]]
    return ":".join([f"{kind} - '{name}'", *partition, *options])


def _options(entity: str, limits: Limits) -> dict[str, str]:
    options: dict[str, str] = {}
    for flat, value in limits.items():
        key, _, tres = flat.partition(":")
        word = _SPELLING.get(key, key)
        if tres:
            options[word] = ",".join(filter(None, [options.get(word), f"{tres}={value or -1}"]))
        elif key == "PreemptExemptTime" and value:
            options[key] = f"{int(value) // 60}:{int(value) % 60:02}"
        elif key == "Flags" and kind_of(entity) == "account":
            options[key] = value or "NoUsersAreCoords"
        else:
            options[word] = value or filled_in(entity, key) or _CLEARED.get(key, "-1")
    return options


def _settings(entity: str, limits: Limits) -> Iterator[Words]:
    options = _options(entity, limits)
    # sacctmgr takes each of these only in a call of its own.
    for key in (key for key in ("Description", "Organization", "Comment") if key in options):
        yield (f'{key}="{options.pop(key)}"',)
    if "Flags" in options and kind_of(entity) == "account":
        yield (f"Flags={options.pop('Flags')}",)
    if "Parent" in options:
        yield (f"Parent={options.pop('Parent')}",)
    if options:
        yield tuple(f"{key}={value}" for key, value in options.items())


def _selections(entities: list[str], held: Holdings) -> Iterator[Words]:
    """Few conditions that together match just these entities, which are of one kind."""
    if kind_of(entities[0]) != "user":
        yield from ((f"name={names}",) for names in _batches(map(name_of, entities)))
        return
    accounts, users = set(map(name_of, entities)), set(map(user_of, entities))
    # One condition matches every pair of its accounts and its users.
    pairs = {e for e in of_kind("user", held.entities) if name_of(e) in accounts and user_of(e) in users}
    shared = {user_of(entity) for entity in pairs.difference(entities)}
    groups: dict[str, list[str]] = {}
    for entity in entities:
        groups.setdefault(name_of(entity) * (user_of(entity) in shared), []).append(entity)
    for group in groups.values():
        placed = accounts_by_user({entity: {} for entity in group})
        for names in _batches(placed):
            theirs = {account for user in names.split(",") for account in placed[user]}
            yield f"account={','.join(sorted(theirs))}", f"name={names}"


def alter(sacctmgr: Sacctmgr, changes: Changes, held: Holdings) -> None:
    """Entities that need the same change share a call."""
    cluster = f"cluster={sacctmgr.cluster}"
    for kind, scope in (("qos", []), ("account", [cluster]), ("user", [cluster])):
        alike: dict[tuple[Words, Words], list[str]] = {}
        for entity in of_kind(kind, changes.altered):
            partition = entity.split("/")[3:] or ['""']
            own_scope = (*scope, f"partition={partition[0]}") if kind == "user" else tuple(scope)
            for settings in _settings(entity, changes.altered[entity]):
                alike.setdefault((own_scope, settings), []).append(entity)
        for (own_scope, settings), entities in alike.items():
            where = () if settings[0].startswith(("Description=", "Organization=", "Flags=")) else own_scope
            for selection in _selections(entities, held):
                sacctmgr.change("modify", kind, "where", *where, *selection, "set", *settings)
    moving: dict[str, list[str]] = {}
    for user, account in changes.default_accounts.items():
        moving.setdefault(account, []).append(user)
    for account, users in moving.items():
        for names in _batches(users):
            sacctmgr.change(
                "modify", "user", "where", cluster, f"name={names}", "set", f"DefaultAccount={account}"
            )


def remove(sacctmgr: Sacctmgr, changes: Changes, held: Holdings) -> None:
    cluster = f"cluster={sacctmgr.cluster}"
    removed: Entities = {entity: held.entities[entity] for entity in changes.removed}
    # Slurm keeps a user's default association for as long as they have another, so that goes last.
    alike: dict[tuple[bool, Words], list[str]] = {}
    for entity in of_kind("user", removed):
        partition = tuple(f"partition={name}" for name in entity.split("/")[3:])
        is_last = held.default_accounts.get(user_of(entity)) == name_of(entity) and not partition
        alike.setdefault((is_last, partition), []).append(entity)
    for (_, partition), entities in sorted(alike.items()):
        for selection in _selections(entities, held):
            sacctmgr.change("delete", "user", "where", cluster, *partition, *selection)
    for names in _batches(map(name_of, of_kind("account", removed))):
        sacctmgr.change("delete", "account", "where", cluster, f"name={names}")
    for names in _batches(map(name_of, of_kind("qos", removed))):
        sacctmgr.change("delete", "qos", "where", f"name={names}")


def _batches(names: Iterable[str]) -> Iterator[str]:
    listed = list(names)
    for start in range(0, len(listed), _NAMES_A_CALL):
        yield ",".join(listed[start : start + _NAMES_A_CALL])


def look_up_again(sacctmgr: Sacctmgr, users: Iterable[str], held: Holdings) -> None:
    """slurmctld turns away a user who got an association before they existed. Renaming makes it look."""
    for user in users:
        sacctmgr.change("modify", "user", "where", f"name={user}", "set", f"NewName={user}")
        # It has not noted the default account of a user with no uid.
        default = f"DefaultAccount={held.default_accounts[user]}"
        sacctmgr.change(
            "modify", "user", "where", f"cluster={sacctmgr.cluster}", f"name={user}", "set", default
        )

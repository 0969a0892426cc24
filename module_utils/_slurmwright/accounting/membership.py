"""Works out who belongs in which account, from the inventory and the controller's users and groups."""

from __future__ import annotations

import grp
import pwd
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ansible.module_utils._slurmwright.accounting.entities import (
    Entities,
    Holdings,
    Job,
    accounts_by_user,
    kind_of,
    name_of,
    user_of,
)
from ansible.module_utils._slurmwright.typed_dicts.accounting import WantedAssociations
from ansible.module_utils._slurmwright.users.people import is_person

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]*")


class Directory(NamedTuple):
    people: list[str]
    # A group that the controller does not know is missing here.
    members: dict[str, list[str]]
    unknown_users: list[str]
    # Those from earlier runs whom the controller cannot look up just now.
    unanswered: frozenset[str] = frozenset()


def read_directory(wanted: WantedAssociations, earlier: set[str]) -> Directory:
    everyone, accounts, declared = pwd.getpwall(), wanted["accounts"], wanted["people"]
    # A directory need not list its users.
    hidden = earlier.difference(user.pw_name for user in everyone)
    unanswered = frozenset(name for name in hidden if not _exists(name))
    everyone += map(pwd.getpwnam, sorted(hidden - unanswered))
    members = {}
    for name in {group for account in accounts for group in account["groups"]}:
        listed = _members(name, everyone)
        if name in wanted["local_groups"]:
            listed = [user for user in listed or () if user not in declared]
        if listed is not None:
            members[name] = _plain([*listed, *(user for user in declared if name in declared[user])])
    people = [u.pw_name for u in everyone if is_person(u.pw_uid)]
    named = {user for account in accounts for user in account["users"]}
    unlisted = named.difference(declared, (user.pw_name for user in everyone))
    return Directory(
        _plain([*people, *declared]), members, sorted(n for n in unlisted if not _exists(n)), unanswered
    )


def _members(name: str, everyone: list[pwd.struct_passwd]) -> list[str] | None:
    try:
        group = grp.getgrnam(name)
    except KeyError:
        return None
    return [*group.gr_mem, *(user.pw_name for user in everyone if user.pw_gid == group.gr_gid)]


def _plain(names: list[str]) -> list[str]:
    return sorted(set(filter(_PLAIN_NAME.fullmatch, names)))


def _exists(user: str) -> bool:
    try:
        pwd.getpwnam(user)
    except KeyError:
        return False
    return True


def declared_entities(
    wanted: WantedAssociations, directory: Directory, ours: dict[str, list[str]]
) -> Entities:
    entities: Entities = {f"qos/{name}": limits for name, limits in wanted["qos"].items()}
    # The test jobs run as this user.
    entities["user/root/slurm"] = {}
    for account in wanted["accounts"]:
        prefix = f"user/{account['name']}/"
        entities[f"account/{account['name']}"] = account["limits"]
        for group in account["groups"]:
            # While the directory is down, a group's members stay as they are.
            earlier = [entity[len(prefix) :] for entity in ours if entity.startswith(prefix)]
            members = [*directory.members.get(group, earlier), *directory.unanswered.intersection(earlier)]
            entities.update({prefix + user: {} for user in members})
        entities.update({prefix + user: limits for user, limits in account["users"].items()})
    return _without(wanted["locked_out"], entities)


def _without(users: Collection[str], entities: Entities) -> Entities:
    return {e: limits for e, limits in entities.items() if kind_of(e) != "user" or user_of(e) not in users}


def placed_users(entities: Iterable[str], catch_all: str) -> set[str]:
    """Those in an account other than Slurm's own and the catch-all."""
    return {user_of(e) for e in entities if kind_of(e) == "user" and name_of(e) not in ("root", catch_all)}


def catch_all_entities(
    wanted: WantedAssociations,
    directory: Directory,
    held: Holdings,
    housed: Entities,
    jobs: list[Job],
    once_placed: set[str],
) -> Entities:
    """For everyone who has no association in `housed`, and never had limits that this would free them of."""
    name = wanted["catch_all"]
    if not name:
        return {}
    # A directory need not list its users, so one who was once seen with a job stays.
    earlier = [user for user, accounts in accounts_by_user(held.entities).items() if name in accounts]
    candidates = _plain([*directory.people, *earlier, *(job.user for job in jobs)])
    placed = accounts_by_user(housed)
    users: Entities = {f"user/{name}/{user}": {} for user in candidates if user not in placed}
    return {f"account/{name}": {"Parent": "root"}, **_without({*once_placed, *wanted["locked_out"]}, users)}

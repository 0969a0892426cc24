"""Works out who belongs in which account, from the inventory and the controller's users and groups."""

from __future__ import annotations

import pwd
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
from ansible.module_utils._slurmwright.users import people, standing


class Directory(NamedTuple):
    people: list[str]
    # A group that the controller does not know is missing here.
    members: dict[str, list[str]]
    # Named in an account, and unknown to the controller.
    unknown_users: list[str]
    # Those from earlier runs whom the controller cannot look up just now.
    unanswered: frozenset[str] = frozenset()
    locked_out: frozenset[str] = frozenset()


def read_directory(wanted: WantedAssociations, earlier: set[str]) -> Directory:
    accounts, declared, now = wanted["accounts"], wanted["people"], standing.now(wanted["enrolment"])
    everyone = pwd.getpwall()
    # A directory need not list its users.
    hidden = earlier.difference((user.pw_name for user in everyone), now.people, now.out)
    unanswered = frozenset(name for name in hidden if not exists(name))
    everyone += map(pwd.getpwnam, sorted(hidden - unanswered))
    members = {}
    for name in {group for account in accounts for group in account["groups"]}:
        listed = now.groups[name] if name in now.groups else people.members_of(name, everyone)
        if name in wanted["local_groups"]:
            listed = [user for user in listed or () if user not in declared]
        if listed is not None:
            members[name] = _plain([*listed, *(user for user in declared if name in declared[user])])
    listed_people = [u.pw_name for u in everyone if people.is_person(u.pw_uid)]
    named = {member.partition("/")[0] for account in accounts for member in account["users"]}
    unlisted = named.difference(declared, now.people, (user.pw_name for user in everyone))
    return Directory(
        people=_plain([*listed_people, *declared, *now.people]),
        members=members,
        unknown_users=sorted(name for name in unlisted if not exists(name)),
        unanswered=unanswered,
        locked_out=frozenset(wanted["locked_out"]) - now.enrolled | now.out,
    )


def _plain(names: list[str]) -> list[str]:
    return sorted(set(filter(people.PLAIN_NAME.fullmatch, names)))


def exists(user: str) -> bool:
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
    if wanted["cluster_limits"]:
        entities["account/root"] = wanted["cluster_limits"]
    for account in wanted["accounts"]:
        prefix = f"user/{account['name']}/"
        entities[f"account/{account['name']}"] = account["limits"]
        named = {member.partition("/")[0] for member in account["users"]}
        for group in account["groups"]:
            # While the directory is down, a group's members stay as they are.
            earlier = [user_of(entity) for entity in ours if entity.startswith(prefix)]
            members = [*directory.members.get(group, earlier), *directory.unanswered.intersection(earlier)]
            entities.update({prefix + user: account["each_user"] for user in members if user not in named})
        for member, limits in account["users"].items():
            temporary = account["temporary"].get(member.partition("/")[0])
            raised = temporary["limits"] if temporary and not standing.is_past(temporary["until"]) else {}
            entities[prefix + member] = {**limits, **raised}
    return _without(directory.locked_out, entities)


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
    return {f"account/{name}": {"Parent": "root"}, **_without({*once_placed, *directory.locked_out}, users)}

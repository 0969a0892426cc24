"""The people and the groups that a host knows."""

from __future__ import annotations

import grp
import json
import pwd
import re
from collections.abc import Iterable
from contextlib import suppress

from ansible.module_utils._slurmwright.typed_dicts.users import UnixAccounts, UnixUser
from ansible.module_utils._slurmwright.users.standing import Standing

# The uids that systems give to people, and those that directories hand out above them.
_FIRST_UID, _SYSTEM_UIDS = 1000, range(60000, 65536)

PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]*")


def is_person(uid: int) -> bool:
    return uid >= _FIRST_UID and uid not in _SYSTEM_UIDS


def entry_of(user: UnixUser, gids: dict[str, int]) -> pwd.struct_passwd:
    """Of a declared user, who in check mode may not exist yet."""
    try:
        return pwd.getpwnam(user["name"])
    except KeyError:
        home = user["home"] or f"/home/{user['name']}"
        return pwd.struct_passwd((user["name"], "*", user["uid"], gids[user["group"]], "", home, ""))


def known_groups(names: list[str], declared: dict[str, int]) -> dict[str, int]:
    found = {name: declared[name] for name in names if name in declared}
    for name in set(names) - found.keys():
        with suppress(KeyError):
            found[name] = grp.getgrnam(name).gr_gid
    return found


def with_rosters(accounts: UnixAccounts, enrolment: str) -> UnixAccounts:
    """In check mode, their groups may not exist yet."""
    rosters = json.loads(enrolment)["rosters"] if enrolment else {}
    gids: dict[str, int] = {name: own["gid"] for name, own in rosters.items()}
    return accounts | {"groups": accounts["groups"] | gids}


def members_of(name: str, listed: list[pwd.struct_passwd]) -> list[str] | None:
    """With those of `listed` whose primary group it is. None if the host does not know the group."""
    try:
        group = grp.getgrnam(name)
    except KeyError:
        return None
    return [*group.gr_mem, *(user.pw_name for user in listed if user.pw_gid == group.gr_gid)]


def listed_and(names: Iterable[str]) -> dict[str, pwd.struct_passwd]:
    """All whom the host can list, and those of these names that it knows. A directory lists nobody."""
    found = {user.pw_name: user for user in reversed(pwd.getpwall())}
    for name in set(names) - found.keys():
        with suppress(KeyError):
            found[name] = pwd.getpwnam(name)
    return found


def everyone(accounts: UnixAccounts, groups: list[str], now: Standing) -> dict[str, pwd.struct_passwd]:
    """The declared users, the people whom the host can list or who are in now, and these groups' members."""
    members = (user for group in groups for user in now.groups.get(group) or members_of(group, []) or ())
    found = {
        name: user for name, user in listed_and([*members, *now.people]).items() if is_person(user.pw_uid)
    }
    declared = (user for user in accounts["users"] if not user["system"])
    return found | {user["name"]: entry_of(user, accounts["groups"]) for user in declared}

"""The people and the groups that a host knows."""

from __future__ import annotations

import grp
import pwd
from contextlib import suppress

from ansible.module_utils._slurmwright.typed_dicts.users import UnixAccounts, UnixUser

# The uids that systems give to people, and those that directories hand out above them.
_FIRST_UID, _SYSTEM_UIDS = 1000, range(60000, 65536)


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


def everyone(accounts: UnixAccounts, groups: list[str]) -> dict[str, pwd.struct_passwd]:
    """The declared users, the people whom the host can list, and these groups' members."""
    found = {user.pw_name: user for user in pwd.getpwall() if is_person(user.pw_uid)}
    for group in groups:
        with suppress(KeyError):
            for name in set(grp.getgrnam(group).gr_mem) - found.keys():
                with suppress(KeyError):
                    found[name] = pwd.getpwnam(name)
    declared = (user for user in accounts["users"] if not user["system"])
    found = {name: user for name, user in found.items() if is_person(user.pw_uid)}
    return found | {user["name"]: entry_of(user, accounts["groups"]) for user in declared}

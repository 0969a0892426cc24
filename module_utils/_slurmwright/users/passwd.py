"""Looks up the accounts that could stand in the way of the declared ones."""

from __future__ import annotations

import grp
import pwd
from typing import Any, Callable

from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils._slurmwright.typed_dicts.probe import AccountsToLookUp


def probe_accounts(
    expected: AccountsToLookUp, by_rosters: dict[str, int]
) -> tuple[dict[str, list[int]], dict[str, int]]:
    """The users and groups that are local or asked for, less those that are just as expected or recorded."""
    users, groups, others = expected["users"], expected["groups"], expected["others"]
    user_keys = [
        *_unrecorded("/etc/passwd", by_rosters),
        *users,
        *(ids[0] for ids in users.values()),
        *others,
    ]
    group_keys = [*_unrecorded("/etc/group", by_rosters), *groups, *groups.values(), *others]
    found_users = {u.pw_name: [u.pw_uid, u.pw_gid] for u in _look_up(user_keys, pwd.getpwnam, pwd.getpwuid)}
    found_groups = {g.gr_name: g.gr_gid for g in _look_up(group_keys, grp.getgrnam, grp.getgrgid)}
    return (
        {name: ids for name, ids in found_users.items() if users.get(name) != ids},
        {name: gid for name, gid in found_groups.items() if groups.get(name) != gid},
    )


def _unrecorded(database: str, recorded: dict[str, int]) -> list[str]:
    return [row[0] for row in local_rows(database) if row[2:3] != [str(recorded.get(row[0]))]]


def members_of(groups: list[str]) -> dict[str, list[str]]:
    """Less the user slurm, who stands in an empty roster."""
    found = _look_up(groups, grp.getgrnam, grp.getgrgid)
    return {group.gr_name: [name for name in group.gr_mem if name != "slurm"] for group in found}


def local_rows(database: str) -> list[list[str]]:
    return [line.split(":") for line in (read_text(database) or "").splitlines()]


def local_names(database: str) -> list[str]:
    return [row[0] for row in local_rows(database)]


def _look_up(keys: list[Any], by_name: Callable[[str], Any], by_id: Callable[[int], Any]) -> list[Any]:
    # One by one, since a directory service may refuse to list everyone, or take minutes.
    entries = []
    for key in dict.fromkeys(keys):
        try:
            entries.append(by_id(key) if isinstance(key, int) else by_name(key))
        except KeyError:
            continue
    return entries

"""Follows the members of the directory's groups. Nobody goes without a fresh answer from the server."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.people import (
    DirectoryGroups,
    DirectoryRecord,
    FollowedGroup,
)
from ansible.module_utils._slurmwright.users import ldap, name_services
from ansible.module_utils._slurmwright.users.passwd import local_rows
from ansible.module_utils._slurmwright.users.people import PLAIN_NAME, is_person

# More than the first at once looks like a mistake in the directory.
MOST_MISSING, MOST_IN_A_PASS = 20, 5


class Answer(NamedTuple):
    # Those that the server has just answered for.
    groups: dict[str, FollowedGroup]
    barred: list[str]
    faults: list[str]


def ask(spec: DirectoryGroups, record: DirectoryRecord) -> Answer:
    answer = Answer({}, [], [])
    for name in dict.fromkeys([*spec["named"], *spec["admin_groups"], *spec["watched"]]):
        earlier = record["groups"].get(name)
        try:
            group = _fresh_group(name, earlier["members"] if earlier else [], answer)
        except Failed as failure:
            group, why = None, f" ({failure.complaint})"
        else:
            why = ""
        if group:
            answer.groups[name] = group
        elif earlier or name in spec["named"]:
            answer.faults.append(f"the directory gives no answer for the group {name}{why}")
    # While the server is down, they are not seen again.
    answer.barred.extend(record["barred"] if answer.groups.keys() < record["groups"].keys() else ())
    return answer


def _expire(option: str, name: str) -> None:
    # It fails for one that is not cached.
    with suppress(Failed):
        run("sss_cache", option, name)


def _fresh_group(name: str, earlier: list[str], answer: Answer) -> FollowedGroup | None:
    _expire("--group", name)
    rows = name_services.entries("group", [name])
    # With its server down, sssd answers from the cache, whose entry then stays expired.
    if not rows or "expiration time: Expired" in run("sssctl", "group-show", name):
        return None
    gid, listed = rows[0][2], set(filter(None, rows[0][3].split(",")))
    # A group does not list those whose primary group it is.
    keys = ldap.our_keys()
    found = (
        ldap.search(keys, "user", f"{keys.get('ldap_user_gid_number', 'gidNumber')}={gid}") if keys else []
    )
    kept = listed.union(found).intersection(earlier)
    doubtful = sorted(set(earlier) - kept)
    for user in doubtful[: MOST_MISSING + 1]:
        _expire("--user", user)
    rows = name_services.entries("passwd", listed.union(found, doubtful) - kept)
    members = kept | _fit([row for row in rows if row[0] in listed or row[3] == gid], answer)
    return {"gid": int(gid), "members": sorted(members)}


def _fit(rows: list[list[str]], answer: Answer) -> set[str]:
    local = local_rows("/etc/passwd") if rows else []
    uids, owners = ({row[key]: row[2 - key] for row in local if len(row) > 2} for key in (0, 2))
    fit = set()
    for name, _, uid, *_ in rows:
        if uids.get(name, uid) != uid:
            answer.faults.append(f"the local account {name} hides the directory's, which has the uid {uid}")
        elif name not in uids and (uid in owners or not is_person(int(uid))):
            answer.barred.append(name)
            owner = f"the local account {owners[uid]}" if uid in owners else "a system account"
            answer.faults.append(f"{name} may not log in, since their uid {uid} is that of {owner}")
        elif not PLAIN_NAME.fullmatch(name):
            answer.faults.append(f"Slurm cannot hold the name {name!r}")
        else:
            fit.add(name)
    return fit


def missing(record: DirectoryRecord, answer: Answer) -> list[str]:
    """Those whom a group no longer has."""
    both = record["groups"].keys() & answer.groups.keys()
    return sorted(
        {
            user
            for name in both
            for user in set(record["groups"][name]["members"]).difference(answer.groups[name]["members"])
        }
    )


def accept(
    spec: DirectoryGroups, record: DirectoryRecord, answer: Answer, spared: Collection[str] = ()
) -> DirectoryRecord:
    """The `spared` stay in their groups for now."""
    groups = {}
    for name in [*spec["named"], *spec["admin_groups"], *spec["watched"]]:
        earlier, fresh = record["groups"].get(name), answer.groups.get(name)
        if earlier and fresh:
            staying = set(earlier["members"]).intersection(spared)
            groups[name] = fresh | {"members": sorted(staying.union(fresh["members"]))}
        elif group := fresh or earlier:
            groups[name] = group
    admitted = groups.keys() & {*spec["named"], *spec["admin_groups"]}
    people = {user for name in admitted for user in groups[name]["members"]}
    left = {*record["left"], *record["people"]} - people
    return {
        "groups": groups,
        "people": sorted(people),
        "left": sorted(left),
        "barred": sorted(set(answer.barred)),
    }


def namesakes() -> list[str]:
    """Local people for whom sssd knows someone else. A run hides their names from an sssd of ours."""
    rows = local_rows("/etc/passwd")
    local = {row[0]: row[2] for row in rows if row[2:3] and row[2].isdecimal() and is_person(int(row[2]))}
    return sorted(
        row[0] for row in name_services.entries("passwd", local) if local.get(row[0], row[2]) != row[2]
    )

"""What the checks need to know of a host's rosters and directory."""

from __future__ import annotations

import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from ansible.module_utils._slurmwright.typed_dicts.people import (
    DirectoryGroups,
    Enrolment,
    PeopleOnController,
    PeopleProbe,
    PeopleToLookUp,
)
from ansible.module_utils._slurmwright.users import directory, ldap, name_services, standing
from ansible.module_utils._slurmwright.users.account_files import Table
from ansible.module_utils._slurmwright.users.people import PLAIN_NAME, is_person

# Accounts and homes on other hosts may have taken some.
_SPARE_IDS = 200
_NO_GROUPS = DirectoryGroups(named=[], admin_groups=[], admin_users=[], watched=[], admitting=[])


def probe_people(
    asked: PeopleToLookUp, stored: Enrolment | None, is_controller: bool, has_homes: bool
) -> PeopleProbe:
    has_sssd = "sss" in name_services.configured() and (
        ldap.SSSD_CONF.exists() or any(ldap.SSSD_CONF.parent.glob("conf.d/*.conf"))
    )
    can_follow = has_sssd and bool(shutil.which("sssctl", path="/usr/sbin:/sbin"))
    spec = asked["directory"]
    return {
        "record": json.dumps({**stored, "local": {}}, sort_keys=True) if stored else "",
        "sssd": "ours" if ldap.our_keys() else "sites" if has_sssd else None,
        "can_follow": can_follow,
        "sample": _sample(spec["named"]) if spec and has_sssd else {},
        "homes": _owners_of_homes(asked, stored) if has_homes else "",
        "controller": _on_controller(asked, stored, can_follow) if is_controller else None,
    }


def _owners_of_homes(asked: PeopleToLookUp, stored: Enrolment | None) -> str:
    """Homes may outlive every record, as when a cluster is built anew on the same file server."""
    known, folder = {*stored["uids"], *stored["guests"]} if stored else set(), Path(asked["homes"][1])
    if known.issuperset(asked["names"].split()) or not folder.is_dir():
        return ""
    homes = (home for home in folder.iterdir() if home.name not in known and PLAIN_NAME.fullmatch(home.name))
    return "\n".join(f"{home.name}:{home.lstat().st_uid}" for home in homes)


def _sample(groups: list[str]) -> dict[str, int]:
    found = {name: row for name in groups for row in name_services.entries("group", [name])}
    members = name_services.entries(
        "passwd", filter(None, (min(row[3].split(",")) for row in found.values()))
    )
    gids = {f"the group {name}": int(row[2]) for name, row in found.items()}
    return gids | {f"the user {row[0]}": int(row[2]) for row in members}


def _on_controller(asked: PeopleToLookUp, stored: Enrolment | None, can_follow: bool) -> PeopleOnController:
    record, spec = standing.directory_record(), asked["directory"] or _NO_GROUPS
    answer = directory.ask(spec, record) if can_follow else directory.Answer({}, [], [])
    known = {*stored["uids"], *stored["guests"], *stored["rosters"]} if stored else set()
    taken = (
        {*stored["uids"].values(), *(own["gid"] for own in stored["rosters"].values())} if stored else set()
    )
    names = {*asked["names"].split(), *asked["rosters"]} - known
    ids = set(asked["ids"].split()).difference(map(str, taken)) if names or asked["directory"] else set()
    if asked["directory"]:
        ids |= {row[2] for name, row in Table("passwd").rows.items() if name in ("slurm", "munge")}
    users, groups = (
        name_services.entries(database, {*names, *map(str.lower, names), *ids}, name_services.configured())
        for database in ("passwd", "group")
    )
    needed = len(names.difference(row[0] for row in users))
    free = itertools.islice(_free_ids(asked["id_range"], taken), needed and 2 * needed + _SPARE_IDS)
    return {
        "now": standing.local_time(),
        "foreign_users": "\n".join(f"{row[0]}:{row[2]}" for row in users),
        "foreign_groups": "\n".join(f"{row[0]}:{row[2]}" for row in groups),
        "free_ids": " ".join(free),
        "is_live": can_follow and answer.groups.keys() >= set(spec["named"]),
        "faults": list(dict.fromkeys(answer.faults)),
        "namesakes": directory.namesakes() if can_follow and asked["directory"] else [],
        "leaving": directory.missing(record, answer),
        "shut_out": sorted(
            set(record["people"]).difference(directory.accept(spec, record, answer)["people"])
        ),
    }


def _free_ids(id_range: list[int], taken: set[int]) -> Iterator[str]:
    candidates = (str(n) for n in range(id_range[0], id_range[1] + 1) if n not in taken and is_person(n))
    while batch := list(itertools.islice(candidates, _SPARE_IDS)):
        services = name_services.configured()
        used = {
            row[2] for kind in ("passwd", "group") for row in name_services.entries(kind, batch, services)
        }
        yield from (number for number in batch if number not in used)

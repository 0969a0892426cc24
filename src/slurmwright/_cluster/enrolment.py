"""Who is on the rosters and in the directory, as the hosts are to be told. roster_ids.py chooses the ids."""

import functools
import json
from typing import Literal

from slurmwright._base.faults import Report, name_some
from slurmwright._base.typed_dicts.people import (
    DirectoryGroups,
    Enrolment,
    PeopleOnController,
    PeopleToLookUp,
)
from slurmwright._cluster.roster_ids import Ids, choose_ids
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.storage.settings import FileSystem


def what_to_look_up(site: Site) -> PeopleToLookUp:
    rosters = site.people.rosters
    students = [item for roster in rosters.values() for item in roster.students.items()]
    ids = [*(student.uid for _, student in students), *(roster.gid for roster in rosters.values())]
    ids += [*(user.uid for user in site.accounts.users), *site.accounts.groups.values()]
    return {
        "names": " ".join(name for name, _ in students),
        "ids": " ".join(str(number) for number in ids if number),
        "rosters": list(rosters),
        "absent": list(site.accounts.absent),
        "id_range": list(site.people.id_range),
        "homes": [site.keeper_of(home), home.folder]
        if (home := homes_of(site))
        else [site.controller, "/home"],
        "directory": _directory_groups(site) if site.people.directory else None,
    }


def homes_of(site: Site) -> FileSystem | None:
    return next((system for system in site.storage if system.kind == "home"), None)


def admitting_groups(site: Site) -> set[str]:
    """Those that slurmctld lets into a partition or a reservation."""
    lists = (partition.settings.get("AllowGroups", "").split(",") for partition in site.partitions)
    return {name for name in _reserved_groups(site).union(*lists) if name.upper() not in ("", "ALL")}


def _reserved_groups(site: Site) -> set[str]:
    declared = site.reservations.declared.values()
    return {name for reservation in declared for name in reservation.settings.get("Groups", "").split(",")}


def _directory_groups(site: Site) -> DirectoryGroups:
    accounts = site.accounting.associations.accounts.values() if site.accounting else ()
    used = admitting_groups(site).union(
        *(each.groups for each in accounts), *(each.groups for each in site.storage)
    )
    local = {*site.accounts.groups, *site.people.rosters}
    return {
        "named": site.people.directory.groups if site.people.directory else [],
        "admin_groups": [name for name in site.access.admin_groups or () if name not in local],
        "admin_users": site.access.admin_users,
        "watched": sorted(used - local),
        "admitting": sorted(admitting_groups(site) - local),
    }


def seen_by_controller(site: Site, survey: Survey) -> PeopleOnController:
    seen = survey.probes[site.controller]["people"]["controller"]
    assert seen is not None
    return seen


def has_directory(site: Site, survey: Survey) -> bool:
    """Our sssd outlives the setting, since jobs and files need the names. Then it lets only admins in."""
    return bool(site.people.directory) or survey.probes[site.controller]["people"]["sssd"] == "ours"


def is_directory_new(site: Site, survey: Survey) -> bool:
    """Then it can be asked only once the hosts are prepared."""
    return bool(site.people.directory) and not survey.probes[site.controller]["people"]["can_follow"]


def must_look_again(site: Site, survey: Survey) -> bool:
    """New ids wait until the directory and the homes can be asked which are taken."""
    home, paths = homes_of(site), survey.probes[site.controller]["storage"]["paths"]
    is_unmounted = (
        home is not None and bool(home.source) and not (home.path in paths and paths[home.path]["source"])
    )
    return is_directory_new(site, survey) or (bool(site.people.rosters) and is_unmounted)


def live_rosters(site: Site, survey: Survey) -> list[str]:
    now = seen_by_controller(site, survey)["now"]
    return [name for name, roster in site.people.rosters.items() if not roster.ends or now < roster.ends]


def enrolled(site: Site, survey: Survey) -> set[str]:
    listed = (site.people.rosters[name].students for name in live_rosters(site, survey))
    return set().union(*listed) - site.accounts.absent.keys()


def about_to_leave(site: Site, survey: Survey) -> list[str]:
    """The directory's people whom this run shuts out. The controller learns of it as it is prepared."""
    shut_out = seen_by_controller(site, survey)["shut_out"] if has_directory(site, survey) else []
    staying = {
        *enrolled(site, survey),
        *site.access.admin_users,
        *(user.name for user in site.accounts.users),
    }
    return [name for name in shut_out if name not in staying]


def left_slurm_users(survey: Survey, *states: Literal["dropped", "locked"]) -> set[str]:
    return {
        name for probe in survey.probes.values() for state in states for name in probe["lock_outs"][state]
    }


@functools.lru_cache(maxsize=8)
def _parse(record: str) -> Enrolment:
    kept: Enrolment = json.loads(record)
    return kept


def last_applied(site: Site, survey: Survey) -> Enrolment | None:
    record = survey.probes[site.controller]["people"]["record"]
    return _parse(record) if record else None


def plan_enrolment(site: Site, survey: Survey, report: Report) -> Enrolment | None:
    """None on a cluster that has never had a roster, a directory, a declared admin or an absent user."""
    # Each host keeps the record, so a controller that was restored forgets no id.
    records = list(
        map(_parse, dict.fromkeys(filter(None, (p["people"]["record"] for p in survey.probes.values()))))
    )
    admins = {user.name: user.uid for user in site.accounts.users if user.admin}
    if not (records or site.people.rosters or has_directory(site, survey) or site.accounts.absent or admins):
        return None
    live = live_rosters(site, survey)
    ids = choose_ids(site, survey, records, live, must_look_again(site, survey), report)
    home, reserved = homes_of(site), _reserved_groups(site)
    made: Enrolment = {
        "rosters": {
            name: {"gid": gid, "ends": "", "members": [], "staff": [], "is_reserved": name in reserved}
            for name, gid in ids.gids.items()
        },
        "uids": ids.uids,
        "guests": sorted(ids.guests),
        "local": {},
        "home_folder": home.path if home else "/home",
        "declared": [user.name for user in site.accounts.users],
        "absent": sorted(site.accounts.absent),
        "admins": admins,
        "directory": _directory_groups(site) if has_directory(site, survey) else None,
    }
    for name in site.people.rosters.keys() & ids.gids.keys():
        _add_members(made, site, name, ids)
    for name in site.people.rosters:
        _add_details(made, site, name, report)
    return made


def _add_members(made: Enrolment, site: Site, name: str, ids: Ids) -> None:
    roster, known = site.people.rosters[name], {*ids.uids, *ids.guests, *made["declared"]}
    group = made["rosters"][name]
    group["ends"], group["members"] = roster.ends, sorted(known.intersection(roster.students))
    group["staff"] = [user.name for user in site.accounts.users if name in user.groups]


def _add_details(made: Enrolment, site: Site, name: str, report: Report) -> None:
    unused, others = [], {*made["declared"], *made["guests"]}
    for username, student in site.people.rosters[name].students.items():
        if username in others:
            unused += [username] * bool(student.ssh_keys)
        elif username in made["uids"]:
            person = made["local"].setdefault(username, {"comment": "", "ssh_keys": []})
            person["comment"] = person["comment"] or student.name
            person["ssh_keys"] = list(dict.fromkeys([*person["ssh_keys"], *student.ssh_keys]))
    if unused:
        message = (
            f"the ssh_key of {name_some(unused)} is not used, since slurm_users or the directory has them."
        )
        report.warn(f"slurm_rosters.{name}", message)


def plan_for_accounting(site: Site, survey: Survey) -> str:
    made = plan_enrolment(site, survey, Report())
    return json.dumps(made | {"local": {}}, sort_keys=True) if made else ""

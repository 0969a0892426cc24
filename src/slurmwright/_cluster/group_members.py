"""Who joins and leaves the declared groups and rosters. Partitions and reservations may admit by those."""

from slurmwright._base.grouping import grouped
from slurmwright._base.typed_dicts.rehearsal import GroupLines
from slurmwright._cluster import enrolment
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey


def _recorded_gids(site: Site, survey: Survey) -> dict[str, int]:
    applied = enrolment.last_applied(site, survey)
    return {name: roster["gid"] for name, roster in applied["rosters"].items()} if applied else {}


def _of_rosters(site: Site, survey: Survey) -> dict[str, set[str]]:
    """For those that the hosts have. A new one takes nobody out."""
    live, absent = enrolment.live_rosters(site, survey), site.accounts.absent.keys()
    return {
        name: site.people.rosters[name].students.keys() - absent if name in live else set()
        for name in _recorded_gids(site, survey)
    }


def _before_and_after(site: Site, survey: Survey) -> dict[str, tuple[set[str], set[str]]]:
    """The members of each group that changes, on the controller."""
    if site.controller not in survey.reached:
        return {}
    present, declared = survey.probes[site.controller]["members"], {u.name for u in site.accounts.users}
    wanted = grouped((group, user.name) for user in site.accounts.users for group in user.groups)
    before = {group: set(present.get(group, ())) for group in site.accounts.groups}
    after = {group: members - declared | set(wanted.get(group, ())) for group, members in before.items()}
    for group, members in _of_rosters(site, survey).items():
        before[group], after[group] = set(present.get(group, ())), members.union(wanted.get(group, ()))
    return {group: (before[group], after[group]) for group in before if before[group] != after[group]}


def describe_leavers(site: Site, survey: Survey) -> list[str]:
    return [
        f"Take {', '.join(sorted(before - after))} out of the group {group}."
        for group, (before, after) in _before_and_after(site, survey).items()
        if before - after
    ]


def _if_empty(site: Site, group: str) -> str:
    """A roster that a reservation names lists the user slurm then."""
    return "" if group in site.accounts.groups else "slurm"


def for_rehearsal(site: Site, survey: Survey) -> GroupLines:
    changes, gids = _before_and_after(site, survey), _recorded_gids(site, survey) | site.accounts.groups
    old, new = (
        {
            group: f"{group}:x:{gids[group]}:{','.join(sorted(members[number])) or _if_empty(site, group)}"
            for group, members in changes.items()
        }
        for number in (0, 1)
    )
    return {"old": old, "new": new}

"""Who joins and leaves the declared Unix groups. Partitions and reservations may admit by those."""

from slurmwright._base.grouping import grouped
from slurmwright._base.typed_dicts.rehearsal import GroupLines
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey


def _before_and_after(site: Site, survey: Survey) -> dict[str, tuple[set[str], set[str]]]:
    """The members of each group that changes, on the controller."""
    if site.controller not in survey.reached:
        return {}
    present, declared = survey.probes[site.controller]["members"], {u.name for u in site.accounts.users}
    wanted = grouped((group, user.name) for user in site.accounts.users for group in user.groups)
    before = {group: set(present.get(group, ())) for group in site.accounts.groups}
    after = {group: members - declared | set(wanted.get(group, ())) for group, members in before.items()}
    return {group: (before[group], after[group]) for group in before if before[group] != after[group]}


def describe_leavers(site: Site, survey: Survey) -> list[str]:
    return [
        f"Take {', '.join(sorted(before - after))} out of the group {group}."
        for group, (before, after) in _before_and_after(site, survey).items()
        if before - after
    ]


def for_rehearsal(site: Site, survey: Survey) -> GroupLines:
    changes = _before_and_after(site, survey)
    old, new = (
        {
            group: f"{group}:x:{site.accounts.groups[group]}:{','.join(sorted(members[number]))}"
            for group, members in changes.items()
        }
        for number in (0, 1)
    )
    return {"old": old, "new": new}

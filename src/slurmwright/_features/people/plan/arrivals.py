"""Names who comes and who goes, and refuses a run that would shut many out by mistake."""

from collections.abc import Iterator

from slurmwright._base.faults import name_some
from slurmwright._base.typed_dicts.people import Enrolment
from slurmwright._cluster import enrolment
from slurmwright._cluster.feature import Run
from slurmwright._cluster.run_options import ALLOW_REMOVALS
from slurmwright._features.accounting import settings as accounting

_MOST_SHUT_OUT = 20
_DROPPED, _ABSENT, _EXPIRED = "who left slurm_users", "whose state is absent", "whose roster has expired"
_IN_NO_GROUP = "who is in no group of slurm_directory now"


def describe(run: Run, made: Enrolment | None) -> list[str]:
    before = enrolment.last_applied(run.site, run.survey)
    leavers = _leavers(run, made, before)
    _refuse_many(run, leavers)
    _spare_operators(run, leavers, before)
    lines = [
        f"Lock {', '.join(sorted(names))} out, {why}. Files and running jobs stay."
        for why, names in leavers.items()
        if names
    ]
    if lines and not _is_enforced(run):
        lines.append("Accounts are not enforced, so a leaver can still submit from an open session or a job.")
    return lines + (list(_arrivals(run, made, before)) if made else [])


def _members_now(run: Run, made: Enrolment) -> dict[str, set[str]]:
    present = run.survey.probes[run.site.controller]["members"]
    return {name: set(present.get(name, ())) for name in made["rosters"]}


def _leavers(run: Run, made: Enrolment | None, before: Enrolment | None) -> dict[str, set[str]]:
    site, absent = run.site, set(run.site.accounts.absent)
    staying = enrolment.enrolled(site, run.survey).union(user.name for user in site.accounts.users)
    dropped = enrolment.left_slurm_users(run.survey, "dropped") - staying
    found = {
        _DROPPED: dropped - absent,
        _ABSENT: absent.difference(before["absent"] if before else ()) | (dropped & absent),
    }
    if made is None:
        return found
    listed = set().union(*(roster.students for roster in site.people.rosters.values()))
    # The directory's people may be in one of its groups too, so they are named only as leaving the roster's.
    gone = (
        set().union(*_members_now(run, made).values()).intersection(made["uids"]) - staying - absent - dropped
    )
    found |= {"who is on no roster now": gone - listed, _EXPIRED: gone & listed}
    found[_IN_NO_GROUP] = set(enrolment.about_to_leave(site, run.survey)) - absent
    return found


def _refuse_many(run: Run, leavers: dict[str, set[str]]) -> None:
    """Also counts those who only lose a class or a group, and with it an account."""
    site, present = run.site, run.survey.probes[run.site.controller]["members"]
    live = {name: site.people.rosters[name].students for name in enrolment.live_rosters(site, run.survey)}
    joining = {
        user for name, students in live.items() for user in students.keys() - set(present.get(name, ()))
    }
    before = enrolment.last_applied(site, run.survey)
    losing = {
        user
        for name in (before["rosters"] if before else ())
        if name in live or name not in site.people.rosters
        for user in present.get(name, ())
        if user not in live.get(name, ())
    }
    losing -= joining.union(user.name for user in site.accounts.users)
    losing.update(*(names for why, names in leavers.items() if why not in (_ABSENT, _EXPIRED)))
    if enrolment.has_directory(site, run.survey):
        losing.update(enrolment.seen_by_controller(site, run.survey)["leaving"])
    losing -= site.accounts.absent.keys()
    if len(losing) > _MOST_SHUT_OUT and not site.operations.allow_removals:
        named = name_some(sorted(losing))
        cause = f"this run would lock {len(losing):,} people out of the cluster or of a group: {named}"
        run.report.refuse("people", cause, ALLOW_REMOVALS)


def _spare_operators(run: Run, leavers: dict[str, set[str]], before: Enrolment | None) -> None:
    demoted = set(before["admins"] if before else ()).difference(
        u.name for u in run.site.accounts.users if u.admin
    )
    local = set().union(*(names for why, names in leavers.items() if why != _IN_NO_GROUP))
    for host in run.survey.prepared:
        for name in sorted(
            run.survey.probes[host]["operators"].keys() & {*local, *demoted, *run.site.accounts.absent}
        ):
            cause = f"{name}, whom this run logs in as, would lose their login or their sudo"
            run.report.refuse(
                "slurm_users", cause, "Keep the entry, or run Ansible as another admin.", [host]
            )


def _is_enforced(run: Run) -> bool:
    own = run.site.accounting
    return accounting.enforces(
        (accounting.slurm_defaults(own, "", run.site.config) if own else {}) | run.site.config
    )


def _arrivals(run: Run, made: Enrolment, before: Enrolment | None) -> Iterator[str]:
    site, present = run.site, _members_now(run, made)
    known, were_in = (
        before["uids"] if before else {},
        set().union(*present.values(), before["declared"] if before else ()),
    )
    for name in enrolment.live_rosters(site, run.survey):
        if joining := sorted(
            set(made["rosters"][name]["members"] if name in present else ())
            - present.get(name, set())
            - set(made["absent"])
        ):
            yield f"Add {name_some(joining)} to the roster {name}."
    for name in sorted(site.people.rosters.keys() - enrolment.live_rosters(site, run.survey)):
        if not (before and name in before["rosters"]):
            yield f"Add nobody from the roster {name}, which has expired."
    if new := [name for name in made["local"] if name not in known]:
        unknown = ", whom the directory does not know" * bool(site.people.directory)
        yield f"Make local accounts for {name_some(new)}{unknown}."
    if back := sorted(known.keys() & enrolment.enrolled(site, run.survey) - were_in):
        yield f"Let {name_some(back)} in again, with the uid that they had."
    if enrolment.is_directory_new(site, run.survey) and site.people.directory:
        named = ", ".join(site.people.directory.groups)
        yield f"Of the directory's users, let in only admins, those on a roster, and the members of {named}."
    elif made["directory"] and (leaving := enrolment.seen_by_controller(site, run.survey)["leaving"]):
        yield f"Follow the directory, whose groups have lost {', '.join(leaving)}."
    if site.people.rosters and enrolment.must_look_again(site, run.survey):
        yield "Add the rosters' new people once the directory and the homes show which ids are taken."
    earlier = before["admins"] if before else {}
    yield from (f"Give {name} sudo on every host." for name in made["admins"] if name not in earlier)
    yield from (f"Take sudo from {name}." for name in earlier if name not in made["admins"])

"""Makes sure that every account has the same ids on every host."""

from collections.abc import Iterator
from functools import lru_cache

from slurmwright._base.faults import Report, describe_sides
from slurmwright._base.grouping import grouped
from slurmwright._base.typed_dicts.probe import AccountsToLookUp, Probe
from slurmwright._base.typed_dicts.users import UnixAccounts, UnixUser
from slurmwright._cluster import enrolment, group_members
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.site import Site
from slurmwright._features.users import settings
from slurmwright._features.users.settings import Accounts, User

# Below lie each system's own accounts, whose ids may differ. So may nobody's, above.
_USERS_IDS = range(1000, 60000)

# Debian reserves 64030 for slurm. Its munge takes any free id, so we pick the next one.
_SERVICES = {"slurm": ("slurm", 64030), "munge": ("slurm_munge", 64031)}
_RENUMBER = "usermod -u or groupmod -g, then chown its files"


def _what_to_look_up(site: Site) -> AccountsToLookUp:
    """The probe leaves out accounts that are just as expected, which keeps its answer small."""
    declared = site.accounts
    return {
        "users": {user.name: [user.uid, declared.groups[user.group]] for user in declared.users},
        "groups": declared.groups,
        "others": [
            *_SERVICES,
            *(default for _, default in _SERVICES.values()),
            *filter(None, settings.read_service_ids(site.variables).values()),
            *sorted({group for user in declared.users for group in user.groups}),
            *declared.absent,
        ],
        "people": enrolment.what_to_look_up(site),
    }


@lru_cache(maxsize=1)
def _accounts(run: Run) -> Accounts:
    site, probes, report = run.site, run.survey.probes, run.report
    uids = {host: {name: ids[0] for name, ids in probe["users"].items()} for host, probe in probes.items()}
    gids = {host: probe["groups"] for host, probe in probes.items()}
    users, groups = list(site.accounts.users), dict(site.accounts.groups)
    _check_existing("uid", {user.name: user.uid for user in users}, uids, report)
    _check_existing("uid", {name: uid for name, uid in site.accounts.absent.items() if uid}, uids, report)
    _check_existing("gid", groups, gids, report)
    _check_group_use(site, probes, report)
    for name in _SERVICES:
        # Only the SlurmUser's id travels between hosts, and hand-built ones have each picked their own.
        is_local = site.takes_over and name != site.slurm_user
        users.append(
            User(name, _service_id(site, name, "uid", {} if is_local else uids, report), name, system=True)
        )
        groups[name] = _service_id(site, name, "gid", {} if is_local else gids, report)
    _check_free("uid", [(user.name, user.uid) for user in users], uids, report)
    _check_free("gid", list(groups.items()), gids, report)
    return Accounts(users, groups)


def _service_id(site: Site, name: str, kind: str, found: dict[str, dict[str, int]], report: Report) -> int:
    """Hosts that already have the account decide its id, if they agree."""
    prefix, default = _SERVICES[name]
    variable = f"{prefix}_{kind}"
    if wanted := settings.read_service_ids(site.variables)[variable]:
        _check_existing(kind, {name: wanted}, found, report)
        return wanted
    sides = grouped((str(ids[name]), host) for host, ids in found.items() if name in ids)
    if len(sides) > 1:
        fix = f"Give it one {kind} everywhere: stop its daemons, {_RENUMBER}."
        report.refuse(f"{name}'s {kind}", f"the hosts disagree: {describe_sides(sides)}", fix)
    return int(next(iter(sides), default))


def _check_existing(
    kind: str, wanted: dict[str, int], found: dict[str, dict[str, int]], report: Report
) -> None:
    for host, ids in found.items():
        for name, number in ids.items():
            if wanted.get(name, number) != number:
                cause = f"it is {number} there, but the inventory says {wanted[name]}"
                report.refuse(f"{name}'s {kind}", cause, f"Change the inventory, or {_RENUMBER}.", [host])


def _check_free(
    kind: str, wanted: list[tuple[str, int]], found: dict[str, dict[str, int]], report: Report
) -> None:
    owners: dict[int, str] = {}
    for name, number in wanted:
        if owners.setdefault(number, name) != name:
            report.refuse(
                f"{name}'s {kind}", f"{number} is also declared for {owners[number]}", "Pick another."
            )
    for host, ids in found.items():
        for name, number in ids.items():
            if owners.get(number, name) != name:
                fix = f"Pick another {kind} for {owners[number]}, or renumber {name}: {_RENUMBER}."
                report.refuse(f"{owners[number]}'s {kind}", f"{number} belongs to {name}", fix, [host])


def _check_group_use(site: Site, probes: dict[str, Probe], report: Report) -> None:
    declared = site.accounts
    primary = {user.name: declared.groups[user.group] for user in declared.users}
    borrowed = {group for user in declared.users for group in user.groups} - {
        *declared.groups,
        *site.people.rosters,
        *_SERVICES,
    }
    for host, probe in probes.items():
        for group in sorted(borrowed - probe["groups"].keys()):
            report.refuse(
                "slurm_users", f"the group {group} does not exist", "Declare it in slurm_groups.", [host]
            )
        for name, (_, gid) in probe["users"].items():
            if primary.get(name, gid) != gid:
                cause = f"the primary group has gid {gid} there, but the inventory says {primary[name]}"
                report.refuse(
                    f"slurm_users.{name}", cause, "Set gid or group to match, or run usermod -g.", [host]
                )


def _plan(run: Run) -> Plan:
    accounts, rosters = _accounts(run), run.site.people.rosters
    gone = enrolment.left_slurm_users(run.survey, "dropped", "locked")
    enrolled = gone & enrolment.enrolled(run.site, run.survey)
    users = [
        UnixUser(
            name=user.name,
            uid=user.uid,
            group=user.group,
            groups=[group for group in user.groups if group not in rosters],
            comment=user.comment,
            home=user.home,
            shell=user.shell,
            ssh_keys=user.ssh_keys,
            system=user.system,
        )
        for user in accounts.users
    ]
    return {
        "accounts": UnixAccounts(
            users=users,
            groups=accounts.groups,
            dropped=sorted(gone - enrolled),
            absent=sorted(run.site.accounts.absent),
            enrolled=sorted(enrolled),
        )
    }


def _find_faults(case: Case) -> Iterator[Finding]:
    # The probe leaves out declared users whose ids are right.
    expected = _what_to_look_up(case.site)["users"]
    head = case.probes[case.site.controller]["users"] if case.site.controller in case.probes else {}
    for name, ids in head.items():
        if name in ("slurm", "munge") or ids[0] in _USERS_IDS:
            expected.setdefault(name, ids)
    for host, probe in case.probes.items():
        for name, (uid, _) in probe["users"].items():
            if name in expected and uid != expected[name][0]:
                cause = f"{name} has uid {uid} there, where the cluster has {expected[name][0]}"
                yield Finding("uid_mismatch", host, cause, f"End its processes, then {_RENUMBER}.")


FEATURE = Feature(
    read_settings=settings.read_service_ids,
    plan_probe=lambda site: {"accounts": _what_to_look_up(site)},
    check_hosts=_accounts,
    describe_changes=lambda run: group_members.describe_leavers(run.site, run.survey),
    plan=_plan,
    find_faults=_find_faults,
)

"""Rosters, the directory, leavers and admins: the plan for each host, and its timer."""

import functools
import hashlib
import json
from collections.abc import Iterator

from slurmwright._base.digest import digest
from slurmwright._base.typed_dicts.people import Enrolment, HostsPart, LdapServer, TimerSettings
from slurmwright._cluster import enrolment
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.site import Site
from slurmwright._features.people.plan import arrivals, directory_checks
from slurmwright._slurm.keys import Settings

_MINUTE, _HOUR = 60, 3600


@functools.lru_cache(maxsize=1)
def _enrolment(run: Run) -> Enrolment | None:
    return enrolment.plan_enrolment(run.site, run.survey, run.report)


def _check_hosts(run: Run) -> None:
    made, accounting = _enrolment(run), run.site.accounting
    former = made["rosters"].keys() - run.site.people.rosters.keys() if made else set()
    for name, account in accounting.associations.accounts.items() if accounting else ():
        for group in former.intersection(account.groups):
            run.report.warn(
                f"slurm_accounts.{name}.Groups", f"{group} is no roster now, and so has no members."
            )
    if not run.survey.is_maintenance:
        directory_checks.check_directory(run)


def _plan(run: Run) -> Plan:
    made, directory = _enrolment(run), run.site.people.directory
    text = json.dumps(made, sort_keys=True) if made else ""
    return {
        "enrolment": text,
        "enrolment_digest": digest(text),
        "directory_groups": directory.groups if directory else [],
        "must_look_again": enrolment.must_look_again(run.site, run.survey),
        "may_remove_many": run.site.operations.allow_removals,
    }


def _part(run: Run, host: str) -> HostsPart:
    site = run.site
    homes = [system.path for system in site.storage if system.kind == "home"]
    return {
        "is_primary": host == site.controller,
        "is_controller": host in site.controllers,
        # Where no shared home is declared, each host makes its own.
        "follows_directory": enrolment.has_directory(site, run.survey)
        and (host in site.service_hosts or not homes),
        "shared_homes": homes,
    }


def _timer(run: Run, host: str) -> dict[str, object] | None:
    site, part = run.site, _part(run, host)
    follows_accounts = part["is_primary"] and site.accounting is not None
    accounts = site.accounting.associations.accounts.values() if site.accounting and follows_accounts else ()
    moments = {roster.ends for roster in site.people.rosters.values() if roster.ends}
    moments |= {own["until"] for account in accounts for own in account.temporary.values()}
    if not (moments or part["follows_directory"]):
        return None
    # The role adds what the plan for storage says of this host.
    settings: TimerSettings = {
        **part,
        "format": 1,
        "follows_accounts": follows_accounts,
        "kept": [],
        "served": [system.name for system in site.storage if system.server == host],
        "accounts": None,
    }
    is_busy = part["follows_directory"] or part["is_primary"]
    return {"settings": settings, "moments": sorted(moments), "seconds": _MINUTE if is_busy else _HOUR}


@functools.lru_cache(maxsize=1)
def _ldap_server(run: Run) -> LdapServer | None:
    directory = run.site.people.directory
    if not (directory and directory.keys):
        return None
    # It goes into receipts and into Ansible's output, so it must be of no help in guessing.
    slow = hashlib.pbkdf2_hmac(
        "sha256", (directory.password or "").encode(), str(directory.keys).encode(), 200_000
    )
    return {
        "keys": directory.keys,
        "certificates": directory.certificates or run.site.downloads.certificates,
        "trusts_system": not directory.certificates,
        "password_digest": slow.hex()[:8],
    }


def _packages(run: Run, host: str) -> Iterator[str]:
    if _ldap_server(run):
        yield from ("sssd-ldap", "libnss-sss", "libpam-sss", "ldap-utils")
    if run.site.people.directory:
        yield "sssd-tools"
    if any(user.admin for user in run.site.accounts.users):
        yield "sudo"


def _slurm_defaults(site: Site, _address: str) -> Settings:
    """By default, slurmctld takes ten minutes to see that someone has joined a group."""
    has_people = site.people.rosters or site.people.directory
    return {"GroupUpdateTime": "60"} if has_people and enrolment.admitting_groups(site) else {}


def _find_faults(case: Case) -> Iterator[Finding]:
    for host, exam in case.exams.items():
        for fault in exam["people_faults"][:5]:
            cause = f"slurmwright-people says: {fault.rstrip('.')}"
            yield Finding(
                "people_not_followed", host, cause, "Mend that, and run slurmwright-people.", stops_jobs=False
            )


FEATURE = Feature(
    check_hosts=_check_hosts,
    describe_changes=lambda run: arrivals.describe(run, _enrolment(run)),
    plan=_plan,
    plan_host=lambda run, host: {
        "people": _part(run, host) if _enrolment(run) else None,
        "people_timer": _timer(run, host),
        "ldap": _ldap_server(run),
    },
    packages=_packages,
    slurm_defaults=_slurm_defaults,
    switched_on=lambda site: (
        ["the directory"] * bool(site.people.directory) + ["rosters"] * bool(site.people.rosters)
    ),
    find_faults=_find_faults,
)

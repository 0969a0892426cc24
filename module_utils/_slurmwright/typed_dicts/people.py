"""Rosters, the directory, and who is in or out because of them."""

from __future__ import annotations

from typing import Literal, TypedDict

from .storage import KeptFileSystem
from .users import UnixAccounts


class RosterGroup(TypedDict):
    gid: int
    # Its last moment in the host's time zone, or empty.
    ends: str
    members: list[str]
    # Those of slurm_users who list it under `groups`. They outlast it.
    staff: list[str]
    # Whether a reservation admits by it.
    is_reserved: bool


class LocalPerson(TypedDict):
    comment: str
    ssh_keys: list[str]


class DirectoryGroups(TypedDict):
    # Their members are the cluster's people.
    named: list[str]
    # So are these groups' and these users, where the directory has them.
    admin_groups: list[str]
    admin_users: list[str]
    # Further groups that the inventory uses, and those of them that slurmctld admits by.
    watched: list[str]
    admitting: list[str]


class Enrolment(TypedDict):
    """It travels as JSON, since Ansible takes seconds over a list of thousands."""

    # Also the rosters of earlier runs, with no members.
    rosters: dict[str, RosterGroup]
    # Everyone for whom a roster has ever made an account.
    uids: dict[str, int]
    # The directory's people who have ever been on a roster.
    guests: list[str]
    # The accounts of those on the present rosters.
    local: dict[str, LocalPerson]
    home_folder: str
    # From slurm_users.
    declared: list[str]
    absent: list[str]
    admins: dict[str, int]
    directory: DirectoryGroups | None


class FollowedGroup(TypedDict):
    gid: int
    members: list[str]


class DirectoryRecord(TypedDict):
    groups: dict[str, FollowedGroup]
    people: list[str]
    left: list[str]
    # Members who have the uid of a local account.
    barred: list[str]


class PeopleToLookUp(TypedDict):
    # The usernames on the rosters, and every id that the inventory gives, with spaces between them.
    names: str
    ids: str
    rosters: list[str]
    absent: list[str]
    id_range: list[int]
    # The host that looks after the homes, and their folder there.
    homes: list[str]
    directory: DirectoryGroups | None


class PeopleOnController(TypedDict):
    now: str
    # Of the names and ids that are new to it, those that a directory has: lines of NAME:ID.
    foreign_users: str
    foreign_groups: str
    free_ids: str
    # Whether the directory has answered for each named group, and what else is wrong with it.
    is_live: bool
    faults: list[str]
    # Local accounts whose name is someone else's in the directory.
    namesakes: list[str]
    # Who has left a group since the last pass, and who is then in none of the named ones.
    leaving: list[str]
    shut_out: list[str]


class PeopleProbe(TypedDict):
    # The Enrolment of the last run without `local`, or empty.
    record: str
    sssd: Literal["ours", "sites"] | None
    can_follow: bool
    # The gid of each named group, and the uid of one of its members.
    sample: dict[str, int]
    # On the host that looks after them, the homes that the record does not explain: lines of NAME:UID.
    homes: str
    controller: PeopleOnController | None


class LdapServer(TypedDict):
    # The keys of sssd.conf's domain, without the password.
    keys: dict[str, str]
    # For the file that `ldap_tls_cacert` names, unless that is the system's.
    certificates: str | None
    trusts_system: bool
    password_digest: str


class HostsPart(TypedDict):
    """What a host does for the people."""

    is_primary: bool
    is_controller: bool
    follows_directory: bool
    shared_homes: list[str]


class TimerSettings(HostsPart):
    format: int
    follows_accounts: bool
    kept: list[KeptFileSystem]
    # The names of those that are this host's own.
    served: list[str]
    accounts: UnixAccounts | None

"""The database, and what it is to hold."""

from __future__ import annotations

from typing import TypedDict


class _Server(TypedDict):
    host: str
    port: str
    user: str
    # The database's name.
    loc: str


class DatabaseServer(_Server, total=False):
    # The client's options.
    tls: str


class DatabaseLogin(DatabaseServer):
    password: str


# A user; AdminLevel, Coordinator, WCKey or DefaultWCKey; and the level, the account or the key.
Right = tuple[str, str, str]


class TemporaryLimits(TypedDict):
    until: str
    limits: dict[str, str]


class DeclaredAccount(TypedDict):
    name: str
    limits: dict[str, str]
    # By USER, or USER/PARTITION.
    users: dict[str, dict[str, str]]
    groups: list[str]
    # For the members of `groups`.
    each_user: dict[str, str]
    temporary: dict[str, TemporaryLimits]


class WantedAssociations(TypedDict):
    qos: dict[str, dict[str, str]]
    # A parent comes before its children.
    accounts: list[DeclaredAccount]
    cluster_limits: dict[str, str]
    rights: list[Right]
    # An Enrolment, as JSON.
    enrolment: str
    default_accounts: dict[str, str]
    catch_all: str
    # The groups of each of slurm_users.
    people: dict[str, list[str]]
    local_groups: list[str]
    locked_out: list[str]
    denies_on_limit: bool
    # Those that partitions name.
    named_qos: list[str]


class AssociationsPlan(TypedDict):
    cluster: str
    port: str
    wanted: WantedAssociations
    prune: bool
    starts_enforcing: bool
    ends_jobs_at_limits: bool
    state_folder: str
    is_joining: bool

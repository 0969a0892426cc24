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


class DeclaredAccount(TypedDict):
    name: str
    limits: dict[str, str]
    users: dict[str, dict[str, str]]
    groups: list[str]


class WantedAssociations(TypedDict):
    qos: dict[str, dict[str, str]]
    # A parent comes before its children.
    accounts: list[DeclaredAccount]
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

"""What the database holds, in the one form that the inventory and sacctmgr are both brought into.

An entity is named qos/NAME, account/NAME, user/ACCOUNT/USER or user/ACCOUNT/USER/PARTITION.
Its limits are those of slurmwright._features.accounting.limits.
"""

from __future__ import annotations

from typing import NamedTuple

Limits = dict[str, str]
Entities = dict[str, Limits]

# What Slurm shows for a key that nobody has set, where that is not empty.
_UNSET = {
    "qos": {"Priority": "0", "UsageFactor": "1.000000", "GraceTime": "0", "PreemptMode": "cluster"},
    "account": {"Fairshare": "1"},
    "user": {"Fairshare": "1"},
}


class Holdings(NamedTuple):
    entities: Entities
    default_accounts: dict[str, str]


class Job(NamedTuple):
    id: str
    user: str
    account: str
    qos: str
    is_pending: bool


def kind_of(entity: str) -> str:
    return entity.partition("/")[0]


def name_of(entity: str) -> str:
    """For a user, the account's."""
    return entity.split("/")[1]


def user_of(entity: str) -> str:
    return entity.split("/")[2]


def of_kind(kind: str, entities: Entities) -> list[str]:
    return [entity for entity in entities if kind_of(entity) == kind]


def filled_in(entity: str, key: str) -> str:
    """For a key that is never empty, what it goes back to."""
    if (entity, key) == ("account/root", "QOS"):
        return "normal"
    return name_of(entity) * (key in ("Description", "Organization"))


def is_same(entity: str, key: str, one: str, other: str) -> bool:
    """Slurm lowers the case of a description."""
    unset = filled_in(entity, key) or _UNSET[kind_of(entity)].get(key, "")
    return (one or unset).lower() == (other or unset).lower()


def accounts_by_user(entities: Entities) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entity in of_kind("user", entities):
        found.setdefault(user_of(entity), []).append(name_of(entity))
    return found

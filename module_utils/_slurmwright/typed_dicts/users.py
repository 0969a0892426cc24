"""The declared Unix users and groups."""

from __future__ import annotations

from typing import TypedDict


class UnixUser(TypedDict):
    """A field that is None is left as the host has it."""

    name: str
    uid: int
    group: str
    groups: list[str]
    comment: str | None
    home: str | None
    shell: str | None
    ssh_keys: list[str]
    system: bool


class UnixAccounts(TypedDict):
    users: list[UnixUser]
    groups: dict[str, int]
    # Those who have left slurm_users.
    dropped: list[str]
    absent: list[str]
    # Those who have left it for a roster.
    enrolled: list[str]

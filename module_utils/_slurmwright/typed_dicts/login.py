"""SSH into jobs."""

from __future__ import annotations

from typing import TypedDict


class Admins(TypedDict):
    users: list[str]
    groups: list[str]


class TrustedHost(TypedDict):
    names: list[str]
    keys: list[str]

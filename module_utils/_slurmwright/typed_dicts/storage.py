"""Shared file systems."""

from __future__ import annotations

from typing import TypedDict


class FstabLine(TypedDict):
    source: str
    path: str
    type: str
    options: list[str]


class Export(TypedDict):
    folder: str
    is_read_only: bool
    # Of `user` and `group`, those that it needs.
    quotas: list[str]


class QuotaLimits(TypedDict):
    megabytes: int
    files: int


class DeclaredQuotas(TypedDict):
    default: QuotaLimits | None
    by_name: dict[str, QuotaLimits]


class KeptFileSystem(TypedDict):
    """One whose folders and quotas this host looks after."""

    name: str
    kind: str
    path: str
    folder: str
    groups: list[str]
    # For `user` and `group`.
    quotas: dict[str, DeclaredQuotas]

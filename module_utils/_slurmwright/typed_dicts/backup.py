"""A restore."""

from __future__ import annotations

from typing import TypedDict


class RestorePlan(TypedDict):
    path: str
    sha256: str
    made_at: str
    made_at_seconds: float
    cluster: str
    trial_files: list[dict[str, str]]
    # None without accounting.
    database_port: str | None
    running_jobs: list[str]
    unasked_nodes: list[str]
    may_lose_jobs: bool
    restores_state: bool
    replaces_database: bool
    restores_key: bool

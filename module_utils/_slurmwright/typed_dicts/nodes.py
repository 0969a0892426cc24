"""What test jobs and slurmctld say of nodes."""

from __future__ import annotations

from typing import TypedDict


class JobOutcome(TypedDict):
    # `ran`, `failed` or `not run`.
    status: str
    # The kind of job that ran, or else the reason.
    detail: str


class NodeOutOfService(TypedDict):
    state: str
    reason: str
    is_broken: bool

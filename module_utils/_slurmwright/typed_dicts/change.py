"""A change of Slurm's files."""

from __future__ import annotations

from typing import TypedDict


class StateLocation(TypedDict):
    folder: str
    cluster_name: str


class StateMove(TypedDict):
    before: StateLocation
    after: StateLocation


class _MayBeMissing(TypedDict, total=False):
    """From a change.json that an earlier release wrote."""

    out_of_service: dict[str, str]
    is_live: bool
    test_jobs: bool
    lost_before: list[str]


class OpenChange(_MayBeMissing):
    """The controller's change.json."""

    id: str
    # As they were before.
    files: dict[str, str]
    # When each one's slurmd had started.
    witnesses: dict[str, str | None]
    drained: dict[str, str]
    state: StateMove | None

"""What slurmwright_examine_host returns."""

from __future__ import annotations

from typing import TypedDict


class DaemonState(TypedDict):
    is_active: bool
    # It still needs a restart.
    is_behind: bool


class Examination(TypedDict):
    daemons: dict[str, DaemonState]
    # The munge key's fingerprint.
    key: str | None
    munged_holds_key: bool | None
    addresses: dict[str, str | None]
    listening: list[int]
    # For each port that took no connection, the reason.
    closed: dict[str, str]
    # For each folder that holds Slurm's files, their checksums.
    config: dict[str, dict[str, str]]
    backup_failure: str | None
    has_purge_failed: bool
    people_faults: list[str]
    health: str

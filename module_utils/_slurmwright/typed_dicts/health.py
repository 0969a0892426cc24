"""The settings of the health check, in health.json, and of the automatic repair, in repair.json."""

from __future__ import annotations

from typing import TypedDict


class ExpectedCard(TypedDict):
    file: str
    bus: str
    # How many MIG slices it has.
    slices: int


class Checks(TypedDict):
    devices: list[str]
    cards: list[ExpectedCard]
    # The bus addresses of the cards that Slurm does not have.
    ignored_cards: list[str]
    mounts: list[str]
    disks: list[str]
    disk_percent: int


class HealthSettings(TypedDict):
    format: int
    node: str
    # How the reasons of its drains begin.
    reason: str
    may_return: bool
    # None if the site has a health check of its own.
    checks: Checks | None


class RepairSettings(TypedDict):
    format: int
    health_reason: str
    at_a_time: int
    never_rebooted: list[str]
    test_jobs: bool

"""The reservations that slurmctld is to hold."""

from __future__ import annotations

from typing import TypedDict


class ReservationsPlan(TypedDict):
    wanted: dict[str, dict[str, str]]
    prune: bool

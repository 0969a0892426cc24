"""A change, as the rehearsal is to try it."""

from __future__ import annotations

from typing import TypedDict

from .accounting import AssociationsPlan
from .reservations import ReservationsPlan


class GroupLines(TypedDict):
    """The lines of /etc/group that differ, by name."""

    old: dict[str, str]
    new: dict[str, str]


class RehearsalPlan(TypedDict):
    # Each set of files that slurmctld may be running on.
    old: list[dict[str, str]]
    new: dict[str, str]
    reloads: bool
    # For an upgrade, the folder with the unpacked packages, which the new side runs.
    new_programs: str | None
    announcement: str
    state_folder: str
    associations: AssociationsPlan | None
    reservations: ReservationsPlan | None
    groups: GroupLines
    # As the nodes say, if the queue cannot be read.
    jobs_on_nodes: dict[str, str]
    leaving_nodes: list[str]
    cancels_waiting_jobs: bool
    may_lose_jobs: bool
    # The fix that a refusal offers.
    safe_way: str

"""Picks the few waiting jobs whose start shows that all the others can start too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ansible.module_utils._slurmwright.jobs import Job


def is_covered(job: Job, by: Job) -> bool:
    """Of two jobs of one kind: if `by` can start, so can `job`."""
    return all(own <= other for own, other in zip(job.size, by.size))


def by_kind(waiting: Iterable[Job]) -> dict[str, list[Job]]:
    """The largest of each kind come first."""
    kinds = defaultdict(list)
    for job in sorted(waiting, key=lambda job: job.size, reverse=True):
        kinds[job.kind].append(job)
    return kinds


def largest(waiting: Iterable[Job]) -> list[Job]:
    """If these few can start, all can."""
    found = []
    for alike in by_kind(waiting).values():
        kept: list[Job] = []
        for job in alike:
            if not any(is_covered(job, other) for other in kept):
                kept.append(job)
        found += kept
    return found


def smallest(waiting: Iterable[Job]) -> list[Job]:
    return [min(alike, key=lambda job: job.size[-1]) for alike in by_kind(waiting).values()]


def distinct(waiting: Iterable[Job]) -> list[Job]:
    return [job for alike in by_kind(waiting).values() for job in {j.size: j for j in alike}.values()]


def not_covered(waiting: Iterable[Job], started: Iterable[Job]) -> list[Job]:
    kinds = by_kind(started)
    return [job for job in waiting if not any(is_covered(job, other) for other in kinds.get(job.kind, ()))]

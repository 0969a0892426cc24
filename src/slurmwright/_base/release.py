"""Slurm releases, and which of them may talk to each other."""

import re
from typing import NamedTuple


class Release(NamedTuple):
    year: int
    month: int

    def __str__(self) -> str:
        return f"{self.year}.{self.month:02}"

    @classmethod
    def parse(cls, version: str) -> "Release":
        """Take '24.11', '24.11.5' or a package's '24.11.5-4'."""
        match = re.match(r"(?:\d+:)?(\d\d)\.(\d\d?)(?!\d)", version)
        if match is None:
            raise ValueError(f"{version!r} is not a Slurm version such as 24.11")
        return cls(int(match[1]), int(match[2]))


KNOWN = tuple(map(Release.parse, ["22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05"]))


def steps_between(old: Release, new: Release) -> list[Release]:
    """The fewest releases that an upgrade must stop at on the way."""
    steps = []
    while not can_serve(new, old):
        old = max(each for each in KNOWN if can_serve(each, old))
        steps.append(old)
    return steps


def can_serve(controller: Release, member: Release) -> bool:
    """A controller serves its own release and the two before it, or three from 24.11 on."""
    return 0 <= KNOWN.index(controller) - KNOWN.index(member) <= (3 if controller >= (24, 11) else 2)

"""Checks a MIG layout against a card's profiles, and finds each slice its place in the card's memory."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import Failed, Refused, run

# nvidia-smi's exit status for "not found".
NOT_FOUND = 6


class Profile(NamedTuple):
    id: int
    most: int
    # An instance takes `size` slots of memory, from one of `starts` on.
    starts: list[int]
    size: int


def profiles_of(index: int) -> dict[str, Profile]:
    """Empty for a card that has no MIG, and with driver 535 for one that is not in MIG mode."""
    try:
        table, places = (run("nvidia-smi", "mig", "-i", str(index), option) for option in ("-lgip", "-lgipp"))
    except Failed as failure:
        if failure.status == NOT_FOUND:
            return {}
        raise
    placed = {
        profile: ([int(start) for start in starts.split(",")], int(size))
        for profile, starts, size in re.findall(r"ID +(\d+) Placements? *: \{([\d,]+)\}:(\d+)", places)
    }
    return {
        name: Profile(int(profile), int(most), *placed[profile])
        for name, profile, most in re.findall(r"(?m)^\| +\d+ +MIG (\S+) +(\d+) +\d+/(\d+) ", table)
        if profile in placed
    }


def place(wanted: list[str], profiles: dict[str, Profile], card: str) -> list[str]:
    """For `nvidia-smi mig -cgi`: each slice as PROFILE_ID:START. `card` names the card in a refusal."""
    offer = ", ".join(f"{name} (up to {each.most})" for name, each in profiles.items() if name.endswith("gb"))
    if not profiles:
        raise Refused(
            f"{card} lists no MIG profile. It has no MIG, or its driver is older than 550 and lists them "
            "only in MIG mode. In that case, drain the node and run nvidia-smi -i CARD -mig 1 there first"
        )
    if unknown := [name for name in wanted if name not in profiles]:
        raise Refused(f"{card} has no profile {unknown[0]}. It has {offer}")
    largest_first = sorted((profiles[name] for name in wanted), key=lambda each: (-each.size, each.id))
    is_too_many = any(count > profiles[name].most for name, count in Counter(wanted).items())
    placed = None if is_too_many else _fit(largest_first, frozenset())
    if placed is None:
        raise Refused(f"{', '.join(wanted)} do not fit on {card} together. It has {offer}")
    return placed


def _fit(left: list[Profile], taken: frozenset[int]) -> list[str] | None:
    if not left:
        return []
    for start in left[0].starts:
        slots = frozenset(range(start, start + left[0].size))
        if not slots & taken and (rest := _fit(left[1:], taken | slots)) is not None:
            return [f"{left[0].id}:{start}", *rest]
    return None

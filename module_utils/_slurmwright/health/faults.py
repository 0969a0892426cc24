"""What a check finds, and what would mend it."""

from __future__ import annotations

import enum
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import Failed

# slurmd kills the health check after 60 s, and two calls to scontrol must fit in too.
CHECK_SECONDS = 25


class Remedy(enum.IntEnum):
    """Of several faults, the highest counts."""

    # Such a fault may follow from another one.
    UNKNOWN = 0
    RESET = 1
    REBOOT = 2
    PERSON = 3


# How a drain's reason goes on after `slurmwright: health: `. The repair on the controller looks for these.
NEEDS = {Remedy.RESET: "needs a reset: ", Remedy.REBOOT: "needs a reboot: "}


class Fault(NamedTuple):
    text: str
    remedy: Remedy = Remedy.PERSON
    # The bus address of the card to reset.
    card: str | None = None


def describe(faults: list[Fault]) -> str:
    """The gravest first, since a reason is cut short."""
    ordered = sorted(faults, key=lambda fault: -fault.remedy)
    return NEEDS.get(ordered[0].remedy, "") + "; ".join(fault.text for fault in ordered) if faults else ""


def how_it_failed(failure: Failed) -> str:
    """To follow the name of what was asked. Empty if the program failed without a word."""
    if failure.status is None:
        _, is_late, seconds = failure.err.partition(" gave no answer")
        return f"gives no answer{seconds}" if is_late else f"fails: {failure.err.partition(': ')[2]}"
    words = " ".join((failure.out.strip() or failure.err).split())[:100]
    return f"fails: {words}" if words else ""

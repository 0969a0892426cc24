"""Keeps users' jobs from starting while a change is not proven. They may still run and be submitted.

It is a reservation, since that outlasts a reconfigure, and ends by itself if nobody is left to lift it.
"""

from __future__ import annotations

from contextlib import suppress

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.system import Failed, Refused, run

_NAME = "ReservationName=slurmwright-change"
_MINUTES = 30


def _is_on() -> bool:
    try:
        return f"{_NAME} " in slurm.ask("scontrol", "show", "reservations")
    except slurm.NoAnswer as error:
        raise Refused(f"slurmctld does not say whether jobs are held back: {error}") from None


def begin() -> None:
    """A slurmctld that does not answer starts no job either."""
    if not slurm.does_controller_answer():
        return
    if _is_on():
        extend()
        return
    terms = ["StartTime=now", f"Duration={_MINUTES}", "Nodes=ALL", "Users=root", "Flags=MAINT,IGNORE_JOBS"]
    try:
        run("scontrol", "create", "reservation", _NAME, *terms)
    except Failed as failure:
        cause = "Slurm would not hold jobs back during the change"
        raise Refused(f"{cause}: {failure.complaint}") from None


def extend() -> None:
    """It makes no hold anew, so it is safe just after one was lifted."""
    with suppress(Failed):
        run("scontrol", "update", _NAME, f"EndTime=now+{_MINUTES}minutes")


def lift() -> None:
    try:
        if slurm.does_controller_answer() and _is_on():
            run("scontrol", "delete", _NAME)
    except Failed as failure:
        fix = f"Run scontrol delete {_NAME}."
        raise Refused(f"Jobs are still held back: {failure.complaint}\n  Fix: {fix}") from None

"""Brings slurmctld's reservations to what the inventory declares."""

from __future__ import annotations

import datetime
import time
from contextlib import suppress
from typing import Any

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.reservations import reservation_steps
from ansible.module_utils._slurmwright.reservations.reservation_steps import Settings, Step
from ansible.module_utils._slurmwright.system import STATE, Failed, Refused, read_json, run, says_yes
from ansible.module_utils._slurmwright.typed_dicts.reservations import ReservationsPlan

_RECORD = STATE / "reservations.json"
# A job may enter a reservation just before it is deleted, or still be completing.
_TRIES = 5


def live() -> dict[str, Settings]:
    return reservation_steps.parse(slurm.ask("scontrol", "show", "reservations"))


def recorded() -> dict[str, Any]:
    return dict((read_json(_RECORD) or {}).get("reservations", {}))


def names_to_change(plan: ReservationsPlan | None, held: dict[str, Settings]) -> set[str]:
    return {step.name for step in all_steps(held, **plan)} if plan else set()


def all_steps(held: dict[str, Settings], wanted: dict[str, Settings], prune: bool) -> list[Step]:
    return reservation_steps.plan_steps(wanted, held, recorded(), prune, datetime.datetime.now())


def apply(wanted: dict[str, Settings], prune: bool) -> None:
    before, taken, faults = recorded(), [], []
    for step in all_steps(live(), wanted, prune):
        try:
            _take(step, before.get(step.name, {}).get("declared"))
            taken.append(step.name)
        except Failed as failure:
            faults.append(f"{step.name}: {failure.complaint}")
    held = live()
    record = {name: kept for name, kept in before.items() if name in wanted or name in held}
    for name in (name for name in taken if name in held):
        record[name] = {"declared": wanted[name], "seen": reservation_steps.view(wanted[name], held[name])}
    if not record:
        _RECORD.unlink(missing_ok=True)
    elif record != before:
        write_record(_RECORD, {"reservations": record})
    if faults:
        raise Refused("\n".join(["Slurm did not take these of slurm_reservations:", *faults]))


def _take(step: Step, earlier: Settings | None) -> None:
    if step.verb == "adopt":
        return
    if step.verb in ("create", "update"):
        run("scontrol", step.verb, *reservation_steps.arguments(step, datetime.datetime.now()))
        return
    moved: dict[str, list[str]] = {}
    try:
        _delete(step.name, moved)
        if step.verb == "remake":
            _create(step, earlier, has_jobs=bool(moved))
    finally:
        # Slurm takes back those that may still use it, if it is still there.
        for job, names in moved.items() if moved and step.name in live() else ():
            says_yes("scontrol", "update", f"JobId={job}", f"Reservation={','.join(names)}")


def _delete(name: str, moved: dict[str, list[str]]) -> None:
    """Slurm deletes none that has jobs, and cannot close one to new jobs alone. So its jobs go on outside it.

    `moved` gets the reservations that each of them had.
    """
    for tries_left in reversed(range(_TRIES)):
        for job, listed in (row.split() for row in slurm.queue("%A %v").splitlines()):
            if name in listed.split(","):
                moved[job] = listed.split(",")
                others = ",".join(other for other in moved[job] if other != name)
                # It may have ended since.
                says_yes("scontrol", "update", f"JobId={job}", f"Reservation={others}")
        try:
            run("scontrol", "delete", f"ReservationName={name}")
            return
        except Failed:
            if not tries_left:
                raise
            time.sleep(1)


def _create(step: Step, earlier: Settings | None, has_jobs: bool) -> None:
    try:
        _create_one(step.name, step.settings, may_take_busy_nodes=has_jobs)
    except Failed:
        if earlier:
            with suppress(Failed):
                _create_one(step.name, earlier, may_take_busy_nodes=True)
        raise


def _create_one(name: str, settings: Settings, may_take_busy_nodes: bool) -> None:
    """For a NodeCnt, Slurm wants idle nodes. But the reservation's own jobs may run on those that it had."""
    try:
        _take(Step("create", name, settings), None)
    except Failed:
        if not may_take_busy_nodes:
            raise
        flags = ",".join(sorted(reservation_steps.flags_of(settings) | {"IGNORE_JOBS"}))
        _take(Step("create", name, settings | {"Flags": flags}), None)

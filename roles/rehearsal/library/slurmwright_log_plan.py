#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_log_plan
short_description: Complete the plan of a run, and log it
description: Adds what the run changes in accounting and in the reservations, and returns all as C(lines).
options:
  lines:
    description: The plan for Slurm's files.
    type: list
    elements: str
    required: true
  associations:
    description: What the database is to hold.
    type: dict
  reservations:
    description: The declared reservations.
    type: dict
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import jobs, run_log, slurm
from ansible.module_utils._slurmwright.accounting import database, sync_associations
from ansible.module_utils._slurmwright.accounting.sacctmgr import Unavailable
from ansible.module_utils._slurmwright.reservations import sync_reservations
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.accounting import (
    AssociationsPlan,
)
from ansible.module_utils._slurmwright.typed_dicts.reservations import ReservationsPlan
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    lines: list[str]
    associations: AssociationsPlan | None
    reservations: ReservationsPlan | None


def _of_accounting(given: AssociationsPlan) -> list[str]:
    if not database.is_set_up():
        return []
    try:
        change = sync_associations.Change(given, jobs.read_if_known(sync_associations.JOB_FIELDS))
    except Unavailable as error:
        raise Refused(f"slurmdbd does not answer: {error}. Fix: Run playbooks/doctor.yml.") from None
    return change.plan_lines


def _of_reservations(given: ReservationsPlan) -> list[str]:
    try:
        held = sync_reservations.live() if slurm.does_controller_answer() else None
    except slurm.NoAnswer:
        held = None
    if held is None:
        return [
            f"Remove the reservation {name}."
            for name in sync_reservations.recorded()
            if name not in given["wanted"]
        ]
    verbs, lines = {"create": "Add", "delete": "Remove", "adopt": "Keep, as it is,"}, []
    for step in sync_reservations.all_steps(held, **given):
        is_over = step.verb == "delete" and step.name in given["wanted"]
        if is_over and held[step.name]["State"] != "ACTIVE":
            raise Refused(
                f"slurm_reservations.{step.name}: its new times are in the past, so it would go before it "
                "has begun.\n  Fix: Correct the date, or take it out of the inventory."
            )
        why = ", whose end is now in the past" * is_over
        lines.append(f"{verbs.get(step.verb, 'Change')} the reservation {step.name}{why}.")
    return lines


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "lines": {"type": "list", "elements": "str", "required": True},
            "associations": {"type": "dict"},
            "reservations": {"type": "dict"},
        },
        supports_check_mode=True,
    )
    options, lines = module.params, list(module.params["lines"])
    try:
        lines += _of_accounting(options["associations"]) if options["associations"] else []
        lines += _of_reservations(options["reservations"]) if options["reservations"] else []
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    if not module.check_mode:
        run_log.add(*(f"  {line}" for line in lines))
    module.exit_json(changed=False, lines=lines)


if __name__ == "__main__":
    main()

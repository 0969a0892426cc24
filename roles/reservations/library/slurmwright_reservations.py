#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_reservations
short_description: Bring slurmctld's reservations to the inventory
description: A rehearsal first shows that this harms no job.
options:
  rehearsal:
    description: The whole change. Its C(reservations) are applied.
    type: dict
    required: true
  run:
    description: Names this run, which rehearses each change only once.
    type: str
    required: true
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.rehearsal.approval import Approval, StrandedLate, without_new_files
from ansible.module_utils._slurmwright.reservations import sync_reservations
from ansible.module_utils._slurmwright.reservations.reservation_steps import Step
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan
from ansible.module_utils._slurmwright.typed_dicts.reservations import ReservationsPlan
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    rehearsal: RehearsalPlan
    run: str


def _describe(step: Step) -> str:
    sign = {"create": "+", "delete": "-"}.get(step.verb, "~")
    return " ".join([f"{sign} reservation {step.name}", *(f"{k}={v}" for k, v in step.settings.items())])


def _apply(plan: ReservationsPlan, approval: Approval) -> None:
    earlier = {name: kept["declared"] for name, kept in sync_reservations.recorded().items()}
    try:
        with approval.going_live():
            sync_reservations.apply(**plan)
    except StrandedLate as harm:
        sync_reservations.apply(earlier, prune=False)
        raise Refused(f"The reservations were rolled back. {harm}") from None


def _reconcile(module: AnsibleModule[Options]) -> list[Step]:
    plan = module.params["rehearsal"]["reservations"]
    assert plan is not None
    if module.check_mode and not slurm.is_controller_running():
        return sync_reservations.all_steps({}, **plan)
    steps = sync_reservations.all_steps(sync_reservations.live(), **plan)
    rehearsal = module.params["rehearsal"]
    if not (module.check_mode and rehearsal["old"]):
        rehearsal = without_new_files(rehearsal)
    approval = Approval(rehearsal, module.params["run"], module.warn)
    if steps and module.check_mode:
        approval.predict()
    elif steps:
        _apply(plan, approval)
    elif not module.check_mode:
        sync_reservations.apply(**plan)
    return steps


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "rehearsal": {"type": "dict", "required": True},
            "run": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        lines = list(map(_describe, _reconcile(module)))
    except slurm.NoAnswer as error:
        module.fail_json(msg=f"slurmctld does not answer: {error}")
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=bool(lines), diff={"prepared": "\n".join(lines)})


if __name__ == "__main__":
    main()

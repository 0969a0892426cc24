#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_associations
short_description: Bring the database's QOS, accounts and users to the inventory
description: A rehearsal first shows that this harms no job.
options:
  rehearsal:
    description: The whole change. Its C(associations) are applied.
    type: dict
    required: true
  run:
    description: Names this run, which rehearses each change only once.
    type: str
    required: true
  ahead:
    description: slurmctld has not read its new files yet, so only add what it will look for.
    type: bool
    default: false
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.accounting import database, follow_people, sync_associations
from ansible.module_utils._slurmwright.accounting.sacctmgr import Unavailable
from ansible.module_utils._slurmwright.process import taking_turns
from ansible.module_utils._slurmwright.rehearsal.approval import (
    Approval,
    StrandedLate,
    has_slurm_and_munge,
    without_new_files,
)
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    rehearsal: RehearsalPlan
    run: str
    ahead: bool


def _spare_running_jobs(budgets: list[str], queue: jobs.Jobs | None) -> None:
    """No time passes in the rehearsal, so it does not show this."""
    running = [job for job in (queue or {}).values() if job.is_running]
    if budgets and (running or queue is None):
        raise Refused(
            f"The minutes of the {', '.join(budgets[:20])} stay, since Slurm ends jobs that are over them, "
            f"and these run: {jobs.name(running) or 'not known'}.\n"
            "  Fix: Add safe to AccountingStorageEnforce first. "
            "Or accept the loss with -e slurm_allow_job_loss=true."
        )


def _reconcile(module: AnsibleModule[Options]) -> sync_associations.Change:
    given = module.params["rehearsal"]["associations"]
    assert given is not None
    is_database_new = module.check_mode and not database.is_set_up()
    queue = jobs.read_if_known(sync_associations.JOB_FIELDS)
    change = sync_associations.Change(
        given, queue, sync_associations.NEW_DATABASE if is_database_new else None
    )
    rehearsal = module.params["rehearsal"]
    if given["ends_jobs_at_limits"] and not rehearsal["may_lose_jobs"]:
        _spare_running_jobs(change.tighter_budgets, queue)
    if not (module.check_mode and rehearsal["old"]):
        rehearsal = without_new_files(rehearsal)
    approval = Approval(rehearsal, module.params["run"], module.warn)
    if module.check_mode:
        if change.lines and has_slurm_and_munge():
            approval.predict()
    elif module.params["ahead"]:
        change.add_ahead()
    elif not change.lines:
        change.apply()
    else:
        try:
            with approval.going_live():
                # Nothing is removed that a job has come to need during the rehearsal.
                change = sync_associations.Change(
                    given, jobs.read_if_known(sync_associations.JOB_FIELDS), change.held
                )
                change.apply()
        except StrandedLate as harm:
            change.undo()
            raise Refused(f"The accounts and QOS were rolled back. {harm}") from None
    return change


def _reconcile_and_hand_over(module: AnsibleModule[Options]) -> sync_associations.Change:
    given = module.params["rehearsal"]["associations"]
    assert given is not None
    with taking_turns("accounts"):
        # First, so that the timer takes up whatever changes from here on.
        places = follow_people.places(given)
        change = _reconcile(module)
        if not module.params["ahead"]:
            follow_people.remember(given, places)
    return change


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "rehearsal": {"type": "dict", "required": True},
            "run": {"type": "str", "required": True},
            "ahead": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    try:
        change = _reconcile(module) if module.check_mode else _reconcile_and_hand_over(module)
    except Unavailable as error:
        module.fail_json(msg=f"slurmdbd does not answer: {error}. Fix: Run playbooks/doctor.yml.")
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    for warning in change.warnings:
        module.warn(warning)
    module.exit_json(changed=bool(change.lines), diff={"prepared": "\n".join(change.lines)})


if __name__ == "__main__":
    main()

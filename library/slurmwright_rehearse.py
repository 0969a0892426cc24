#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_rehearse
short_description: Rehearse a change on a copy of the queue
description: Changes nothing, and fails if the change would harm a job.
options:
  plan:
    description: The change.
    type: dict
    required: true
  run:
    description: Names this run, which rehearses each change only once.
    type: str
    required: true
  is_early:
    description: The hosts are not prepared yet, so only harm is a reason to fail.
    type: bool
    default: false
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.rehearsal.approval import Approval, NotRehearsed, has_slurm_and_munge
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    plan: RehearsalPlan
    run: str
    is_early: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "plan": {"type": "dict", "required": True},
            "run": {"type": "str", "required": True},
            "is_early": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    approval, is_early = (
        Approval(module.params["plan"], module.params["run"], module.warn),
        module.params["is_early"],
    )
    if (module.check_mode or is_early) and not has_slurm_and_munge():
        module.exit_json(changed=False, at_risk=approval.summary)
    try:
        approval.predict() if is_early else approval.obtain()
    except Refused as refusal:
        if not (module.check_mode and isinstance(refusal, NotRehearsed)):
            module.fail_json(msg=str(refusal))
        module.warn(f"Check mode cannot rehearse this change: {refusal.__cause__}.")
    module.exit_json(changed=False, at_risk=approval.summary)


if __name__ == "__main__":
    main()

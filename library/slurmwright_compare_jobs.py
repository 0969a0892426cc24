#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_compare_jobs
short_description: Check that a run has lost no job
description: Fails unless each job from the start of the run is still there, or has ended by itself.
options:
  may_lose_jobs:
    description: Only warn of a lost job.
    type: bool
    default: false
  after_roll_back:
    description: The run fails anyway, so return the finding as C(verdict), and let jobs start again.
    type: bool
    default: false
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.change import job_hold, job_watch
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    may_lose_jobs: bool
    after_roll_back: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "may_lose_jobs": {"type": "bool", "default": False},
            "after_roll_back": {"type": "bool", "default": False},
        }
    )
    notes = job_watch.look()
    findings = [job_watch.describe(notes["lost"])] if notes["lost"] else []
    findings += [] if notes["is_known"] else [job_watch.NOT_KNOWN]
    if module.params["after_roll_back"]:
        try:
            job_hold.lift()
        except Refused as refusal:
            findings.append(str(refusal))
    elif findings and module.params["may_lose_jobs"]:
        module.warn(" ".join(findings))
    elif findings:
        module.fail_json(msg="\n".join(findings))
    module.exit_json(changed=False, verdict="\n".join(findings))


if __name__ == "__main__":
    main()

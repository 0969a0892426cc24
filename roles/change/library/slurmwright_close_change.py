#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_close_change
short_description: Close the open change as a good one
description: Fails instead if a job was lost since the change was opened.
options:
  may_lose_jobs:
    description: Close it even then.
    type: bool
    required: true
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.change import job_hold, job_watch, journal
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    may_lose_jobs: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"may_lose_jobs": {"type": "bool", "required": True}}
    )
    change = journal.load()
    if change and not module.params["may_lose_jobs"]:
        notes = job_watch.look()
        if not notes["is_known"]:
            module.fail_json(msg=job_watch.NOT_KNOWN)
        if lost := {
            job: text for job, text in notes["lost"].items() if job not in change.get("lost_before", ())
        }:
            module.fail_json(msg=job_watch.describe(lost))
    has_changed = journal.keep_live_files()
    try:
        job_hold.lift()
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=has_changed)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_take_lock
short_description: Take the cluster's lock, or say who has it
description:
  - The action C(_slurm_lock) calls this, and then renews the lock.
  - The queue is watched for as long as the run has the lock.
options:
  holder:
    description: Names the run.
    type: str
    required: true
  command:
    description: For the log of runs.
    type: str
    default: ''
"""

import os
import time
from typing import TypedDict

from ansible.module_utils._slurmwright import lock, run_log
from ansible.module_utils._slurmwright.change import job_watch
from ansible.module_utils._slurmwright.process import detach
from ansible.module_utils.basic import AnsibleModule

# A run that has just ended needs this long to give the lock back.
_LAST_RENEWAL_SECONDS = 3


class Options(TypedDict):
    holder: str
    command: str


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"holder": {"type": "str", "required": True}, "command": {"type": "str", "default": ""}}
    )
    name = module.params["holder"]
    is_new, first_seen = lock.holder() != name, lock.renewed_at()
    gives_up_at = None
    # Only a renewal shows that the holder lives. Without one, the lock runs out.
    while not lock.take(name):
        if gives_up_at is None and lock.renewed_at() != first_seen:
            gives_up_at = time.monotonic() + _LAST_RENEWAL_SECONDS
        if gives_up_at and time.monotonic() > gives_up_at:
            module.fail_json(
                msg=f"Another run is changing the cluster: {lock.holder()}.\n"
                f"  Fix: Let it end. If it dies, its lock goes within {lock.LEASE_SECONDS} s."
            )
        time.sleep(0.2)
    if is_new:
        login = os.environ.get("SUDO_USER", "root")
        run_log.add(f"Run by {name}, logged in as {login}: {module.params['command']}")
        job_watch.look()
        detach(lambda: job_watch.follow(name))
    module.exit_json(changed=False, is_new=is_new, path=str(lock.PATH), renew_seconds=lock.RENEW_SECONDS)


if __name__ == "__main__":
    main()

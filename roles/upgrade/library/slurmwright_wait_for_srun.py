#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_wait_for_srun
short_description: Wait until no srun or salloc on the host waits for nodes
description:
  - Such a command would fail once the host's Slurm is swapped.
  - Returns after half a minute at most. C(is_over) says whether to call it again.
options:
  deadline:
    description: In seconds since 1970. After it, the task fails.
    type: int
    required: true
"""

import time
from typing import TypedDict

from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.upgrade import clients
from ansible.module_utils.basic import AnsibleModule

_ROUND_SECONDS = 30
# One that starts at once looks the same for a moment.
_LEAST_SECONDS = 5


class Options(TypedDict):
    deadline: int


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"deadline": {"type": "int", "required": True}}
    )
    deadline = module.params["deadline"]
    found = clients.wait_for_none(max(min(deadline - time.time(), _ROUND_SECONDS), _LEAST_SECONDS))
    try:
        clients.refuse(found if time.time() >= deadline else [])
    except Refused as refusal:
        module.fail_json(msg=str(refusal), is_over=True)
    module.exit_json(changed=False, is_over=not found, waiting=found)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_munged
short_description: Start munged, and check that it holds the key in its file
description: Also ends a key rotation that an interrupted run left open.
options:
  restart:
    description: Restart a munged that runs.
    type: bool
    default: false
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.daemon import Daemon, describe
from ansible.module_utils._slurmwright.munge import munge_key, rotation
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils.basic import AnsibleModule

_MUNGED = Daemon("munge", "/var/log/munge/munged.log", ready_command=["munge", "--no-input"])


class Options(TypedDict):
    restart: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"restart": {"type": "bool", "default": False}}, supports_check_mode=True
    )
    steps = _MUNGED.steps_to_run([], module.params["restart"])
    diff = describe(_MUNGED.name, steps)
    if module.check_mode:
        module.exit_json(changed=bool(steps), diff=diff)
    try:
        _MUNGED.take(steps)
        _MUNGED.wait()
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    if not munge_key.munged_holds_key():
        module.fail_json(
            msg=f"munged does not hold the key in {munge_key.KEY}, even after a restart.\n"
            "  Fix: Take --key-file out of its options; `systemctl cat munge` shows where they come from."
        )
    # A killed rotation's partitions cannot be opened while munged is down.
    was_rotating = munge_key.ROTATION.exists()
    try:
        rotation.end()
    except Refused as refusal:
        # This run starts slurmctld later, and that opens them.
        if slurm.is_controller_running():
            module.fail_json(msg=str(refusal))
    module.exit_json(changed=bool(steps) or was_rotating, diff=diff)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_check_munged
short_description: Check that munged holds the key in its file
description: Also ends a key rotation that an interrupted run left open.
"""

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.munge import munge_key, rotation
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module: AnsibleModule[object] = AnsibleModule(argument_spec={})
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
    module.exit_json(changed=was_rotating)


if __name__ == "__main__":
    main()

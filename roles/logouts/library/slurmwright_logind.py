#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_logind
short_description: Keep a logout from deleting shared memory
description: Writes the files, and has systemd and logind read them. A restart of logind can end sessions, so
  it gets a signal instead.
options:
  files:
    description: As for C(slurmwright_files).
    type: list
    elements: dict
    default: []
"""

import time
from typing import TypedDict

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.system import Failed, run, unit_state
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile
from ansible.module_utils.basic import AnsibleModule

_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_WAIT_SECONDS = 10


class Options(TypedDict):
    files: list[ManagedFile]


def _keeps_shared_memory() -> bool:
    try:
        return bool(run("busctl", "get-property", *_LOGIND, "RemoveIPC").strip() == "b false")
    except Failed:
        return False


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"files": {"type": "list", "elements": "dict", "default": []}}, supports_check_mode=True
    )
    diff = managed_files.update(module.params["files"], module.check_mode).diff
    if module.check_mode:
        module.exit_json(changed=bool(diff), diff=diff)
    run("systemctl", "daemon-reload")
    # One that starts later reads the files then.
    if unit_state("systemd-logind").get("ActiveState") == "inactive" or _keeps_shared_memory():
        module.exit_json(changed=bool(diff), diff=diff)
    run("systemctl", "kill", "--signal=HUP", "systemd-logind")
    deadline = time.monotonic() + _WAIT_SECONDS
    while not _keeps_shared_memory():
        if time.monotonic() >= deadline:
            module.fail_json(
                msg="systemd-logind does not confirm RemoveIPC=no, so a user's logout could delete the "
                "shared memory of their jobs.\n  Fix: See that it runs, and take out the last RemoveIPC=yes "
                "that `systemd-analyze cat-config systemd/logind.conf` shows."
            )
        time.sleep(0.2)
    module.exit_json(changed=True, diff=diff)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_munge_key
short_description: Install the cluster's munge key, or make it
description: Neither the result nor the diff shows the key.
options:
  content:
    description: The key, in base64.
    type: str
  generate:
    description: Without O(content), make a key unless the host has one of ours.
    type: bool
    default: false
"""

import base64
import time
from typing import TypedDict

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.munge import munge_key, rotation
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    content: str | None
    generate: bool


def _install(key: bytes) -> None:
    old = munge_key.KEY.read_bytes() if munge_key.KEY.is_file() else None
    if old not in (None, key) and not munge_key.held_fingerprint():
        # Not ours, so this may be its only copy.
        write_atomically(munge_key.KEY.with_name(f"munge.key.replaced-{time.time():.0f}"), old, 0o400, "root")
    munge_key.install(key)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "content": {"type": "str", "no_log": True},
            "generate": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    if module.params["content"]:
        key = base64.b64decode(module.params["content"])
    elif module.params["generate"] and munge_key.held_fingerprint():
        key = munge_key.KEY.read_bytes()
    elif module.params["generate"] or module.check_mode:
        # In check mode, a key that would be made on the controller does not exist to be passed here.
        key = munge_key.new_key()
    else:
        module.fail_json(msg="No key was given.")
    was_rotating = munge_key.ROTATION.exists()
    if was_rotating and not module.check_mode:
        rotation.end()
    is_right = (
        munge_key.KEY.is_file() and not munge_key.KEY.is_symlink() and munge_key.KEY.read_bytes() == key
    )
    changed = not is_right or read_text(munge_key.MARK) != munge_key.mark_for(key)
    if changed and not module.check_mode:
        _install(key)
    if is_right or not module.check_mode:
        for path, mode in ((munge_key.KEY.parent, "0700"), (munge_key.KEY, "0400")):
            wanted = module.load_file_common_arguments(
                {"path": str(path), "owner": "munge", "group": "munge", "mode": mode}
            )
            changed = module.set_fs_attributes_if_different(wanted, changed)
    module.exit_json(changed=changed or was_rotating, is_new=not is_right)


if __name__ == "__main__":
    main()

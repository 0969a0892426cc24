#!/usr/bin/python
"""Measures what the roles that ran have left on the host, and keeps it for the next run's probe."""

from __future__ import annotations

import json

from ansible.module_utils._slurmwright import receipts
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(argument_spec={"receipts": {"type": "list", "elements": "dict", "required": True}})
    changed = False
    for receipt in module.params["receipts"]:
        kept = {
            "format": receipts.FORMAT,
            "digest": receipt["digest"],
            "measured": receipts.measure(receipt["measure"]),
        }
        path, text = (
            receipts.FOLDER / f"{receipt['role']}.json",
            json.dumps(kept, indent=1, sort_keys=True) + "\n",
        )
        if read_text(path) != text:
            write_atomically(path, text.encode(), 0o600)
            changed = True
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()

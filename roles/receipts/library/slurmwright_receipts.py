#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_receipts
short_description: Record what the roles that ran have left on the host
description: The next run's probe measures the same items again, to find drift.
options:
  receipts:
    description: For each role, its digest and the items to measure.
    type: list
    elements: dict
    required: true
"""

import json
from typing import TypedDict

from ansible.module_utils._slurmwright import receipts
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils._slurmwright.typed_dicts.receipts import Receipt
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    receipts: list[Receipt]


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"receipts": {"type": "list", "elements": "dict", "required": True}}
    )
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

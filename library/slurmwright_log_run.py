#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_log_run
short_description: Record a run on the controller
description: For a run that has passed its checks.
options:
  lines:
    description: For /var/log/slurmwright-runs.log.
    type: list
    elements: str
    default: []
  applied:
    description: The site folder's commit, and where it was run from.
    type: dict
  departed:
    description: The hosts that have left, each with the fingerprint of the munge key that it holds.
    type: dict
    required: true
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import run_log
from ansible.module_utils._slurmwright.files import update_record
from ansible.module_utils._slurmwright.system import STATE
from ansible.module_utils._slurmwright.typed_dicts.probe import (
    AppliedCommit,
)
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    lines: list[str]
    applied: AppliedCommit | None
    departed: dict[str, str]


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "lines": {"type": "list", "elements": "str", "default": []},
            "applied": {"type": "dict"},
            "departed": {"type": "dict", "required": True},
        }
    )
    run_log.add(*module.params["lines"])
    records = {"applied.json": module.params["applied"], "departed.json": {"keys": module.params["departed"]}}
    for name, record in records.items():
        if record is not None:
            update_record(STATE / name, record)
    # These say nothing new of the cluster itself.
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()

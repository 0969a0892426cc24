#!/usr/bin/python
"""Notes on the controller what a run that has passed its checks is about to do.

lines: for the log of runs.
applied: the site folder's commit, and where it was run from.
departed: the hosts that have left, each with the fingerprint of the munge key that it holds.
"""

from __future__ import annotations

from ansible.module_utils._slurmwright import run_log
from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.system import STATE, read_json
from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "lines": {"type": "list", "elements": "str", "default": []},
            "applied": {"type": "dict"},
            "departed": {"type": "dict", "required": True},
        }
    )
    run_log.add(*module.params["lines"])
    records = {"applied.json": module.params["applied"], "departed.json": {"keys": module.params["departed"]}}
    for name, record in records.items():
        if record is not None and read_json(STATE / name) != {"format": 1, **record}:
            write_record(STATE / name, record)
    # These say nothing new of the cluster itself.
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()

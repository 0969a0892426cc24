#!/usr/bin/python
"""Rolls one host back. The controller comes first, and says whether the change is still open."""

from __future__ import annotations

from ansible.module_utils._slurmwright.change import journal, rollback
from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "change": {"type": "str", "required": True},
            "part": {"type": "str", "required": True, "choices": ["controller", "member"]},
            "rank": {"type": "str", "default": "other", "choices": ["primary", "backup", "other"]},
            "is_new": {"type": "bool", "default": False},
        }
    )
    options = module.params
    if options["part"] == "member":
        module.exit_json(
            changed=rollback.roll_back_member(options["change"], options["rank"], options["is_new"])
        )
    change = journal.load()
    if change:
        rollback.roll_back_controller(change)
    module.exit_json(changed=bool(change), was_open=bool(change))


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_roll_back
short_description: Roll one host back to the files from before a change
description: The controller comes first, and says in C(was_open) whether the change was still open.
options:
  change:
    description: The change's id.
    type: str
    required: true
  part:
    description: Whether to roll back slurmctld on the primary controller, or the rest of a host.
    type: str
    choices: [controller, member]
    required: true
  rank:
    description: Which controller the host is, if any.
    type: str
    choices: [primary, backup, other]
    default: other
  is_new:
    description: The change added this node, so stop its slurmd.
    type: bool
    default: false
"""

from typing import Literal, TypedDict

from ansible.module_utils._slurmwright.change import journal, rollback
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    change: str
    part: Literal["controller", "member"]
    rank: Literal["primary", "backup", "other"]
    is_new: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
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

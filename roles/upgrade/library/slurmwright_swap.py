#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_swap
short_description: Swap a host's Slurm for the packages that were fetched
description:
  - The swap runs in a process of its own, and goes back to the old packages if the daemons do not work.
  - Each call returns after half a minute at most. Unless C(is_over), call it again with O(step=wait).
options:
  step:
    description: V(take_up) settles a swap of an earlier run, if there is one.
    type: str
    choices: [begin, take_up, wait]
    required: true
  swap:
    description: For V(begin).
    type: dict
"""

import time
from typing import Literal, TypedDict

from ansible.module_utils._slurmwright.installation import OPEN_SWAP
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.upgrade import Swap
from ansible.module_utils._slurmwright.upgrade import packages, record, swap
from ansible.module_utils.basic import AnsibleModule

_ROUND_SECONDS = 30


class Options(TypedDict):
    step: Literal["begin", "take_up", "wait"]
    swap: Swap | None


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["begin", "take_up", "wait"], "required": True},
            "swap": {"type": "dict"},
        },
    )
    try:
        if module.params["swap"]:
            swap.begin(module.params["swap"])
        elif module.params["step"] == "take_up" and not swap.take_up():
            module.exit_json(changed=False, is_over=True, lines=[])
    except Refused as refusal:
        module.fail_json(msg=str(refusal), is_over=True)
    deadline = time.monotonic() + _ROUND_SECONDS
    while (is_running := swap.is_running()) and time.monotonic() < deadline:
        time.sleep(0.2)
    news = record.news()
    if not is_running and (news["failure"] or OPEN_SWAP.exists()):
        died = "The process that swaps Slurm has died.\n  Fix: Run upgrade.yml again, which takes it up."
        module.fail_json(
            msg="\n".join([*news["lines"], news["failure"] or died]),
            changed=True,
            is_over=True,
            version=None if OPEN_SWAP.exists() else packages.version(),
        )
    module.exit_json(changed=True, is_over=not is_running, lines=news["lines"])


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_mig
short_description: Give a node's cards their MIG layout
description:
  - No card changes while a job has a process here. A change leaves slurmd stopped for the new config.
  - C(is_due) is true if the cards still lack the layout. The next probe says why, so the other nodes go on.
options:
  layout:
    description: The profiles of each card, by nvidia-smi's index or C(all).
    type: dict
    required: true
  may_change_cards:
    description: That the node is drained and empty. If false, only record a layout that the cards have.
    type: bool
    required: true
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import machine
from ansible.module_utils._slurmwright.gpus import holders, mig, smi
from ansible.module_utils._slurmwright.system import NotInstalled, Refused
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    layout: dict[str, list[str]]
    may_change_cards: bool


def _apply(module: AnsibleModule[Options]) -> tuple[bool, bool]:
    """Whether anything changed, and whether the layout is still due."""
    options, cards = module.params, smi.report().cards
    wanted = mig.wanted_of(options["layout"], cards)
    if not mig.steps_to(wanted, cards):
        is_new = mig.recorded() != {bus: slices for bus, slices in wanted.items() if slices}
        if is_new and not module.check_mode:
            mig.remember(wanted, is_made=True)
        return is_new, False
    if module.check_mode or not options["may_change_cards"]:
        return options["may_change_cards"], True
    if machine.running_jobs() != []:
        return False, True
    # First, so that a reboot makes what this cannot.
    mig.remember(wanted, is_made=False)
    with holders.stopped():
        failure = mig.make(wanted)
    mig.remember(wanted, is_made=not failure)
    return True, bool(failure)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "layout": {"type": "dict", "required": True},
            "may_change_cards": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        changed, is_due = _apply(module)
    except Refused as refusal:
        # In check mode, the driver may be yet to come.
        if not (module.check_mode and isinstance(refusal, NotInstalled)):
            module.fail_json(
                msg=f"slurm_mig: {refusal}.\n  Fix: Correct the layout, or mend the node's driver."
            )
        changed = is_due = True
    module.exit_json(changed=changed, is_due=is_due)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_open_change
short_description: Open a change on the controller
description:
  - Goes on with the change that an interrupted run left open, if there is one.
  - From here on no user's job starts, so the running jobs in C(jobs) are all that the change can meet.
options:
  witnesses:
    description: Those of these nodes that work now must work after the change.
    type: list
    elements: str
    required: true
  drained:
    description: The reason of each drain that must outlast the change.
    type: dict
    required: true
  state:
    description: The StateSaveLocation and the ClusterName before and after, if they change.
    type: dict
  test_jobs:
    description: Whether the controller may run test jobs by itself, should the run die.
    type: bool
    default: false
"""

import uuid
from typing import TypedDict

from ansible.module_utils._slurmwright import registration, slurm
from ansible.module_utils._slurmwright.change import job_hold, job_watch, journal, rollback, undo
from ansible.module_utils._slurmwright.process import detach
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.change import StateMove
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    witnesses: list[str]
    drained: dict[str, str]
    state: StateMove | None
    test_jobs: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "witnesses": {"type": "list", "elements": "str", "required": True},
            "drained": {"type": "dict", "required": True},
            "state": {"type": "dict"},
            "test_jobs": {"type": "bool", "default": False},
        }
    )
    candidates = module.params["witnesses"]
    try:
        states = slurm.node_states() if slurm.is_controller_running() else {}
    except slurm.NoAnswer as error:
        module.fail_json(
            msg=f"slurmctld does not say which nodes work, so nothing could be rolled back: {error}\n"
            "  Fix: Run this again. If slurmctld hangs, stop it first."
        )
    live, last_good = journal.config_in(journal.CONFIG), journal.last_good()
    change = journal.load() or {
        "id": uuid.uuid4().hex,
        # Files on which no slurmctld runs are nothing to go back to.
        "files": last_good | live if states else live | last_good,
        "witnesses": {},
        "drained": module.params["drained"],
        "out_of_service": {
            name: node.reason
            for name, node in states.items()
            if node.is_out_of_service and not node.is_only_away
        },
        "state": None,
        "is_live": False,
    }
    faults = registration.find_faults(states, candidates, candidates, {})
    change["witnesses"] = {
        name: states[name].started if name in states else None
        for name in candidates
        if name not in faults or name in change["witnesses"]
    }
    change["state"] = module.params["state"] or change["state"]
    change["test_jobs"] = module.params["test_jobs"]
    change["lost_before"] = list(job_watch.look()["lost"])
    undo.remember(change["id"], {str(journal.CONFIG / name): text for name, text in change["files"].items()})
    journal.save(change)
    detach(lambda: rollback.watch_over(change["id"]))
    try:
        job_hold.begin()
    except Refused as refusal:
        module.fail_json(msg=str(refusal), id=change["id"])
    module.exit_json(
        changed=True,
        id=change["id"],
        witnesses=dict.fromkeys(change["witnesses"], True),
        jobs=slurm.job_listing() if states else None,
    )


if __name__ == "__main__":
    main()

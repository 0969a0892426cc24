#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_slurmctld
short_description: Restart or reconfigure the primary slurmctld
description: Just before that, it rehearses any job that has come since the last rehearsal.
options:
  read_at_start:
    description: Restart slurmctld if it is older than one of these files.
    type: list
    elements: str
    required: true
  restart:
    description: Restart it in any case.
    type: bool
    required: true
  reconfigure:
    description: Run C(scontrol reconfigure).
    type: bool
    required: true
  port:
    description: The SlurmctldPort.
    type: int
    required: true
  log_file:
    description: slurmctld's log, to quote on a fault.
    type: str
  state:
    description: The StateSaveLocation and the ClusterName before and after, if they change.
    type: dict
  dropped_partitions:
    description: Those that the change removes. They take no new job from the last rehearsal on.
    type: list
    elements: str
    default: []
  rehearsal:
    description: The change.
    type: dict
    required: true
  run:
    description: Names this run, which rehearses each change only once.
    type: str
    required: true
"""

from contextlib import suppress
from typing import TypedDict

from ansible.module_utils._slurmwright import saved_state, slurm
from ansible.module_utils._slurmwright.change import job_hold, journal
from ansible.module_utils._slurmwright.daemon import Daemon
from ansible.module_utils._slurmwright.rehearsal.approval import Approval
from ansible.module_utils._slurmwright.system import Failed, Refused, run
from ansible.module_utils._slurmwright.typed_dicts.change import StateMove
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    read_at_start: list[str]
    restart: bool
    reconfigure: bool
    port: int
    log_file: str | None
    state: StateMove | None
    dropped_partitions: list[str]
    rehearsal: RehearsalPlan
    run: str


def _close_partitions(names: list[str]) -> dict[str, str]:
    """A job that entered one of them after the last look would end with it. Returns their states."""
    if not (names and slurm.does_controller_answer()):
        return {}
    states = {name: state for name, state in slurm.partition_states().items() if name in names}
    for name in states:
        run("scontrol", "update", f"PartitionName={name}", "State=DRAIN")
    return states


def _go_live(module: AnsibleModule[Options], daemon: Daemon, steps: list[str]) -> None:
    options, change = module.params, journal.load()
    closed = _close_partitions(options["dropped_partitions"])
    try:
        with Approval(options["rehearsal"], options["run"], module.warn).going_live():
            closed = {}
            if change:
                journal.save(change | {"is_live": True})
            if options["state"]:
                daemon.take(["stop"])
                saved_state.carry(**options["state"])
            daemon.take(steps)
            daemon.wait()
            if change:
                job_hold.begin()
            # A restart does not hand the new files to the nodes, so the reconfigure follows it too.
            if options["reconfigure"]:
                daemon.reload(["scontrol", "reconfigure"])
    finally:
        for name, state in closed.items():
            # Otherwise the roll-back that follows opens it.
            with suppress(Failed):
                run("scontrol", "update", f"PartitionName={name}", f"State={state}")


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "read_at_start": {"type": "list", "elements": "str", "required": True},
            "restart": {"type": "bool", "required": True},
            "reconfigure": {"type": "bool", "required": True},
            "port": {"type": "int", "required": True},
            "log_file": {"type": "str"},
            "state": {"type": "dict"},
            "dropped_partitions": {"type": "list", "elements": "str", "default": []},
            "rehearsal": {"type": "dict", "required": True},
            "run": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    options = module.params
    daemon = Daemon("slurmctld", options["log_file"], options["port"], ["sinfo", "--summarize"])
    steps = daemon.steps_to_run(options["read_at_start"], options["restart"] or bool(options["state"]))
    try:
        if not module.check_mode:
            daemon.take([step for step in steps if step != "restart"])
            if "restart" in steps or options["reconfigure"]:
                _go_live(module, daemon, ["restart"] if "restart" in steps else [])
    except (Refused, slurm.NoAnswer) as refusal:
        module.fail_json(msg=str(refusal))
    steps += ["reload"] if options["reconfigure"] else []
    module.exit_json(changed=bool(steps), diff={"prepared": f"slurmctld: {', '.join(steps)}"})


if __name__ == "__main__":
    main()

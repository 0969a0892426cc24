#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_rotate_munge_key
short_description: Take one host through a step of a munge key rotation
description:
  - C(pause), on the controller, stops jobs from starting.
  - C(wait), on the controller, waits for the running jobs. It returns after half a minute at most, so that
    the task can show progress.
  - C(begin) keeps the present key and the new one.
  - C(new) and C(old) run munged with that key. The controller takes the new one only if no job runs.
  - C(end) forgets the key that is not in use, and lets jobs start again.
options:
  step:
    description: The step to take.
    type: str
    choices: [pause, wait, begin, new, old, end]
    required: true
  is_controller:
    description: Every other host follows the controller's key.
    type: bool
    default: false
  content:
    description: For C(begin), the new key in base64. The controller makes one if none is given.
    type: str
  deadline:
    description: For C(wait), by the controller's clock. After it, jobs may start again and the task fails.
    type: int
  allow_job_loss:
    description: Take the new key under running jobs too.
    type: bool
    default: false
"""

import base64
import time
from typing import Literal, TypedDict

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.daemon_logs import last_words
from ansible.module_utils._slurmwright.munge import munge_key, rotation
from ansible.module_utils._slurmwright.process import detach
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils.basic import AnsibleModule

_ROUND_SECONDS = 30


class Options(TypedDict):
    step: Literal["pause", "wait", "begin", "new", "old", "end"]
    is_controller: bool
    content: str | None
    deadline: int | None
    allow_job_loss: bool


def _pause(module: AnsibleModule[Options]) -> None:
    try:
        rotation.pause_scheduling()
    finally:
        detach(rotation.resume_if_the_run_dies)
    module.exit_json(changed=True, time=int(time.time()), jobs=_name(rotation.running_jobs()))


def _name(jobs: list[str]) -> str:
    return ", ".join(jobs[:20]) + (f" and {len(jobs) - 20:,} more" if jobs[20:] else "")


def _pause_again(module: AnsibleModule[Options]) -> None:
    """A restart or a reconfigure of slurmctld opens the partitions."""
    # The worker of a killed ansible-playbook goes on with its task, and nobody would undo its pause.
    if rotation.is_abandoned():
        module.fail_json(msg="The munge key stays as it is, since this run has lost the cluster's lock.")
    rotation.pause_scheduling()


def _wait(module: AnsibleModule[Options]) -> None:
    _pause_again(module)
    deadline = module.params["deadline"]
    assert deadline is not None
    until = min(deadline, time.time() + _ROUND_SECONDS)
    while (jobs := rotation.running_jobs()) and time.time() < until:
        time.sleep(1)
    if jobs and time.time() >= deadline:
        rotation.give_up()
        _refuse(module, jobs)
    module.exit_json(changed=False, is_over=not jobs)


def _refuse(module: AnsibleModule[Options], jobs: list[str]) -> None:
    module.fail_json(
        msg=f"The munge key stays as it is, since a switch can end jobs, and these still run: {_name(jobs)}."
        "\n  Fix: Let it wait for them, while no other job starts, with -e slurm_drain_timeout=SECONDS. "
        "Or put them at risk with -e slurm_allow_job_loss=true."
    )


def _switch(module: AnsibleModule[Options], which: str) -> None:
    is_controller = module.params["is_controller"]
    if is_controller and which == "new":
        _pause_again(module)
        if not module.params["allow_job_loss"] and (jobs := rotation.running_jobs()):
            _refuse(module, jobs)
    if not rotation.switch(which):
        words = last_words("munge", "/var/log/munge/munged.log")
        if is_controller:
            # Every other host follows this one, so it must not be left without a munged.
            rotation.switch("old")
        module.fail_json(
            msg="\n".join([f"munged does not start with the {which} key. Its log says:", *words])
        )


def _take(module: AnsibleModule[Options], step: str) -> None:
    if step == "pause":
        _pause(module)
    elif step == "wait":
        _wait(module)
    elif step == "begin":
        content = module.params["content"]
        rotation.begin(base64.b64decode(content) if content else munge_key.new_key())
        if not module.params["is_controller"]:
            detach(rotation.follow_controller)
    elif step != "end":
        _switch(module, step)
    else:
        rotation.end()


def main() -> None:
    steps = ["pause", "wait", "begin", "new", "old", "end"]
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": steps},
            "is_controller": {"type": "bool", "default": False},
            "content": {"type": "str", "no_log": True},
            "deadline": {"type": "int"},
            "allow_job_loss": {"type": "bool", "default": False},
        }
    )
    try:
        _take(module, module.params["step"])
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    except slurm.NoAnswer as error:
        module.fail_json(
            msg=f"The munge key stays as it is, since slurmctld does not say which jobs run: {error}\n"
            "  Fix: Run site.yml, and then this again."
        )
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()

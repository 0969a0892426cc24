#!/usr/bin/python
"""Brings slurmctld's reservations to what the inventory declares. One that jobs use is never deleted."""

from __future__ import annotations

import datetime
from typing import Any

from ansible.module_utils._slurmwright import reservations, slurm
from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.reservations import Settings, Step
from ansible.module_utils._slurmwright.system import STATE, Result, read_json, run
from ansible.module_utils.basic import AnsibleModule

_RECORD = STATE / "reservations.json"


def _live(module: AnsibleModule) -> dict[str, Settings]:
    if module.check_mode and not slurm.is_controller_running():
        return {}
    answer = run("scontrol", "show", "reservations", env={"SLURM_TIME_FORMAT": "standard"})
    if not answer.ok:
        module.fail_json(msg=f"slurmctld does not answer: {answer.complaint}")
    return dict(reservations.parse(answer.out))


def _take(step: Step, earlier: Settings | None, now: datetime.datetime) -> Result:
    if step.verb != "remake":
        words = (
            [f"ReservationName={step.name}"] if step.verb == "delete" else reservations.arguments(step, now)
        )
        return run("scontrol", step.verb, *words)
    answer = _take(step._replace(verb="delete"), None, now)
    if answer.ok and not (answer := _take(step._replace(verb="create"), None, now)).ok and earlier:
        _take(Step("create", step.name, earlier), None, now)
    return answer


def _describe(step: Step) -> str:
    sign = {"create": "+", "delete": "-"}.get(step.verb, "~")
    return " ".join([f"{sign} reservation {step.name}", *(f"{k}={v}" for k, v in step.settings.items())])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "wanted": {"type": "dict", "required": True},
            "prune": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    wanted, live, now = module.params["wanted"], _live(module), datetime.datetime.now()
    before: dict[str, Any] = (read_json(_RECORD) or {}).get("reservations", {})
    in_use = set((slurm.queue("%v") or "").replace(",", " ").split()) if live else set()
    steps = []
    for step in reservations.plan_steps(wanted, live, before, module.params["prune"], now):
        if step.verb in ("delete", "remake") and step.name in in_use:
            module.warn(f"The reservation {step.name} has jobs, so it stays as it is until a later run.")
        else:
            steps.append(step)
    lines = list(map(_describe, steps))
    if not module.check_mode:
        answers = {s.name: _take(s, before.get(s.name, {}).get("declared"), now) for s in steps}
        live = _live(module) if steps else live
        record = {name: kept for name, kept in before.items() if name in wanted or name in live}
        for name in (name for name in answers if answers[name].ok and name in live):
            record[name] = {"declared": wanted[name], "seen": reservations.view(wanted[name], live[name])}
        if not record:
            _RECORD.unlink(missing_ok=True)
        elif record != before:
            write_record(_RECORD, {"reservations": record})
        if faults := [f"{name}: {answer.complaint}" for name, answer in answers.items() if not answer.ok]:
            module.fail_json(msg="\n".join(["Slurm did not take these of slurm_reservations:", *faults]))
    module.exit_json(changed=bool(lines), diff={"prepared": "\n".join(lines)})


if __name__ == "__main__":
    main()

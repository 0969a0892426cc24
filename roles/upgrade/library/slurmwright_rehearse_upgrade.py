#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_rehearse_upgrade
short_description: Try the new slurmdbd and slurmctld on copies of the database and the queue
description: Changes nothing. It takes as long as the conversion of the database.
options:
  plan:
    description: As for C(slurmwright_rehearse), with the folder of the new programs.
    type: dict
    required: true
  controller:
    description: The controller's part of the swap. A slurmdbd that is not in it must be upgraded already.
    type: dict
    required: true
"""

from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.rehearsal.run_rehearsal import StateLacksJobs, rehearse
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected
from ansible.module_utils._slurmwright.system import Failed, Refused, run
from ansible.module_utils._slurmwright.typed_dicts.rehearsal import RehearsalPlan
from ansible.module_utils._slurmwright.typed_dicts.upgrade import ControllerSwap
from ansible.module_utils._slurmwright.upgrade import database, overlay, saved_queue, silent_ports
from ansible.module_utils.basic import AnsibleModule

# More than a slurmdbd that works leaves waiting.
_MOST_QUEUED = 1000


class Options(TypedDict):
    plan: RehearsalPlan
    controller: ControllerSwap


def _try_database(plan: RehearsalPlan, is_ours: bool) -> list[str]:
    if is_ours:
        if (queued := database.queued_records()) > _MOST_QUEUED:
            fix = "Check that slurmdbd runs, and wait until sdiag shows a short DBD Agent queue."
            raise Refused(f"slurmctld has {queued:,} records that slurmdbd has not taken.\n  Fix: {fix}")
        database.check_room()
        return [database.rehearse()]
    if slurm.setting("AccountingStorageType") == "accounting_storage/slurmdbd":
        try:
            run(*overlay.with_programs_of(Path(plan["new_programs"] or "/")), "sacctmgr", "show", "cluster")
        except Failed as failure:
            cause = f"The slurmdbd that slurm.conf names does not serve the new Slurm: {failure.complaint}"
            raise Refused(f"{cause}\n  Fix: Upgrade that slurmdbd first.") from None
    return []


def _try_queue(plan: RehearsalPlan) -> list[str]:
    verdict = rehearse(plan, jobs.read(), set())
    if verdict.harms:
        harms = [harm.replace("the change", "the new slurmctld", 1) for harm in verdict.harms]
        lines = [*(f"- {harm}." for harm in harms), *(f"  {words}" for words in verdict.words[:8])]
        raise Refused("\n".join([*lines, "  Fix: Let these jobs run or cancel them, and upgrade then."]))
    count = sum(not job.has_ended for job in verdict.jobs.values())
    return [f"The new slurmctld read a copy of the queue, and kept its {count:,} running and waiting jobs."]


def _time_the_swap(plan: ControllerSwap) -> str:
    seconds, settings = saved_queue.seconds_to_swap(plan), slurm.settings()
    patience = silent_ports.patience(settings)
    if seconds > patience:
        enough = int(2 * int(settings["MessageTimeout"]) * seconds / patience)
        raise Refused(
            f"slurmctld would be away for about {seconds:.0f} s, and a job's srun fails after {patience} s.\n"
            f"  Fix: Set MessageTimeout to {enough} in slurm_config, and run site.yml."
        )
    return f"slurmctld will be away for about {seconds:.0f} s. Commands wait for {patience} s."


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "plan": {"type": "dict", "required": True},
            "controller": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    plan, own = module.params["plan"], module.params["controller"]
    heading = "Refused, since the rehearsal failed. Slurm is as it was."
    try:
        lines = [*_try_database(plan, bool(own["slurmdbd"])), *_try_queue(plan), _time_the_swap(own)]
    except Rejected as words:
        fix = "Change those settings, run site.yml, and upgrade then."
        if "Problem adding tres" in str(words):
            fix = (
                "Upgrade in 5 minutes. By then slurmctld has saved the accounting settings that it just got."
            )
        module.fail_json(msg=f"{heading}\nThe new slurmctld does not start:\n{words}\n  Fix: {fix}")
    except (Refused, CannotRun, StateLacksJobs, slurm.NoAnswer) as cause:
        module.fail_json(msg=f"{heading}\n{cause}")
    module.exit_json(changed=False, lines=lines)


if __name__ == "__main__":
    main()

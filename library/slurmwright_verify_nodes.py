#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_verify_nodes
short_description: Wait until nodes have registered, and run test jobs on them
description:
  - It does not fail by itself. C(faults) names each node that is wrong, so that its log can be fetched first.
  - C(is_change_good) is false if a node that worked before the change is silent, or if test jobs fail anew.
    With a change open, C(must_roll_back) is then true.
options:
  nodes:
    description: The nodes to verify.
    type: list
    elements: str
    required: true
  timeout:
    description: The seconds that a node has to register.
    type: int
    required: true
  test_jobs:
    description: Whether to run test jobs.
    type: bool
    required: true
  drained_before:
    description: The reason of each drain that is not this run's doing.
    type: dict
    required: true
  jobs_before:
    description: What slurmwright_test_jobs found before the change.
    type: dict
    default: {}
  failed_reason:
    description: If given, a node whose test job fails is drained with this reason.
    type: str
  cuda_reason:
    description: If given, a node on which CUDA fails is drained with this, followed by the error.
    type: str
  ends:
    description: C(change) if this run has put Slurm's files in place, C(rollback) if it has put the old ones
      back.
    type: str
    choices: [change, rollback]
  log_file:
    description: slurmctld's log, to quote on a fault.
    type: str
"""

import re
from typing import Literal, TypedDict

from ansible.module_utils._slurmwright import registration, slurm, test_jobs
from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.daemon_logs import last_words
from ansible.module_utils._slurmwright.gpus import proof
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import run
from ansible.module_utils._slurmwright.test_jobs import Outcome, Status
from ansible.module_utils._slurmwright.typed_dicts.nodes import JobOutcome
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    nodes: list[str]
    timeout: int
    test_jobs: bool
    drained_before: dict[str, str]
    jobs_before: dict[str, JobOutcome]
    failed_reason: str | None
    cuda_reason: str | None
    ends: Literal["change", "rollback"] | None
    log_file: str | None


def _label_invalid(nodes: dict[str, NodeState], before: dict[str, str]) -> None:
    """Slurm drains some with no reason, or shows an old one, which a roll-back would take for the admin's."""
    invalid = [name for name, node in nodes.items() if "INVALID_REG" in node.flags and name not in before]
    slurm.drain({name: slurm.INVALID_REASON for name in invalid if not nodes[name].has_mismatch_reason})


def _settle_drains(
    nodes: dict[str, NodeState], before: dict[str, str], is_rollback: bool
) -> tuple[bool, list[str]]:
    """Slurm drains a node whose hardware and slurm.conf differ for a moment, over any other reason.

    Returns whether anything changed, and notes.
    """
    caused = {
        name: node
        for name, node in nodes.items()
        if node.is_out_of_service and (node.has_mismatch_reason or (is_rollback and node.is_slurms_doing))
    }
    overwritten = {
        name: before[name] for name, node in caused.items() if before.get(name) not in (None, "", node.reason)
    }
    mended = {name: node for name, node in caused.items() if name not in before}
    notes = slurm.drain(overwritten) + slurm.resume(mended)
    if mended:
        notes.append(f"Resumed, now that its configuration is right: {','.join(mended)}")
    return bool(overwritten or mended), notes


def _breaks_jobs(outcomes: dict[str, Outcome], before: dict[str, JobOutcome]) -> bool:
    """A node that ran a job before the change fails now, or jobs fail anew and run nowhere."""
    earlier = {name: Status(outcome["status"]) for name, outcome in before.items()}
    failed = {earlier.get(name, Status.NOT_RUN) for name in test_jobs.with_status(outcomes, Status.FAILED)}
    return Status.RAN in failed or (
        Status.NOT_RUN in failed and not test_jobs.with_status(outcomes, Status.RAN)
    )


def _cuda_errors(outcomes: dict[str, Outcome]) -> dict[str, str]:
    """None unless CUDA works on another node: a flaw in the test must not drain a whole cluster."""
    if "GPU job" not in test_jobs.with_status(outcomes, Status.RAN).values():
        return {}
    failed = test_jobs.with_status(outcomes, Status.FAILED)
    return {name: found[0] for name, why in failed.items() if (found := proof.CUDA_ERROR.search(why))}


def _reconfigure_starts_anew() -> bool:
    """From 23.11 on. A slurmd that cannot then goes on with the old configuration, and tells no one."""
    version = re.search(r"(\d+)\.(\d+)", run("scontrol", "--version"))
    return version is not None and (int(version[1]), int(version[2])) >= (23, 11)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "nodes": {"type": "list", "elements": "str", "required": True},
            "timeout": {"type": "int", "required": True},
            "test_jobs": {"type": "bool", "required": True},
            "drained_before": {"type": "dict", "required": True},
            "jobs_before": {"type": "dict", "default": {}},
            "failed_reason": {"type": "str"},
            "cuda_reason": {"type": "str"},
            "ends": {"type": "str", "choices": ["change", "rollback"]},
            "log_file": {"type": "str"},
        }
    )
    options = module.params
    is_rollback = options["ends"] == "rollback"
    change = journal.load() if options["ends"] else None
    witnesses = change["witnesses"] if change else {}
    old_starts = witnesses if witnesses and not is_rollback and _reconfigure_starts_anew() else {}
    names = list(dict.fromkeys([*options["nodes"], *witnesses]))
    nodes, faults = registration.wait_for(names, options["timeout"], list(witnesses), old_starts)
    has_lost_a_witness = not witnesses.keys().isdisjoint(faults)
    if change:
        _label_invalid(nodes, options["drained_before"])
    fit = {name: node for name, node in nodes.items() if name not in faults}
    has_changed, notes = _settle_drains(fit, options["drained_before"], is_rollback)
    if has_changed:
        fit |= {name: node for name, node in slurm.node_states().items() if name in fit}

    if not options["test_jobs"]:
        outcomes = dict.fromkeys(fit, test_jobs.TURNED_OFF)
    else:
        outcomes = {} if has_lost_a_witness else test_jobs.try_nodes(fit)
    failed = test_jobs.with_status(outcomes, Status.FAILED)
    is_good = not has_lost_a_witness and not _breaks_jobs(outcomes, options["jobs_before"])
    must_roll_back = bool(change) and not is_good
    reasons = {}
    if options["failed_reason"]:
        reasons = dict.fromkeys(failed, options["failed_reason"])
    elif options["cuda_reason"] and not must_roll_back:
        reasons = {
            name: slurm.as_reason(options["cuda_reason"] + error)
            for name, error in _cuda_errors(outcomes).items()
        }
    notes += slurm.drain(reasons)
    if is_rollback:
        journal.close()
    module.exit_json(
        changed=has_changed or bool(reasons),
        faults=faults | failed,
        is_change_good=is_good,
        must_roll_back=must_roll_back,
        test_jobs=test_jobs.as_data(outcomes),
        notes=notes,
        controller_log=last_words("slurmctld", options["log_file"]) if faults or failed else [],
        out_of_service=slurm.out_of_service() if nodes or not faults else {},
    )


if __name__ == "__main__":
    main()

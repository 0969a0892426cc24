"""Repairs nodes that the health check drained for a GPU fault. A timer on the controller runs it.

Each pass takes every repair one stage further. See stages.py.
"""

from __future__ import annotations

import argparse
import json
import sys
import time

from ansible.module_utils._slurmwright import lock, slurm, test_jobs
from ansible.module_utils._slurmwright.health.faults import NEEDS, Remedy
from ansible.module_utils._slurmwright.repair import record, stages
from ansible.module_utils._slurmwright.repair.record import Repair
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import STATE, Refused, run
from ansible.module_utils._slurmwright.test_jobs import Status
from ansible.module_utils._slurmwright.typed_dicts.health import RepairSettings

_SETTINGS = STATE / "repair.json"
_STAGE_MINUTES = 45
# A node that needs a second repair within this time is left to a person.
_QUIET_DAYS = 7


def _now() -> int:
    return int(time.time())


def _end(repair: Repair, outcome: str) -> None:
    repair["outcome"], repair["changed_at"] = outcome, _now()
    print(f"{repair['node']}: {outcome}")


def _give_up(repair: Repair, why: str) -> None:
    slurm.drain({repair["node"]: slurm.as_reason(stages.GAVE_UP + why)})
    _end(repair, f"gave up: {why}")


def _take_step(repair: Repair, remedy: Remedy, settings: RepairSettings) -> None:
    name = repair["node"]
    if remedy is Remedy.REBOOT and name in settings["never_rebooted"]:
        _give_up(repair, f"others depend on this host, so reboot it yourself: {repair['fault']}")
        return
    if remedy is Remedy.REBOOT:
        # Slurm itself waits until the node has no job.
        run("scontrol", "reboot", f"reason={stages.REBOOTING}", name)
    elif complaints := slurm.drain({name: stages.RESET_DUE}):
        raise Refused(" ".join(complaints))
    repair["steps"].append(remedy.name.lower())
    repair["changed_at"] = _now()
    print(f"{name}: {remedy.name.lower()}, for {repair['fault']}")


def _prove(repair: Repair, node: NodeState, settings: RepairSettings) -> None:
    name = repair["node"]
    if not settings["test_jobs"]:
        if not slurm.resume({name: node}):
            _end(repair, "resumed with no test job")
        return
    outcome = test_jobs.try_nodes({name: node}, frozenset([name]))[name]
    if outcome.status is Status.RAN:
        _end(repair, "resumed")
    else:
        _give_up(repair, outcome.detail)


def _continue(repair: Repair, node: NodeState | None, settings: RepairSettings) -> None:
    if node is None or "DRAIN" not in node.flags or not node.reason.startswith(stages.PREFIX):
        _end(repair, "someone else took over")
    elif node.reason.startswith(stages.HEALTHY):
        _prove(repair, node, settings)
    elif node.reason.startswith(stages.STILL_FAULTY) and "reboot" not in repair["steps"]:
        _take_step(repair, Remedy.REBOOT, settings)
    elif node.reason.startswith(stages.STILL_FAULTY):
        _give_up(repair, f"after a reboot, {node.reason.removeprefix(stages.STILL_FAULTY)}")
    elif _now() - repair["changed_at"] > _STAGE_MINUTES * 60:
        _give_up(repair, f"it was not back {_STAGE_MINUTES} minutes after its {repair['steps'][-1]}")


def _begin(name: str, fault: str, remedy: Remedy, repairs: list[Repair], settings: RepairSettings) -> None:
    is_again = any(
        earlier["node"] == name and earlier["steps"] and _now() - earlier["began_at"] < _QUIET_DAYS * 86400
        for earlier in repairs
    )
    repair = Repair(node=name, fault=fault, began_at=_now(), changed_at=_now(), steps=[], outcome=None)
    if is_again:
        _give_up(repair, f"a second fault in {_QUIET_DAYS} days: {fault}")
    else:
        _take_step(repair, remedy, settings)
    repairs.append(repair)


def _go_on(repairs: list[Repair], settings: RepairSettings) -> None:
    for repair in [repair for repair in repairs if repair["outcome"] is None]:
        # Read anew each time: a test job takes a while, and an admin may drain a node meanwhile.
        _continue(repair, slurm.node_states().get(repair["node"]), settings)
    for name, node in slurm.node_states().items():
        for remedy, words in NEEDS.items():
            start = settings["health_reason"] + words
            has_room = sum(repair["outcome"] is None for repair in repairs) < settings["at_a_time"]
            is_due = "DRAIN" in node.flags and node.reason.startswith(start)
            if has_room and is_due and "NOT_RESPONDING" not in node.flags and not slurm.has_jobs(name):
                _begin(name, node.reason.removeprefix(start), remedy, repairs, settings)


def main() -> int:
    parser = argparse.ArgumentParser(prog="slurmwright-repair", description=__doc__)
    parser.add_argument("--run", action="store_true", help="make one pass; without this, list the repairs")
    try:
        repairs = record.load()
        if not parser.parse_args().run:
            print("\n".join(map(record.describe, repairs)) or "No node has needed a repair.")
        # A playbook has the nodes to itself.
        elif lock.renewed_at() is None:
            try:
                _go_on(repairs, json.loads(_SETTINGS.read_text()))
            finally:
                record.save(repairs)
    except (Refused, slurm.NoAnswer) as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0

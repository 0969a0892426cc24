"""Swaps slurmdbd and slurmctld on the primary controller, and goes back if they do not work."""

from __future__ import annotations

import time

from ansible.module_utils._slurmwright import registration, slurm, test_jobs
from ansible.module_utils._slurmwright.accounting.database import dump
from ansible.module_utils._slurmwright.change import job_hold
from ansible.module_utils._slurmwright.system import Refused, run
from ansible.module_utils._slurmwright.test_jobs import Status
from ansible.module_utils._slurmwright.typed_dicts.upgrade import ControllerSwap
from ansible.module_utils._slurmwright.upgrade import (
    clients,
    database,
    packages,
    record,
    saved_queue,
    silent_ports,
    units,
)
from ansible.module_utils._slurmwright.upgrade.record import Record

# This looks for a fault of the controller. Each node gets its own test later.
_MOST_WITNESSES = 16
_ANSWER_SECONDS = 300
# For an srun that began to wait during the conversion.
_CLIENT_SECONDS = 600


def go_forward(kept: Record, plan: ControllerSwap) -> None:
    swap = kept["swap"]
    if plan["slurmdbd"]:
        record.tell("Converting the database, while slurmctld goes on.")
        with database.watching_slurmctld():
            units.stop(plan["slurmdbd"])
            record.OLD_DATABASE.touch(0o600)
            dump(database.login(), record.OLD_DATABASE)
            record.must_undo(kept, "database")
            database.convert()
    # Most of it now, so that slurmctld is away for less long.
    saved_queue.keep_copy(plan, is_stopped=False)
    if not swap["may_lose_jobs"]:
        clients.refuse(clients.wait_for_none(_CLIENT_SECONDS))
    witnesses, partitions = _working_nodes()[:_MOST_WITNESSES], slurm.partition_states()
    job_hold.begin()
    record.tell("Swapping slurmctld.")
    stopped_at = time.monotonic()
    record.must_undo(kept, "ports")
    with silent_ports.kept_silent(plan["ports"]):
        for daemon in swap["daemons"]:
            units.stop(daemon)
        saved_queue.keep_copy(plan, is_stopped=True)
        kept["jobs"] = saved_queue.check_new_slurm_keeps_it(plan)
        packages.install_new(kept)
        record.must_undo(kept, "state")
        if plan["slurmdbd"]:
            units.start(plan["slurmdbd"])
    for daemon in swap["daemons"]:
        units.start(daemon)
    _wait_for_answer()
    record.tell(f"slurmctld {swap['new_version']} answers, after {time.monotonic() - stopped_at:.0f} s.")
    _set_partitions(partitions)
    _prove(plan, witnesses)
    kept["to_undo"] = []
    record.save(kept)
    job_hold.lift()


def go_back(kept: Record, plan: ControllerSwap) -> str | None:
    """Returns why the new Slurm has to stay, if it does."""
    changed = []
    if "ports" in kept["to_undo"]:
        with silent_ports.kept_silent(plan["ports"]):
            for daemon in kept["swap"]["daemons"]:
                units.stop(daemon)
            if "state" in kept["to_undo"]:
                changed = saved_queue.changes_since(plan, kept["jobs"])
            if not changed:
                _put_back_files(kept, plan)
                record.is_undone(kept, "ports")
    if changed:
        kept["to_undo"] = []
        record.save(kept)
        _start(kept, plan)
        slurm.drain(dict.fromkeys(_working_nodes(), plan["drain_reason"]))
        job_hold.lift()
        return (
            f"job {', '.join(changed[:10])} came or ended under it, and going back would lose that. "
            "The nodes are drained, until upgrade.yml has upgraded and tested each"
        )
    # First, since the database may take long. slurmctld queues its records meanwhile.
    for daemon in kept["swap"]["daemons"]:
        units.start(daemon)
    if "database" in kept["to_undo"]:
        _wait_for_answer()
        job_hold.lift()
        with database.watching_slurmctld():
            database.restore()
        record.is_undone(kept, "database")
    _start(kept, plan)
    job_hold.lift()
    return None


def _put_back_files(kept: Record, plan: ControllerSwap) -> None:
    if plan["slurmdbd"]:
        units.stop(plan["slurmdbd"])
    if "state" in kept["to_undo"]:
        # From here on, the folder is no longer the new slurmctld's.
        kept["to_undo"] = ["state_copy" if part == "state" else part for part in kept["to_undo"]]
        record.save(kept)
    if "state_copy" in kept["to_undo"]:
        saved_queue.put_back(plan)
        record.is_undone(kept, "state_copy")
    packages.put_back_old(kept)


def _start(kept: Record, plan: ControllerSwap) -> None:
    for daemon in filter(None, [plan["slurmdbd"], *kept["swap"]["daemons"]]):
        units.start(daemon)
    _wait_for_answer()


def _wait_for_answer() -> None:
    deadline = time.monotonic() + _ANSWER_SECONDS
    while not slurm.does_controller_answer():
        if time.monotonic() > deadline or not slurm.is_controller_running():
            raise Refused("slurmctld has started, but does not answer. See journalctl -u slurmctld.")
        time.sleep(0.2)


def _working_nodes() -> list[str]:
    """Those with room for a test job come first."""
    nodes = slurm.node_states()
    working = [
        name
        for name, node in nodes.items()
        if not (node.is_out_of_service or node.is_powered_down or "NOT_RESPONDING" in node.flags)
    ]
    return sorted(working, key=lambda name: nodes[name].is_busy)


def _set_partitions(states: dict[str, str]) -> None:
    """A restart forgets that the admin has closed one with scontrol."""
    for name, state in slurm.partition_states().items():
        if states.get(name, state) != state:
            run("scontrol", "update", f"PartitionName={name}", f"State={states[name]}")


def _prove(plan: ControllerSwap, witnesses: list[str]) -> None:
    if plan["slurmdbd"]:
        run("sacctmgr", "--noheader", "show", "cluster")
    nodes, silent = registration.wait_for(witnesses, plan["timeout"], knock=[])
    if witnesses and len(silent) == len(witnesses):
        raise Refused(f"No node works under the new slurmctld. {witnesses[0]}: {silent[witnesses[0]]}.")
    answering = {name: node for name, node in nodes.items() if name not in silent}
    outcomes = test_jobs.try_nodes(answering) if plan["test_jobs"] else {}
    failed = test_jobs.with_status(outcomes, Status.FAILED)
    if failed and not test_jobs.with_status(outcomes, Status.RAN):
        raise Refused(f"No test job runs under the new slurmctld. {min(failed)}: {failed[min(failed)]}.")

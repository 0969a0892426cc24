"""Puts a host's files back as they were before a change, and its daemons onto them."""

from __future__ import annotations

import contextlib
import re
import syslog
import time
from pathlib import Path

from ansible.module_utils._slurmwright import jobs, lock, registration, saved_state, slurm, test_jobs
from ansible.module_utils._slurmwright.change import job_hold, journal, undo
from ansible.module_utils._slurmwright.daemon import end_lost_slurmd
from ansible.module_utils._slurmwright.files import write_together
from ansible.module_utils._slurmwright.reservations import sync_reservations
from ansible.module_utils._slurmwright.system import (
    Failed,
    Refused,
    is_older_than,
    read_text,
    run,
    unit_state,
)
from ansible.module_utils._slurmwright.typed_dicts.change import OpenChange

_WATCHER = "the controller, which is rolling back an interrupted run"
_SLURMD_DROP_INS = Path("/etc/systemd/system/slurmd.service.d")
_PATIENCE_SECONDS = 30
_START_SECONDS = 60
_EXTEND_SECONDS = 300


def _systemctl(*words: str) -> None:
    """A step that fails must not stop the others. The proof that follows a roll-back shows what is wrong."""
    with contextlib.suppress(Failed):
        run("systemctl", *words)


def _load_units(restored: list[str]) -> bool:
    """Returns whether it has started slurmd anew.

    Under a unit of another Type, systemd would lose slurmd at the next reconfigure, and could not start one.
    """
    is_unit_restored = any(Path(path).parent == _SLURMD_DROP_INS for path in restored)
    slurmd = unit_state("slurmd") if is_unit_restored else {}
    # With any other KillMode, the stop would end the jobs.
    must_stop = slurmd.get("UnitFileState") == "enabled" and slurmd.get("KillMode") == "process"
    if must_stop:
        _systemctl("stop", "slurmd")
        end_lost_slurmd()
    _systemctl("daemon-reload")
    if must_stop:
        _systemctl("start", "--no-block", "slurmd")
    return must_stop


def roll_back_controller(change: OpenChange) -> None:
    if _runs_on_the_old_files(change):
        _load_units(undo.restore(change["id"]))
        return
    in_use, known = _partitions_in_use(), slurm.node_states_if_known()
    _systemctl("stop", "slurmctld")
    restored = undo.restore(change["id"])
    _keep_partitions(in_use)
    if change["state"]:
        # The new folder may be what slurmctld could not use.
        with contextlib.suppress(Refused):
            saved_state.carry(change["state"]["after"], change["state"]["before"])
    _load_units(restored)
    _systemctl("restart", "slurmctld")
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(Failed):
            run("scontrol", "reconfigure")
            # A site's forking unit may lose the slurmctld that a reconfigure starts, and then stops it.
            if unit_state("slurmctld").get("Type") == "forking":
                _systemctl("restart", "slurmctld")
            _mend_returning_nodes(change, set(known or ()))
            return
        time.sleep(0.5)


def _mend_returning_nodes(change: OpenChange, stayed: set[str]) -> None:
    """slurmctld has forgotten the drains and the reservations of the nodes that the change took away."""
    states = slurm.node_states_if_known() or {}
    if returning := states.keys() - stayed:
        reasons = change.get("out_of_service", {})
        slurm.drain(
            {n: why for n, why in reasons.items() if n in returning and not states[n].is_out_of_service}
        )
        with contextlib.suppress(Refused, slurm.NoAnswer):
            sync_reservations.apply(
                {name: kept["declared"] for name, kept in sync_reservations.recorded().items()}, False
            )


def _runs_on_the_old_files(change: OpenChange) -> bool:
    """Then a restart would only take away what the admin has set with scontrol."""
    unit = unit_state("slurmctld")
    if change.get("is_live", True) or unit.get("ActiveState") != "active":
        return False
    is_untouched = journal.config_in(journal.CONFIG) == change["files"]
    return bool(is_untouched or is_older_than(unit, [journal.CONFIG / "slurm.conf"]))


def _partitions_in_use() -> set[str]:
    """A slurmctld that no longer answers may have taken a job into any of them first."""
    queue = jobs.read_if_known(("JobID", "State", "Partition"))
    if queue is None:
        return _partitions_of(read_text(journal.CONFIG / "slurm.conf") or "")
    return {
        name for job in queue.values() if not job.has_ended for name in job.fields["Partition"].split(",")
    }


def _partitions_of(text: str) -> set[str]:
    whole = "\n".join([text, *journal.includes_of(text).values()])
    return set(re.findall(r'(?im)^\s*PartitionName\s*=\s*"?([^\s#"]+)', whole))


def _keep_partitions(in_use: set[str]) -> None:
    """A partition that the change added may have jobs by now, and dropping it would end them."""
    path = journal.CONFIG / "slurm.conf"
    text = read_text(path) or ""
    # slurmctld dies of a partition that is named twice.
    if added := sorted(in_use - _partitions_of(text)):
        write_together(
            {path: text + "".join(f'PartitionName={name} Nodes="" State=DOWN\n' for name in added)}
        )


def roll_back_member(change_id: str, rank: str, is_new: bool) -> bool:
    # The primary has its files back already, with the partitions that it had to keep.
    restored = [] if rank == "primary" else undo.restore(change_id)
    is_starting = _load_units(restored)
    if rank == "backup":
        _systemctl("restart" if (journal.CONFIG / "slurm.conf").exists() else "stop", "slurmctld")
    slurmd = unit_state("slurmd")
    if slurmd.get("UnitFileState") != "enabled":
        return bool(restored)
    if is_new:
        _systemctl("disable", "--now", "slurmd")
    elif is_starting:
        # A restart in the midst of a forking start would lose it too.
        return True
    elif slurmd["ActiveState"] != "active":
        end_lost_slurmd()
        _systemctl("restart", "--no-block", "slurmd")
    elif _is_unit_newer(slurmd):
        _systemctl("restart", "--no-block", "slurmd")
    elif restored:
        # The signal for a reload ends one that has only just started, and systemd then leaves it stopped.
        is_young = time.monotonic() - int(slurmd["InactiveExitTimestampMonotonic"]) / 1e6 < _PATIENCE_SECONDS
        _systemctl(*(("restart", "--no-block") if is_young else ("reload",)), "slurmd")
    return bool(restored)


def _is_unit_newer(slurmd: dict[str, str]) -> bool:
    return is_older_than(slurmd, _SLURMD_DROP_INS.glob("*.conf"))


def watch_over(change_id: str) -> None:
    """If the run dies and leaves the cluster broken, roll the controller back. The next run does the rest."""
    extended_at = time.monotonic()
    while (change := journal.load()) and change["id"] == change_id:
        if lock.renewed_at() is not None:
            if time.monotonic() - extended_at >= _EXTEND_SECONDS:
                job_hold.extend()
                extended_at = time.monotonic()
            time.sleep(1)
            continue
        is_broken = _stays_broken(change)
        if lock.take(_WATCHER):
            if is_broken and journal.load() == change:
                syslog.syslog("slurmwright: A run died in a change that broke the cluster. Rolling back.")
                roll_back_controller(change)
            job_hold.lift()
            lock.release(_WATCHER)
            return


def _stays_broken(change: OpenChange) -> bool:
    # The dead run's last task may still be at work.
    time.sleep(_PATIENCE_SECONDS / 3)
    witnesses = list(change["witnesses"])
    nodes, faults = registration.wait_for(witnesses, _PATIENCE_SECONDS, knock=witnesses)
    if faults or not slurm.does_controller_answer():
        return True
    # Users' jobs are about to start on files that no test job has run on.
    is_unproven = change.get("test_jobs") and not _runs_on_the_old_files(change) and lock.renewed_at() is None
    statuses = {outcome.status for outcome in test_jobs.try_nodes(nodes).values()} if is_unproven else set()
    return test_jobs.Status.FAILED in statuses and test_jobs.Status.RAN not in statuses

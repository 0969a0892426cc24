#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_restore
short_description: Bring a backup back to the controller
description:
  - What it replaces is kept, and each step can be taken again.
  - C(unpack) opens the archive that the control machine has checked. It adds only what the checks need and
    the controller lacks, which may be the records, the last good files and the munge key.
  - C(load) puts the queue and the database in place, after the checks and once Slurm is installed.
  - C(discard) removes what a restore that never came to load has left.
options:
  step:
    description: The step to take.
    type: str
    choices: [unpack, load, discard]
    required: true
  plan:
    description: For C(unpack) and C(load), the archive and what to take from it.
    type: dict
  state_folder:
    description: For C(load), the StateSaveLocation.
    type: path
"""

import shutil
import tarfile
import time
from pathlib import Path
from typing import Any, Literal, TypedDict

from ansible.module_utils._slurmwright import jobs, saved_state, slurm
from ansible.module_utils._slurmwright.accounting import database
from ansible.module_utils._slurmwright.backup import restored_queue
from ansible.module_utils._slurmwright.backup.job_records import JobRecords, Queue, read_queue
from ansible.module_utils._slurmwright.backup.restored_queue import Settled, SinceTheBackup
from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.files import place_for_copy, write_atomically, write_record
from ansible.module_utils._slurmwright.munge import munge_key
from ansible.module_utils._slurmwright.system import STATE, Failed, Refused, read_json, run
from ansible.module_utils._slurmwright.typed_dicts.accounting import DatabaseLogin
from ansible.module_utils._slurmwright.typed_dicts.backup import RestorePlan
from ansible.module_utils.basic import AnsibleModule

_FOLDER = STATE / "restore"
_UNPACKED = _FOLDER / "unpacked"
# There from the first thing that a restore replaces to the last.
_PLAN = _FOLDER / "plan.json"
_HELD = STATE / "held-by-restore.txt"


class Options(TypedDict):
    step: Literal["unpack", "load", "discard"]
    plan: RestorePlan | None
    state_folder: str | None


def _extract(path: Path) -> None:
    shutil.rmtree(_UNPACKED, ignore_errors=True)
    _UNPACKED.mkdir(mode=0o700)
    with tarfile.open(path) as archive:
        for member in archive:
            target, content = _UNPACKED / member.name, archive.extractfile(member)
            assert content is not None
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)
            target.chmod(member.mode & 0o777)


def _put_missing(part: str, home: Path, pattern: str = "**/*", left_out: tuple[str, ...] = ()) -> None:
    for source in (path for path in (_UNPACKED / part).glob(pattern) if path.is_file()):
        name = source.relative_to(_UNPACKED / part)
        if str(name) not in left_out and not (home / name).exists():
            write_atomically(home / name, source.read_bytes(), source.stat().st_mode & 0o777)


def _unpack(module: AnsibleModule[Options], plan: RestorePlan) -> None:
    path = Path(plan["path"])
    if module.sha256(str(path)) != plan["sha256"]:
        path.unlink()
        raise Refused("The archive changed on its way to the controller. Nothing was restored.")
    _extract(path)
    path.unlink()
    for pattern in ("hosts.json", "applied.json", "departed.json", "people.json", "last-good/*"):
        _put_missing("records", STATE, pattern)
    if plan["restores_key"]:
        # The user munge may not exist yet. The role munge_key gives it the file.
        key = (_UNPACKED / "munge.key").read_bytes()
        write_atomically(munge_key.KEY, key, 0o400)
        write_atomically(munge_key.MARK, munge_key.mark_for(key).encode(), 0o600)


def _own_again(name: str, part: str) -> None:
    """What was ours at the backup comes back with it, and would otherwise pass for made by hand."""
    then, now = (read_json(folder / name) or {} for folder in (_UNPACKED / "records", STATE))
    owned = then.get(part, {}) | now.get(part, {})
    if part == "entities":
        owned |= {entity: sorted({*keys, *owned[entity]}) for entity, keys in then.get(part, {}).items()}
    if owned:
        write_record(STATE / name, then | now | {part: owned})


def _refuse_new_jobs() -> None:
    """The checks found none, but that was before the hosts were prepared."""
    states = slurm.partition_states()
    try:
        for name in states:
            slurm.ask("scontrol", "update", f"PartitionName={name}", "State=INACTIVE")
        if alive := [job for job in jobs.read(jobs.RECORD).values() if not job.has_ended]:
            raise Refused(
                f"Nothing was restored, since the queue now holds {jobs.name(alive)}.\n"
                "  Fix: Let it empty. Or accept the loss with -e slurm_allow_job_loss=true."
            )
    except (Refused, slurm.NoAnswer):
        for name, state in states.items():
            slurm.ask("scontrol", "update", f"PartitionName={name}", f"State={state}")
        raise


def _load_database(begun: dict[str, Any], login: DatabaseLogin, has_records: bool) -> None:
    run("systemctl", "stop", "slurmdbd", timeout=300)
    if has_records:
        aside = Path(f"{place_for_copy('database')}.sql")
        write_atomically(aside, b"", 0o600)
        try:
            database.dump(login, aside)
        except Failed as failure:
            raise Refused(
                f"The present database could not be saved, so it stays: {failure.complaint}"
            ) from None
    # Half a load would otherwise pass for a database that has its records.
    write_record(_PLAN, {**begun, "replaces_database": True})
    try:
        database.replace(login, _UNPACKED / "database.sql")
    except Failed as failure:
        raise Refused(f"The database did not take the backup: {failure.complaint}") from None


def _begin(plan: RestorePlan, begun: dict[str, Any], highest_id: int) -> dict[str, Any]:
    """Notes what only the running slurmctld knows, and stops it."""
    queue = begun["queue"]
    if slurm.is_controller_running():
        highest_id = max(highest_id, int(slurm.settings()["NEXT_JOB_ID"]))
        if not begun["restores_state"]:
            queue = read_queue()
        elif not plan["may_lose_jobs"]:
            _refuse_new_jobs()
    noted = begun | {"has_begun": True, "highest_id": max(highest_id, begun["highest_id"]), "queue": queue}
    write_record(_PLAN, noted)
    # So that a boot does not start it on half a queue.
    run("systemctl", "disable", "--now", "slurmctld", timeout=300)
    return noted


def _settle_queue(plan: RestorePlan, highest_id: int, ended: dict[str, bool], port: str | None) -> Settled:
    _own_again("reservations.json", "reservations")
    running = set(plan["running_jobs"])
    since = SinceTheBackup(
        seconds=time.time() - plan["made_at_seconds"],
        running=running,
        unasked_nodes=set(plan["unasked_nodes"]),
        ended=ended,
        highest_id=max([highest_id, *map(int, running)]),
    )
    return restored_queue.settle(_UNPACKED / "state", plan["trial_files"], port, since)


def _load(plan: RestorePlan, state_folder: Path) -> list[str]:
    # A restore that was cut short may have put a part in place.
    earlier = read_json(_PLAN) or {}
    if not earlier.get("has_begun") and slurm.is_controller_running():
        earlier = {}
    begun: dict[str, Any] = {
        "restores_state": plan["restores_state"] or bool(earlier.get("restores_state")),
        "replaces_database": plan["replaces_database"] or bool(earlier.get("replaces_database")),
        "highest_id": earlier.get("highest_id", 0),
        "queue": earlier.get("queue"),
    }
    login = database.saved_login() if plan["database_port"] else None
    has_dump = (_UNPACKED / "database.sql").exists()
    if has_dump and login is None:
        raise Refused("The backup has a database to load. Fix: Run this again with slurm_accounting on.")
    records = JobRecords(login, plan["cluster"]) if login else None
    has_records = bool(login and database.has_records(login))
    loads_database = has_dump and (begun["replaces_database"] or not has_records)
    highest_id, ended = records.so_far() if records and has_records else (0, {})
    begun = _begin(plan, begun, highest_id)
    lines = []
    if login and loads_database:
        _own_again("accounting.json", "entities")
        _load_database(begun, login, has_records)
    elif has_dump:
        lines.append("The database still has its records, so it was left as it is.")
    _put_missing("records", STATE)
    # The site's own files, such as topology.conf. Ours come from the inventory.
    _put_missing("etc", journal.CONFIG, left_out=(*journal.CONFIG_FILES, "plugstack.conf.d/pyxis.conf"))
    queue = begun["queue"]
    if begun["restores_state"]:
        port = plan["database_port"] if has_dump else None
        settled = _settle_queue(plan, begun["highest_id"], {} if loads_database else ended, port)
        saved_state.replace(state_folder, _UNPACKED / "state")
        lines += _describe(settled)
        queue = settled.queue
    if records and loads_database:
        lines += _start_database(records, queue, plan["made_at_seconds"])
    elif records and begun["restores_state"]:
        records.close_all_but(queue, time.time())
    _PLAN.unlink()
    shutil.rmtree(_FOLDER)
    return lines


def _start_database(records: JobRecords, queue: Queue | None, made_at: float) -> list[str]:
    """slurmdbd starts last, since it counts each open record as usage from the backup until now."""
    records.skip_used_numbers()
    if queue is not None:
        records.close_all_but(queue, made_at)
    run("systemctl", "start", "slurmdbd", timeout=300)
    unchecked = (
        "slurmctld was not running, so jobs that ended after the backup may still count as running. "
        "To close their records: sacctmgr show runawayjobs"
    )
    return [unchecked] if queue is None else []


def _describe(settled: Settled) -> list[str]:
    write_atomically(_HELD, "".join(f"{job.id}\n" for job in settled.held).encode(), 0o644)
    lines = [f"New job ids start above {settled.first_id - 1}."]
    if settled.dropped:
        lines.append(f"Ended since the backup, as the database says: {jobs.name(settled.dropped)}.")
    if settled.not_forgotten:
        lines.append(f"sacct will show these of them as cancelled: {jobs.name(settled.not_forgotten)}.")
    if settled.held:
        lines += [
            f"Held, since they may have run after the backup: {jobs.name(settled.held)}.",
            f"Their owners may release them. To release all: xargs scontrol release <{_HELD}",
        ]
    return lines


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "step": {"choices": ["unpack", "load", "discard"], "required": True},
            "plan": {"type": "dict"},
            "state_folder": {"type": "path"},
        }
    )
    step, plan, state_folder = module.params["step"], module.params["plan"], module.params["state_folder"]
    lines = []
    try:
        if step == "unpack":
            assert plan is not None
            _unpack(module, plan)
        elif step == "load":
            assert plan is not None
            assert state_folder is not None
            lines = _load(plan, Path(state_folder))
        else:
            shutil.rmtree(_FOLDER)
    except (Refused, slurm.NoAnswer) as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=True, lines=lines)


if __name__ == "__main__":
    main()

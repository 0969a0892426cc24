#!/usr/bin/python
"""Brings a backup back to the controller. What it replaces is kept, and each step can be taken again.

unpack: opens the archive that the control machine has checked, and puts the records and the key in place.
load: once Slurm and the database are installed, puts the queue and the database in place.
"""

from __future__ import annotations

import hashlib
import shutil
import tarfile
import time
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright import database, journal, munge, saved_state
from ansible.module_utils._slurmwright.files import write_atomically, write_record
from ansible.module_utils._slurmwright.system import STATE, read_json, run
from ansible.module_utils.basic import AnsibleModule

_FOLDER = STATE / "restore"
_UNPACKED = _FOLDER / "unpacked"
# Written last, and so says that a backup is waiting.
_PLAN = _FOLDER / "plan.json"


def _sha256(path: Path) -> str:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum.update(block)
    return checksum.hexdigest()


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


def _put_missing(part: str, home: Path, left_out: tuple[str, ...] = ()) -> None:
    for source in (path for path in (_UNPACKED / part).rglob("*") if path.is_file()):
        name = source.relative_to(_UNPACKED / part)
        if str(name) not in left_out and not (home / name).exists():
            write_atomically(home / name, source.read_bytes(), source.stat().st_mode & 0o777)


def _unpack(module: AnsibleModule, plan: dict[str, Any]) -> None:
    path = Path(plan["path"])
    if _sha256(path) != plan["sha256"]:
        path.unlink()
        module.fail_json(msg="The archive changed on its way to the controller. Nothing was restored.")
    # An unfinished restore may already have put a part of the queue in place.
    earlier = read_json(_PLAN) or {}
    _extract(path)
    path.unlink()
    write_record(
        _PLAN, {key: plan[key] or earlier.get(key) for key in ("restores_state", "replaces_database")}
    )
    _put_missing("records", STATE)
    if plan["restores_key"]:
        # The user munge may not exist yet. The role munge_key gives it the file.
        key = (_UNPACKED / "munge.key").read_bytes()
        write_atomically(munge.KEY, key, 0o400)
        write_atomically(munge.MARK, munge.mark_for(key).encode(), 0o600)


def _systemctl(module: AnsibleModule, *words: str) -> None:
    if not (answer := run("systemctl", *words, timeout=300)).ok:
        module.fail_json(msg=f"systemctl {' '.join(words)} failed: {answer.complaint}")


def _load_database(module: AnsibleModule, plan: dict[str, Any], login: dict[str, str]) -> None:
    has_records = bool(database.as_slurm(login, f"SELECT 1 FROM `{login['loc']}`.cluster_table").out)
    if has_records and not plan["replaces_database"]:
        module.warn("The database still has its records, so it was left as it is.")
        return
    _systemctl(module, "stop", "slurmdbd")
    if has_records:
        aside = STATE / "replaced" / f"database.{time.time_ns()}.sql"
        write_atomically(aside, b"", 0o600)
        if not (answer := database.dump(login, aside)).ok:
            module.fail_json(msg=f"The present database could not be saved, so it stays: {answer.complaint}")
    # Half a load would otherwise pass for a database that has its records.
    write_record(_PLAN, {**plan, "replaces_database": True})
    if not (answer := database.replace(login, _UNPACKED / "database.sql")).ok:
        module.fail_json(msg=f"The database did not take the backup: {answer.complaint}")
    _systemctl(module, "start", "slurmdbd")


def _load(module: AnsibleModule, state_folder: Path) -> None:
    plan, login = read_json(_PLAN) or {}, read_json(database.LOGIN)
    _systemctl(module, "stop", "slurmctld")
    if (_UNPACKED / "database.sql").exists():
        if login is None:
            module.fail_json(
                msg="The backup has a database to load. Fix: Run site.yml with slurm_accounting on."
            )
        _load_database(module, plan, login or {})
    if plan["restores_state"]:
        saved_state.replace(state_folder, _UNPACKED / "state")
    # The site's own files, such as topology.conf. Ours come from the inventory.
    _put_missing("etc", journal.CONFIG, (*journal.CONFIG_FILES, "plugstack.conf.d/pyxis.conf"))
    _PLAN.unlink()
    shutil.rmtree(_FOLDER)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"choices": ["unpack", "load"], "required": True},
            "plan": {"type": "dict"},
            "state_folder": {"type": "path"},
        }
    )
    if module.params["step"] == "unpack":
        _unpack(module, module.params["plan"])
    else:
        _load(module, Path(module.params["state_folder"]))
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()

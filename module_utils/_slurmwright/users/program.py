"""Follows the directory and the dates in the inventory: one pass, as its timer makes them."""

from __future__ import annotations

import argparse
import json
import sys
import zlib
from pathlib import Path
from typing import Callable, cast

from ansible.module_utils._slurmwright import run_log, slurm
from ansible.module_utils._slurmwright.accounting import follow_people
from ansible.module_utils._slurmwright.accounting.sacctmgr import Unavailable
from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.login import gate
from ansible.module_utils._slurmwright.process import taking_turns
from ansible.module_utils._slurmwright.storage import disks, mounts, quotas, user_folders
from ansible.module_utils._slurmwright.system import STATE, Refused, read_json
from ansible.module_utils._slurmwright.typed_dicts.people import DirectoryRecord, Enrolment, TimerSettings
from ansible.module_utils._slurmwright.typed_dicts.storage import KeptFileSystem
from ansible.module_utils._slurmwright.users import directory, standing, update

_SETTINGS = STATE / "people-timer.json"
# While one of these is there, the database may be put back.
_OPEN_WORK = ("upgrade.json", "restore/plan.json")


class _Pass:
    check_mode = False

    def __init__(self, settings: TimerSettings) -> None:
        self._settings = settings
        self.lines: list[str] = []
        self.faults: list[str] = []
        # For each step, a checksum of what it last went by, and what it then had to say.
        self.steps: dict[str, tuple[int, list[str]]] = (read_json(standing.LAST_PASS) or {}).get("steps", {})

    def warn(self, text: str) -> None:
        self.faults.append(text)

    def _spare(self, missing: list[str]) -> list[str]:
        if len(missing) <= directory.MOST_MISSING:
            return missing[directory.MOST_IN_A_PASS :]
        fix = "If that is meant, run site.yml -e slurm_allow_removals=true."
        self.warn(f"slurm_directory: its groups have lost {len(missing)} people at once, so all stay. {fix}")
        return missing

    def make(self, enrolment: Enrolment | None) -> None:
        # With the hour among them, each step looks again that often.
        inputs: list[object] = [standing.local_time()[:13]]
        if enrolment:
            inputs += [
                name for name, roster in enrolment["rosters"].items() if standing.is_past(roster["ends"])
            ]
            inputs += [self._update_host(enrolment, inputs)]
        if self._settings["follows_accounts"] and not any((STATE / name).exists() for name in _OPEN_WORK):
            self._step("accounts", [*inputs, follow_people.due()], follow_people.follow)

    def _update_host(self, enrolment: Enrolment, inputs: list[object]) -> DirectoryRecord:
        settings = self._settings
        record, self.lines = update.follow_directory(self, enrolment, settings, self._spare)

        def on_this_host() -> list[str]:
            for name in directory.namesakes() if enrolment["directory"] and settings["is_primary"] else ():
                self.warn(f"Another {name} in the directory can open the local one. See sssd's filter_users.")
            done = update.update_accounts(self, enrolment, settings, record)
            done += gate.write_list(gate.SHUT_OUT, gate.shut_out(enrolment, record), False)
            if accounts := settings["accounts"]:
                kept, text = list(filter(self._is_mounted, settings["kept"])), json.dumps(enrolment)
                done += user_folders.make_folders(self, kept, accounts, text)
                # The quotas of a file system that is left out would count as no longer declared.
                done += quotas.set_quotas(self, kept, accounts, text) if kept == settings["kept"] else []
            return done

        self._step("host", [*inputs, record], on_this_host)
        return record

    def _step(self, name: str, inputs: object, work: Callable[[], list[str]]) -> None:
        checksum, start = zlib.crc32(json.dumps(inputs).encode()), len(self.faults)
        if name in self.steps and self.steps[name][0] == checksum:
            self.faults += self.steps[name][1]
            return
        self.steps.pop(name, None)
        try:
            self.lines += work()
            self.steps[name] = checksum, self.faults[start:]
        except (Refused, Unavailable, slurm.NoAnswer, OSError) as failure:
            self.warn(str(failure))

    def _is_mounted(self, system: KeptFileSystem) -> bool:
        """Otherwise the folders would be made on the disk below."""
        table = mounts.mounted()
        points = [point for point in mounts.parse(mounts.read_fstab()) if point not in table]
        is_awaited = any(mounts.is_under(system[key], points) for key in ("path", "folder"))
        if not is_awaited and Path(system["path"]).is_dir():
            is_served_here = system["name"] in self._settings["served"]
            if is_served_here or disks.disk_of(system["path"], table).path != "/":
                return True
        self.warn(f"{system['path']} is not mounted, so no folder is made there.")
        return False


def main() -> int:
    argparse.ArgumentParser(prog="slurmwright-people", description=__doc__).parse_args()
    with taking_turns("people"):
        settings, enrolment = cast("TimerSettings | None", read_json(_SETTINGS)), standing.stored_enrolment()
        if not settings:
            print("Its settings are missing or damaged. Fix: Run site.yml.", file=sys.stderr)
            return 1
        this = _Pass(settings)
        this.make(enrolment)
        write_record(standing.LAST_PASS, {"steps": this.steps, "faults": this.faults})
    if this.lines and settings["is_primary"]:
        run_log.add("slurmwright-people", *(f"  {line}" for line in this.lines))
    print(*this.lines, sep="\n", end="\n" * bool(this.lines))
    for fault in this.faults:
        print(fault, file=sys.stderr)
    return 1 if this.faults else 0

"""Converts the accounting database with the new slurmdbd, before that is installed."""

from __future__ import annotations

import re
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.accounting import database
from ansible.module_utils._slurmwright.change import job_hold
from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.rehearsal import private_database, sandbox
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    make_folder,
    start_daemon,
    wait_for_port,
)
from ansible.module_utils._slurmwright.system import STATE, Refused, says_yes
from ansible.module_utils._slurmwright.typed_dicts.accounting import DatabaseLogin
from ansible.module_utils._slurmwright.upgrade import overlay, record

_CONF = Path("/etc/slurm/slurmdbd.conf")
_CONVERTER = Path("/run/slurmwright-convert")
_RECORDS = re.compile(r"(.*_(job|step|assoc|event|resv)|user|acct|qos|cluster)_table")
# The trial has as much memory for it as a small controller.
_TRIAL_TUNING = ("--innodb-buffer-pool-size=512M", "--innodb-log-file-size=128M", "--max-allowed-packet=1G")
_TRIAL_PORT = "6819"
_LOOK_SECONDS, _EXTEND_SECONDS = 2, 600


def login() -> DatabaseLogin:
    found = database.saved_login()
    if found is None:
        raise Refused(f"{database.LOGIN} is missing.\n  Fix: Run site.yml first.")
    return found


def count_records(login: DatabaseLogin) -> dict[str, int]:
    tables = filter(
        _RECORDS.fullmatch, database.as_slurm(login, f"SHOW TABLES FROM `{login['loc']}`").split()
    )
    counts = "".join(f"SELECT '{name}', COUNT(*) FROM `{login['loc']}`.`{name}`;" for name in tables)
    rows = map(str.split, database.as_slurm(login, counts, database.A_DAY).splitlines())
    return {name: int(count) for name, count in rows}


def _check_records(before: dict[str, int], after: dict[str, int]) -> None:
    if lost := [
        f"{n - after.get(name, 0):,} of {name}" for name, n in before.items() if after.get(name, 0) < n
    ]:
        raise Refused(f"The new slurmdbd loses records as it converts the database: {', '.join(lost)}.")


def check_room() -> None:
    """A dump and a copy for the rehearsal, a dump to go back to, and a second copy of each altered table."""
    own = login()
    where = f"FROM information_schema.tables WHERE table_schema = '{own['loc']}'"
    size = int(database.as_slurm(own, f"SELECT COALESCE(SUM(data_length + index_length), 0) {where}"))
    needs = {"/var/tmp": 3 * size + 2**28, str(STATE): 2 * size}
    if own["host"] == "localhost":
        needs[database.as_slurm(own, "SELECT @@datadir").strip()] = 2 * size
    for folder, needed in needs.items():
        if (free := shutil.disk_usage(folder).free) < needed:
            raise Refused(
                f"{folder} has {free // 2**20:,} MB free, and converting the database needs "
                f"{needed // 2**20:,} MB there.\n  Fix: Make room, or purge old records first."
            )


def rehearse() -> str:
    """On a whole copy. Returns a line for the admin."""
    rows = sum(count_records(login()).values())
    with tempfile.TemporaryDirectory(prefix="slurmwright-rehearsal-", dir="/var/tmp") as name:
        folder = Path(name)
        make_folder(folder, "root")
        (folder / "sandbox").mkdir()
        database.dump(login(), folder / "dump.sql")

        def convert_copy() -> tuple[int, float]:
            private_database.start_mariadb(folder / "dump.sql", folder, *_TRIAL_TUNING)
            before, began = count_records(private_database.LOGIN), time.monotonic()
            overlay.lay_over(record.NEW_PROGRAMS)
            private_database.start_slurmdbd(folder / "slurmdbd", _TRIAL_PORT, database.A_DAY)
            seconds = time.monotonic() - began
            _check_records(before, count_records(private_database.LOGIN))
            return sum(before.values()), seconds

        count, seconds = sandbox.apart(folder / "sandbox", convert_copy)
    # slurmdbd will be away for no longer. A job or a step makes two records, and half the room is spare.
    needed = 4 * (sum(count_records(login()).values()) - rows)
    if needed > int(slurm.setting("MaxDBDMsgs") or 0):
        raise Refused(
            "So many jobs run that slurmctld would drop records while the database is converted.\n"
            f"  Fix: Set MaxDBDMsgs to {2 * needed} in slurm_config, and run site.yml."
        )
    return f"The new slurmdbd converted a copy of the database in {seconds:.1f} s, and kept {count:,} rows."


def convert() -> None:
    """The real one, while slurmdbd is stopped. On another port, so slurmctld keeps its records queued."""
    before = count_records(login())
    with socket.socket() as scout:
        scout.bind(("", 0))
        port = scout.getsockname()[1]
    make_folder(_CONVERTER, slurm_user())
    kept = re.sub(r"(?im)^(DbdPort|PidFile|LogFile|Purge\w+|Archive\w+)=.*\n", "", _CONF.read_text())
    text = f"{kept}DbdPort={port}\nPidFile={_CONVERTER}/pid\n"
    write_atomically(_CONVERTER / _CONF.name, text.encode(), 0o600, slurm_user())
    command = ["env", f"SLURM_CONF={_CONVERTER}/slurm.conf", "/usr/sbin/slurmdbd", "-D"]
    log = record.KEPT / "slurmdbd.log"
    converter = start_daemon([*overlay.with_programs_of(record.NEW_PROGRAMS), *command], log)
    try:
        wait_for_port(converter, port, log, database.A_DAY)
    finally:
        converter.terminate()
        converter.wait()
        shutil.rmtree(_CONVERTER)
    _check_records(before, count_records(login()))


def restore() -> None:
    if (_CONVERTER / "pid").exists():
        # The converter of a swap that was cut off. It holds a lock on that file while it lives.
        says_yes("pkill", "--signal=KILL", "--logpidfile", f"--pidfile={_CONVERTER}/pid")
    database.replace(login(), record.OLD_DATABASE)


def queued_records() -> int:
    """Those that slurmctld has not given to slurmdbd yet."""
    found = re.search(r"DBD Agent queue size: *(\d+)", slurm.ask("sdiag"))
    if found is None:
        raise slurm.NoAnswer("sdiag does not show the DBD Agent queue size")
    return int(found[1])


@contextmanager
def watching_slurmctld() -> Iterator[None]:
    """While slurmdbd is away. slurmctld drops records beyond MaxDBDMsgs, so jobs are held back before."""
    most, is_over = int(slurm.setting("MaxDBDMsgs") or 0), threading.Event()

    def watch() -> None:
        while not is_over.wait(_LOOK_SECONDS):
            with suppress(slurm.NoAnswer, Refused):
                if (queued := queued_records()) > most // 2:
                    job_hold.begin()
                    record.tell(
                        f"Holding jobs back, since slurmctld has queued {queued:,} of {most:,} records."
                    )
                    is_over.wait(_EXTEND_SECONDS)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()

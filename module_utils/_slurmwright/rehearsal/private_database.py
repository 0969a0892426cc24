"""A MariaDB and a slurmdbd of the rehearsal's own, with a copy of the accounts and none of the history."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.accounting import database
from ansible.module_utils._slurmwright.change.journal import CONFIG, slurm_user
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    START_SECONDS,
    make_folder,
    start_daemon,
    wait_for_port,
)
from ansible.module_utils._slurmwright.system import Failed, read_text, run
from ansible.module_utils._slurmwright.typed_dicts.accounting import DatabaseLogin

_HISTORY = re.compile(r"usage_|(^|_)(job|job_env|job_script|step|event|suspend|resv|txn|last_ran)_table")
_DUMP = "accounts.sql"
LOGIN: DatabaseLogin = {
    "host": "127.0.0.1",
    "port": "3306",
    "user": "root",
    "password": "",
    "loc": "rehearsal",
    "tls": "--skip-ssl",
}
# Nothing in it needs to outlast a crash.
_QUICK = (
    *("--innodb-buffer-pool-size=32M", "--innodb-log-file-size=8M", "--innodb-file-per-table=0"),
    *("--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-use-native-aio=0"),
    *("--debug-no-sync", "--aria-sync-log-dir=never"),
)


@contextmanager
def _or_else(what: str) -> Iterator[None]:
    try:
        yield
    except Failed as failure:
        raise CannotRun(f"{what}: {failure.complaint}") from None


def copy_accounts(folder: Path) -> None:
    """Outside the sandbox, since it reads the real database."""
    login = database.sites_login() or database.saved_login()
    if login is None:
        raise CannotRun("the accounting database is not set up yet")
    with _or_else("the accounting database cannot be read"):
        tables = database.as_slurm(login, f"SHOW TABLES FROM `{login['loc']}`").split()
        database.dump(login, folder / _DUMP, [name for name in tables if not _HISTORY.search(name)])


def start(copied_to: Path, folder: Path, port: str) -> None:
    """Inside the sandbox, where nobody else can connect, so it asks for no password."""
    start_mariadb(copied_to / _DUMP, folder)
    start_slurmdbd(folder / "slurmdbd", port)


def start_mariadb(dump: Path, folder: Path, *tuning: str) -> None:
    data = folder / "mariadb"
    make_folder(data, slurm_user())
    options = [
        "--no-defaults",
        f"--user={slurm_user()}",
        f"--datadir={data}",
        f"--tmpdir={data}",
        *_QUICK,
        *tuning,
    ]
    what = "its private MariaDB cannot be set up"
    with _or_else(what):
        run("mariadb-install-db", *options, "--skip-test-db", "--force", timeout=300)
    options += ["--skip-grant-tables", f"--socket={data}/socket", f"--pid-file={data}/pid"]
    server = shutil.which("mariadbd", path="/usr/sbin:/usr/libexec") or "mariadbd"
    log = folder / "MariaDB.log"
    wait_for_port(start_daemon([server, *options, "--bind-address=127.0.0.1"], log), 3306, log)
    with _or_else(what):
        database.replace(LOGIN, dump)


def start_slurmdbd(folder: Path, port: str, seconds: float = START_SECONDS) -> None:
    make_folder(folder, slurm_user())
    # These change which associations it makes.
    kept = re.findall(
        r"(?m)^(?:Parameters|DefaultQOS|TrackWCKey)=.*", read_text(CONFIG / "slurmdbd.conf") or ""
    )
    lines = [
        *("AuthType=auth/munge", "DbdHost=localhost", f"DbdPort={port}", f"SlurmUser={slurm_user()}", *kept),
        *(f"PidFile={folder}/pid", "StorageType=accounting_storage/mysql", "StorageHost=127.0.0.1"),
        *("StorageUser=root", f"StorageLoc={LOGIN['loc']}"),
    ]
    path = folder / "slurmdbd.conf"
    path.touch(0o600)
    path.write_text("".join(f"{line}\n" for line in lines))
    shutil.chown(path, slurm_user(), slurm_user())
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    log = folder.parent / "slurmdbd.log"
    wait_for_port(start_daemon([location.find().program("slurmdbd"), "-D"], log), int(port), log, seconds)

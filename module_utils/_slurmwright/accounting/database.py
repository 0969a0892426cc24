"""Talks to the accounting database's server. A password travels in the environment, never as an argument."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from ansible.module_utils._slurmwright.change.journal import CONFIG
from ansible.module_utils._slurmwright.system import (
    MARKER,
    STATE,
    Failed,
    Refused,
    read_json,
    read_text,
    run,
    unit_state,
)
from ansible.module_utils._slurmwright.typed_dicts.accounting import DatabaseLogin

LOGIN = STATE / "database.json"
A_DAY = 86400


def saved_login() -> DatabaseLogin | None:
    return cast("DatabaseLogin | None", read_json(LOGIN))


def sites_login() -> DatabaseLogin | None:
    """From a slurmdbd.conf that was written by hand."""
    text = read_text(CONFIG / "slurmdbd.conf") or ""
    if text.startswith(MARKER):
        return None
    pairs = re.findall(r'(?im)^\s*Storage(\w+)\s*=\s*(?:"([^"\n]*)"|((?:\\.|[^\s#\\])+))', text)
    found = {key.lower(): re.sub(r"\\(.)", r"\1", quoted or plain) for key, quoted, plain in pairs}
    if not found.get("pass"):
        return None
    return {
        "host": found.get("host", "localhost"),
        "port": found.get("port", "3306"),
        "user": found.get("user", "slurm"),
        "loc": found.get("loc", "slurm_acct_db"),
        "password": found["pass"],
        "tls": "--skip-ssl-verify-server-cert",
    }


def _client(program: str, login: DatabaseLogin, *options: str, sql: str = "", timeout: int = 60) -> str:
    where = [f"--host={login['host']}", f"--user={login['user']}"]
    # With a port, the client would take TCP, where slurmdbd takes the socket.
    if login["host"] != "localhost":
        where += [f"--port={login['port']}", *login.get("tls", "--ssl-verify-server-cert").split()]
    env = {"MYSQL_PWD": login["password"]}
    return run(program, "--no-defaults", *where, *options, stdin=sql, env=env, timeout=timeout)


def as_slurm(login: DatabaseLogin, sql: str, timeout: int = 60) -> str:
    options = ["--batch", "--skip-column-names", "--connect-timeout=15", "--abort-source-on-error"]
    return _client("mariadb", login, *options, sql=sql, timeout=timeout)


def as_root(sql: str) -> str:
    """On this host's server. Root's own option file counts, since a site may have given root a password."""
    return run("mariadb", "--batch", "--skip-column-names", stdin=sql)


def is_set_up() -> bool:
    """By us, or by hand on a cluster that is about to be taken over."""
    unit = unit_state("slurmdbd")
    is_sites = sites_login() and unit.get("ActiveState") == "active"
    return bool(is_sites or (LOGIN.exists() and unit.get("UnitFileState") == "enabled"))


def has_table(login: DatabaseLogin, name: str) -> bool:
    where = f"table_schema = '{login['loc']}' AND table_name = '{name}'"
    return bool(as_slurm(login, f"SELECT 1 FROM information_schema.tables WHERE {where}"))


def has_records(login: DatabaseLogin) -> bool:
    """Raises Refused if the server does not say, so that a database is never taken for empty unread."""
    try:
        return has_table(login, "cluster_table") and bool(
            as_slurm(login, f"SELECT 1 FROM `{login['loc']}`.cluster_table LIMIT 1")
        )
    except Failed as failure:
        cause = "The accounting database cannot be read, so it is left as it is"
        raise Refused(f"{cause}: {failure.complaint}") from None


def grant(login: DatabaseLogin) -> None:
    """The model allows no quote in the names, and the password goes in as MariaDB's hash of it."""
    hashed = hashlib.sha1(hashlib.sha1(login["password"].encode()).digest()).hexdigest().upper()
    user, pattern = f"'{login['user']}'@'localhost'", login["loc"].replace("_", r"\_")
    as_root(
        f"CREATE DATABASE IF NOT EXISTS `{login['loc']}`; CREATE USER IF NOT EXISTS {user};"
        f"ALTER USER {user} IDENTIFIED BY PASSWORD '*{hashed}'; GRANT ALL ON `{pattern}`.* TO {user};"
    )


def dump(login: DatabaseLogin, path: Path, tables: Sequence[str] = ()) -> None:
    options = [
        "--single-transaction",
        "--no-tablespaces",
        "--hex-blob",
        f"--result-file={path}",
        login["loc"],
        *tables,
    ]
    _client("mariadb-dump", login, *options, timeout=A_DAY)


def replace(login: DatabaseLogin, path: Path) -> None:
    name = f"`{login['loc']}`"
    as_slurm(
        login, f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name};\nUSE {name}\nSOURCE {path}\n", A_DAY
    )

"""Talks to the accounting database's server. A password travels in the environment, never as an argument."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ansible.module_utils._slurmwright.system import STATE, Result, run

# The server's host, port, user, loc (the database's name) and password.
LOGIN = STATE / "database.json"
_A_DAY = 86400


def _client(program: str, login: dict[str, str], *options: str, sql: str = "", timeout: int = 60) -> Result:
    where = [f"--host={login['host']}", f"--user={login['user']}"]
    # With a port, the client would take TCP, where slurmdbd takes the socket.
    where += [f"--port={login['port']}", "--skip-ssl-verify-server-cert"] * (login["host"] != "localhost")
    env = {"MYSQL_PWD": login["password"]}
    return run(program, "--no-defaults", *where, *options, stdin=sql, env=env, timeout=timeout)


def as_slurm(login: dict[str, str], sql: str, timeout: int = 60) -> Result:
    options = ["--batch", "--skip-column-names", "--connect-timeout=15", "--abort-source-on-error"]
    return _client("mariadb", login, *options, sql=sql, timeout=timeout)


def as_root(sql: str) -> Result:
    """On this host's server. Root's own option file counts, since a site may have given root a password."""
    return run("mariadb", "--batch", "--skip-column-names", stdin=sql)


def grant(login: dict[str, str]) -> Result:
    """The model allows no quote in the names, and the password goes in as MariaDB's hash of it."""
    hashed = hashlib.sha1(hashlib.sha1(login["password"].encode()).digest()).hexdigest().upper()
    user, pattern = f"'{login['user']}'@'localhost'", login["loc"].replace("_", r"\_")
    return as_root(
        f"CREATE DATABASE IF NOT EXISTS `{login['loc']}`; CREATE USER IF NOT EXISTS {user};"
        f"ALTER USER {user} IDENTIFIED BY PASSWORD '*{hashed}'; GRANT ALL ON `{pattern}`.* TO {user};"
    )


def dump(login: dict[str, str], path: Path) -> Result:
    options = [
        "--single-transaction",
        "--no-tablespaces",
        "--hex-blob",
        f"--result-file={path}",
        login["loc"],
    ]
    return _client("mariadb-dump", login, *options, timeout=_A_DAY)


def replace(login: dict[str, str], path: Path) -> Result:
    name = f"`{login['loc']}`"
    return as_slurm(
        login, f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name};\nUSE {name}\nSOURCE {path}\n", _A_DAY
    )

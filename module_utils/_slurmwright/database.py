"""Talks to the accounting database's server. A password travels in the environment, never as an argument."""

from __future__ import annotations

import hashlib

from ansible.module_utils._slurmwright.system import STATE, Result, run

# The server's host, port, user, loc (the database's name) and password.
LOGIN = STATE / "database.json"


def as_slurm(login: dict[str, str], sql: str) -> Result:
    where = [f"--host={login['host']}", f"--user={login['user']}", "--connect-timeout=15"]
    # With a port, the client would take TCP, where slurmdbd takes the socket.
    where += [f"--port={login['port']}", "--skip-ssl-verify-server-cert"] * (login["host"] != "localhost")
    return _ask(where, sql, {"MYSQL_PWD": login["password"]})


def as_root(sql: str) -> Result:
    """On this host's server. Root's own option file counts, since a site may have given root a password."""
    return run("mariadb", "--batch", "--skip-column-names", stdin=sql)


def _ask(options: list[str], sql: str, env: dict[str, str]) -> Result:
    return run("mariadb", "--no-defaults", "--batch", "--skip-column-names", *options, stdin=sql, env=env)


def grant(login: dict[str, str]) -> Result:
    """The model allows no quote in the names, and the password goes in as MariaDB's hash of it."""
    hashed = hashlib.sha1(hashlib.sha1(login["password"].encode()).digest()).hexdigest().upper()
    user, pattern = f"'{login['user']}'@'localhost'", login["loc"].replace("_", r"\_")
    return as_root(
        f"CREATE DATABASE IF NOT EXISTS `{login['loc']}`; CREATE USER IF NOT EXISTS {user};"
        f"ALTER USER {user} IDENTIFIED BY PASSWORD '*{hashed}'; GRANT ALL ON `{pattern}`.* TO {user};"
    )

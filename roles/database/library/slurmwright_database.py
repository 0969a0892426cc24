#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_database
short_description: Give slurmdbd a database, and write slurmdbd.conf
description: A local database and its user are created. One on another server must let the user in.
options:
  server:
    description: Where the database is, and who logs in.
    type: dict
    required: true
  config:
    description: The text of slurmdbd.conf, without StoragePass.
    type: str
    required: true
  password:
    description: With none given, one is made here and never leaves the controller.
    type: str
"""

import pwd
import re
import secrets
import stat
from functools import partial
from typing import Callable, TypedDict

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.accounting import database
from ansible.module_utils._slurmwright.change.journal import CONFIG
from ansible.module_utils._slurmwright.files import write_atomically, write_record
from ansible.module_utils._slurmwright.system import Failed, NotInstalled, read_json, read_text
from ansible.module_utils._slurmwright.typed_dicts.accounting import (
    DatabaseLogin,
    DatabaseServer,
)
from ansible.module_utils.basic import AnsibleModule

_CONFIG = CONFIG / "slurmdbd.conf"


class Options(TypedDict):
    server: DatabaseServer
    config: str
    password: str | None


def _with_password(config: str, password: str) -> str:
    escaped = password.replace("\\", "\\\\").replace("#", "\\#")
    return f'{config}StoragePass="{escaped}"\n'


def _hidden(config: str) -> str:
    return re.sub(r"(?im)(StoragePass\s*=).*", r"\1(hidden)", config)


def _place(config: str) -> tuple[str, str]:
    found = {key.lower(): value for key, value in re.findall(r"(?m)^\s*(\w+)\s*=\s*([^\s#]+)", config)}
    return found.get("storagehost", "localhost"), found.get("storageloc", "slurm_acct_db")


def _complaint(client: Callable[[str], str], sql: str) -> Failed | None:
    try:
        client(sql)
    except Failed as failure:
        return failure
    return None


def _refuse_empty_successor(module: AnsibleModule[Options], login: DatabaseLogin, old: str) -> None:
    before, after = _place(old), (login["host"], login["loc"])
    ask = f"SELECT 1 FROM `{login['loc']}`.cluster_table LIMIT 1"
    if before != after and _complaint(
        database.as_root if login["host"] == "localhost" else partial(database.as_slurm, login), ask
    ):
        module.fail_json(
            msg=f"The accounting records are in {before[1]} on {before[0]}, and {after[1]} on {after[0]} "
            f"shows none. Fix: Copy them there first. To start anew, move {_CONFIG} away."
        )


def _owner(config: str) -> str:
    return "root" if "\nSlurmUser=root\n" in config else "slurm"


def _is_private(owner: str) -> bool:
    status = _CONFIG.stat()
    return (stat.S_IMODE(status.st_mode), status.st_uid) == (0o600, pwd.getpwnam(owner).pw_uid)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "server": {"type": "dict", "required": True},
            "config": {"type": "str", "required": True},
            "password": {"type": "str", "no_log": True},
        },
        supports_check_mode=True,
    )
    kept = read_json(database.LOGIN) or {}
    sites = database.sites_login()
    known = module.params["password"] or (sites and sites["password"]) or kept.get("password")
    password = known or secrets.token_urlsafe(32)
    login: DatabaseLogin = {**module.params["server"], "password": password}
    old, new = read_text(_CONFIG) or "", _with_password(module.params["config"], password)
    shut_out = _complaint(partial(database.as_slurm, login), f"USE `{login['loc']}`")
    is_local = login["host"] == "localhost"
    if shut_out and not is_local and not (module.check_mode and isinstance(shut_out, NotInstalled)):
        fix = "Create it there, and grant that user all on it from this host."
        if re.search("SSL|TLS", shut_out.complaint):
            fix = (
                "Give the server a certificate for that name, and name its CA in slurm_ca_bundle. "
                "On a network that you trust, set slurm_database_tls: false."
            )
        module.fail_json(
            msg=f"The database {login['loc']} on {login['host']} does not let {login['user']} in: "
            f"{shut_out.complaint}. Fix: {fix}"
        )
    if old:
        _refuse_empty_successor(module, login, old)
    needs_grant = is_local and shut_out
    needs_record = kept != {"format": 1, **login} or database.LOGIN.stat().st_mode & 0o077
    needs_config = old != new or not _is_private(_owner(new))
    if not module.check_mode:
        if needs_record:
            write_record(database.LOGIN, login, 0o600)
        if needs_grant:
            database.grant(login)
        if old != new:
            hand_edits.keep_unless_ours(_CONFIG)
        if needs_config:
            write_atomically(_CONFIG, new.encode(), 0o600, _owner(new))
    headers = dict.fromkeys(["before_header", "after_header"], str(_CONFIG))
    module.exit_json(
        changed=bool(needs_grant or needs_record or needs_config),
        is_rewritten=old != new,
        diff={**headers, "before": _hidden(old), "after": _hidden(new)},
    )


if __name__ == "__main__":
    main()

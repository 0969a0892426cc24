"""Which users slurm_users has declared on this host, and which were locked out when they left it."""

from __future__ import annotations

from collections.abc import Collection

from ansible.module_utils._slurmwright.files import update_record
from ansible.module_utils._slurmwright.system import STATE, read_json
from ansible.module_utils._slurmwright.typed_dicts.probe import LockOuts
from ansible.module_utils._slurmwright.users.passwd import local_names, local_rows

# In /etc/shadow, the second day of 1970. sshd, su and cron turn an expired account away.
EXPIRED = "1"

_RECORD = STATE / "users.json"
_DAEMONS = ("slurm", "munge")


def declared_before() -> list[str]:
    """A host that lacks the record has them in its receipt."""
    if (record := read_json(_RECORD)) is not None:
        return list(record["declared"])
    receipt = read_json(STATE / "receipts/identity.json") or {}
    return [name for name in receipt.get("measured", {}).get("users", {}) if name not in _DAEMONS]


def locked() -> list[str]:
    """One whom the admin has let in again by hand is the admin's."""
    rows = local_rows("/etc/shadow")
    expired = {row[0] for row in rows if row[7:8] == [EXPIRED]}
    return [name for name in (read_json(_RECORD) or {}).get("locked", []) if name in expired]


def note(declared: list[str], locked_out: list[str]) -> None:
    record = {"declared": sorted(set(declared)), "locked": sorted(set(locked_out))}
    update_record(_RECORD, record)


def probe(declared_now: Collection[str], absent: Collection[str] = ()) -> LockOuts:
    local, already = set(local_names("/etc/passwd")), locked()
    dropped = [name for name in declared_before() if name not in declared_now]
    dropped += [name for name in absent if name in local and name not in (*already, *dropped)]
    return {
        "dropped": dropped,
        "to_lock": [name for name in dropped if name in local],
        "locked": [name for name in already if name not in declared_now],
    }

"""Measures what a role manages, to keep it in a receipt or to compare it with one."""

from __future__ import annotations

import functools
import grp
import hashlib
import json
import os
import pwd
from pathlib import Path
from typing import Any, Callable

from ansible.module_utils._slurmwright import system
from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.users import ssh_keys

FOLDER = system.STATE / "receipts"
FORMAT = 1

# The probe shares this listing.
installed_packages = functools.lru_cache(maxsize=None)(system.installed_packages)


def _package(name: str) -> Any:
    return list(installed_packages().get(name, ()))


def _path(name: str) -> Any:
    path = Path(name)
    if not path.exists():
        return None
    status = path.stat()
    checksum = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
    return [oct(status.st_mode), status.st_uid, status.st_gid, path.is_symlink(), checksum]


def _service(name: str) -> Any:
    state = system.unit_state(name)
    return [state.get("ActiveState"), state.get("UnitFileState")]


def _user(name: str) -> Any:
    user = pwd.getpwnam(name)
    return [
        *user[2:],
        sorted(os.getgrouplist(name, user.pw_gid)),
        Path(user.pw_dir).is_dir(),
        ssh_keys.declared_keys(user),
    ]


_MEASURES: dict[str, Callable[[str], Any]] = {
    "packages": _package,
    "paths": _path,
    "existence": lambda name: Path(name).exists(),
    "services": _service,
    "users": _user,
    "groups": lambda name: grp.getgrnam(name).gr_gid,
}


def measure(items: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        kind: {name: _measure_one(kind, name) for name in names} for kind, names in items.items() if names
    }


def _measure_one(kind: str, name: str) -> Any:
    try:
        return _MEASURES[kind](name)
    except (KeyError, OSError) as error:
        return f"cannot be measured: {error}"


def _would_hang(items: dict[str, Any], silent: list[str]) -> bool:
    homes = [seen[3] for seen in items.get("users", {}).values() if isinstance(seen, list)]
    paths = [*homes, *items.get("paths", ()), *items.get("existence", ())]
    return bool(silent) and any(mounts.is_under(path, silent) for path in paths)


def settled_roles(silent: list[str]) -> dict[str, str]:
    """The digest of each receipt whose items all still measure the same. `silent` holds dead mounts."""
    settled = {}
    for path in FOLDER.glob("*.json"):
        try:
            receipt = json.loads(path.read_text())
            items = receipt["measured"]
            if receipt["format"] == FORMAT and not _would_hang(items, silent) and measure(items) == items:
                settled[path.stem] = receipt["digest"]
        except (ValueError, LookupError, TypeError, AttributeError):
            # A damaged receipt only means that its role runs again.
            continue
    return settled

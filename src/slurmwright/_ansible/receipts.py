"""Lets a host skip a role whose code, inputs and results are as they were when it last ran.

A role states what it manages as one mapping. `receipt` boils that down to a digest and a list of things to
measure. The host keeps both with the measurements, and the next probe measures them again.
"""

import functools
import hashlib
from pathlib import Path
from typing import Any

from slurmwright._ansible.variables import plain
from slurmwright._base.digest import digest
from slurmwright._base.typed_dicts.receipts import Receipt


def receipt(manages: dict[str, Any], role_path: str, found: dict[str, Any] | None = None) -> Receipt:
    """`found` holds further items to measure, which are known only once the role has run."""
    data = plain(manages)
    role = Path(role_path)
    stated = {
        "packages": data.get("packages", []),
        "paths": [file["path"] for file in data.get("files", [])] + data.get("other_paths", []),
        "existence": [item["path"] for item in data.get("create_if_missing", [])],
        "services": data.get("services", []),
        "users": [user["name"] for user in data.get("users", [])],
        "groups": list(data.get("groups", [])),
    }
    return {
        "role": role.name,
        "digest": digest([_code_digests(role), data]),
        "measure": {kind: names + plain(found or {}).get(kind, []) for kind, names in stated.items()},
    }


def is_settled(manages: dict[str, Any], role_path: str, settled: dict[str, str]) -> bool:
    """`settled` holds the digests of the host's receipts in which the probe found no drift."""
    kept = settled.get(Path(role_path).name)
    # Read here, in Ansible's main process, so that no worker has to read it again for its receipt.
    _code_digests(Path(role_path))
    return kept is not None and kept == receipt(manages, role_path)["digest"]


def _code_digests(role: Path) -> list[str]:
    """The shared modules are part of what a role does."""
    return [
        _folder_digest(folder)
        for folder in (role, role.parents[1] / "library", role.parents[1] / "module_utils")
    ]


@functools.cache
def _folder_digest(folder: Path) -> str:
    checksum = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            checksum.update(bytes(path.relative_to(folder)) + b"\0" + path.read_bytes())
    return checksum.hexdigest()

"""Tells a file that someone has edited from one that is as the last run left it, by the host's receipts."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from pathlib import Path

from ansible.module_utils._slurmwright.files import keep_copy
from ansible.module_utils._slurmwright.system import MARKER, STATE, read_json

# We write these whole, whatever their first line says.
_OUR_FOLDERS = ("/etc/slurm/", "/usr/local/", "/opt/")


def _as_left(left_out: str = "") -> dict[str, set[str]]:
    checksums = defaultdict(set)
    for receipt in (path for path in (STATE / "receipts").glob("*.json") if path.stem != left_out):
        for path, seen in (read_json(receipt) or {}).get("measured", {}).get("paths", {}).items():
            if isinstance(seen, list) and seen[-1]:
                checksums[path].add(seen[-1])
    # A roll-back comes after the receipts.
    undone = read_json(STATE / "undo.json") or {}
    for path in undone.get("put_back", ()):
        if (text := undone["files"][path]) is not None and path in checksums:
            checksums[path].add(_checksum(text.encode()))
    return dict(checksums)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_marked(content: str) -> bool:
    return any(line.startswith(MARKER) for line in content.splitlines()[:2])


def edited_files(silent: list[str]) -> list[str]:
    """Those that a run would overwrite. `silent` holds the dead mounts."""
    found = []
    # The software tree is shared, so another host's run may have written there.
    for name, checksums in _as_left(left_out="software").items():
        path = Path(name)
        if not any(map(path.is_relative_to, [str(STATE), *silent])) and path.is_file():
            content = path.read_bytes()
            is_ours = name.startswith(_OUR_FOLDERS) or is_marked(content.decode(errors="replace"))
            found += [name] * (is_ours and _checksum(content) not in checksums)
    return sorted(found)


def keep_unless_ours(*paths: Path) -> None:
    """Before these are overwritten or removed."""
    as_left = _as_left()
    for path in paths:
        if path.is_file() and not path.is_relative_to(STATE):
            content = path.read_bytes()
            if content and _checksum(content) not in as_left.get(str(path), ()):
                keep_copy(path)

"""Remembers what a host's files held before a change, so that they can be put back."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright.files import mode_for, write_atomically, write_record
from ansible.module_utils._slurmwright.system import STATE, read_json, read_text

_PATH = STATE / "undo.json"


def _kept(change_id: str) -> tuple[dict[str, str | None], dict[str, Any]]:
    """The files' contents, and the mode, uid and gid of those for which they are known."""
    kept = read_json(_PATH)
    # What an earlier change left here is of no use, since that change was kept.
    if not kept or kept.get("change") != change_id:
        return {}, {}
    return kept["files"], kept.get("access", {})


def remember(change_id: str, contents: dict[str, str | None]) -> None:
    """The first content of each file counts. None stands for a file that did not exist."""
    kept, access = _kept(change_id)
    if new := contents.keys() - kept.keys():
        for path in filter(os.path.exists, new):
            status = Path(path).stat()
            access[path] = stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid
        write_record(_PATH, {"change": change_id, "files": contents | kept, "access": access}, 0o600)


def restore(change_id: str) -> list[str]:
    """Returns the paths that it put back."""
    kept, access = _kept(change_id)
    differing = {path: old for path, old in kept.items() if read_text(path) != old}
    for path, old in differing.items():
        if old is None:
            Path(path).unlink()
        else:
            mode, uid, gid = access.get(path, (mode_for(old), 0, 0))
            write_atomically(Path(path), old.encode(), mode)
            os.chown(path, uid, gid)
    if differing:
        # So that they do not pass for hand edits.
        record = read_json(_PATH) or {}
        write_record(_PATH, record | {"put_back": sorted({*record.get("put_back", ()), *differing})}, 0o600)
    return list(differing)

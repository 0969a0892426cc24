"""Writes files so that no reader, and no crash, sees half of one."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ansible.module_utils._slurmwright.system import STATE, read_json


def make_parents(path: Path) -> None:
    """Whatever root's umask is, everyone can reach the path."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)


def empty_folder(path: Path) -> None:
    """Makes it anew. Everyone can look into it."""
    if path.exists():
        shutil.rmtree(path)
    make_parents(path)
    path.mkdir()
    path.chmod(0o755)


def mode_for(content: str) -> int:
    return 0o755 if content.startswith("#!") else 0o644


def write_atomically(path: Path, content: bytes, mode: int, owner: str | None = None) -> None:
    with _draft(path, content, mode, owner) as draft:
        draft.replace(path)


def write_together(files: dict[Path, str]) -> None:
    """All are on the disk before the first is put in place, so a full disk leaves the old set whole."""
    with ExitStack() as stack:
        drafts = {
            path: stack.enter_context(_draft(path, content.encode(), mode_for(content), "root"))
            for path, content in files.items()
        }
        for path, draft in drafts.items():
            draft.replace(path)


@contextmanager
def _draft(path: Path, content: bytes, mode: int, owner: str | None) -> Iterator[Path]:
    make_parents(path)
    handle, draft = tempfile.mkstemp(prefix=".slurmwright-", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            os.fchmod(handle, mode)
            file.flush()
            os.fsync(handle)
        if owner:
            shutil.chown(draft, owner, owner)
        yield Path(draft)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_record(path: Path, data: Mapping[str, object], mode: int = 0o644) -> None:
    """One that `system.read_json` reads back."""
    write_atomically(path, json.dumps({"format": 1, **data}, indent=1, sort_keys=True).encode() + b"\n", mode)


def update_record(path: Path, data: Mapping[str, object], mode: int = 0o644) -> None:
    """Leaves one that is right as it is."""
    if read_json(path) != {"format": 1, **data}:
        write_record(path, data, mode)


def place_for_copy(name: str) -> Path:
    """For something that we replace."""
    now = time.time_ns()
    return (
        STATE
        / "replaced"
        / f"{name}.{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(now // 10**9))}-{now % 10**9}"
    )


def keep_copy(path: Path) -> None:
    write_atomically(place_for_copy(path.name), path.read_bytes(), 0o600)


def without_passwords(text: str) -> str:
    """A hand-written slurm.conf may hold some, in comments too."""
    hidden = re.sub(r'(?i)(Pass(?:word)?[ \t]*=[ \t]*)(?:"[^"\n]*"|\S+)', r"\1(hidden)", text)
    return re.sub(r"(://[^/\s:@]*:)[^/\s]*@", r"\1(hidden)@", hidden)


def diff_entry(path: Path | str, before: str | None, after: str) -> dict[str, str]:
    """For Ansible's --diff."""
    old, new = (without_passwords(text.encode(errors="replace").decode()) for text in (before or "", after))
    return {"before_header": str(path), "after_header": str(path), "before": old, "after": new}

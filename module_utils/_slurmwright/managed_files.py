"""Brings the files that a role manages up to date, and keeps a copy of what someone else had written."""

from __future__ import annotations

import grp
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.change import undo
from ansible.module_utils._slurmwright.change.journal import real_path
from ansible.module_utils._slurmwright.files import (
    diff_entry,
    keep_copy,
    make_parents,
    mode_for,
    write_atomically,
    write_together,
)
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile, PathToCreate


class Outcome(NamedTuple):
    written: list[str]
    diff: list[dict[str, str]]


def content_of(file: ManagedFile) -> str:
    following = read_text(file["followed_by"]) if "followed_by" in file else None
    return (file["content"] or "") + (following or "")


def copy_with(folder: str, files: Sequence[ManagedFile], root: Path) -> None:
    """Copies the folder below `root`, as it would be with these files written."""
    shutil.copytree(folder, f"{root}{folder}", ignore_dangling_symlinks=True)
    moved = {file["path"]: f"{root}{file['path']}" for file in files}
    for file in files:
        path, content = Path(moved[file["path"]]), content_of(file)
        path.unlink(missing_ok=True)
        if file["content"]:
            # A source names its key by path.
            for real, own in moved.items():
                content = content.replace(real, own)
            write_atomically(path, content.encode(), 0o644)


def _access(content: str, is_private: bool) -> tuple[int, int]:
    """The mode and the gid."""
    if not is_private:
        return mode_for(content), 0
    # In check mode, a bare host lacks the group.
    return mode_for(content) & 0o750, next(
        (group.gr_gid for group in grp.getgrall() if group.gr_name == "slurm"), 0
    )


def _has_right_attributes(path: Path, access: tuple[int, int]) -> bool:
    status = path.stat()
    return (stat.S_IMODE(status.st_mode), status.st_gid, status.st_uid) == (*access, 0)


def _diff(path: Path, old: str | None, new: str, is_private: bool) -> dict[str, str]:
    was_private = path.exists() and not path.stat().st_mode & stat.S_IROTH
    if is_private or was_private:
        return {"prepared": f"write {path}, whose content is not shown"}
    return diff_entry(path, old, new)


def _gives_way(file: ManagedFile) -> bool:
    path = Path(file["path"])
    if not file.get("gives_way"):
        return False
    return path.is_symlink() or (path.exists() and not hand_edits.is_marked(read_text(path) or ""))


def _is_missing(item: PathToCreate) -> bool:
    path = Path(item["path"])
    if item.get("is_claimed") and path.is_dir() and path.stat().st_uid == 0:
        return not any(path.iterdir())
    return not path.exists()


def _create(item: PathToCreate) -> None:
    path = Path(item["path"])
    make_parents(path)
    if item["type"] == "folder":
        path.mkdir(exist_ok=True)
    else:
        path.touch()
    shutil.chown(path, item["owner"], item["owner"])
    path.chmod(0o755 if item["type"] == "folder" else 0o600)


def update(
    wanted: Sequence[ManagedFile],
    check_mode: bool,
    *,
    create_if_missing: Sequence[PathToCreate] = (),
    put_away: Sequence[str] = (),
    remove: Sequence[str] = (),
    private_files: dict[str, str] | None = None,
    change: str | None = None,
) -> Outcome:
    """The module slurmwright_files documents the arguments."""
    wanted = [file for file in wanted if not _gives_way(file)]
    files = {real_path(file["path"]): content_of(file) for file in wanted if file["content"]}
    private = {real_path(path): content for path, content in (private_files or {}).items()}
    files |= private
    access = {path: _access(content, path in private) for path, content in files.items()}
    unwanted = [Path(file["path"]) for file in wanted if not file["content"]]
    withdrawn = [path for path in unwanted if hand_edits.is_marked(read_text(path) or "")]
    withdrawn += [path for path in map(Path, remove) if path.exists()]
    outdated = {path: old for path, content in files.items() if (old := read_text(path)) != content}
    misowned = [
        path for path in files if path not in outdated and not _has_right_attributes(path, access[path])
    ]
    code = {real_path(file["path"]) for file in wanted if file.get("is_code")} & outdated.keys()
    diff = [
        _diff(path, old, files[path], path in private) for path, old in outdated.items() if path not in code
    ]
    diff += [{"prepared": f"write Slurmwright's own code in {os.path.commonpath(code)}"}] if code else []
    missing = [item for item in create_if_missing if _is_missing(item)]
    in_the_way = [path for path in map(Path, put_away) if path.exists()]
    if not check_mode:
        hand_edits.keep_unless_ours(*outdated, *withdrawn)
        if change:
            # As they were first read, since another host may just have written one that is shared.
            touched = outdated | {path: read_text(path) for path in (*withdrawn, *in_the_way)}
            undo.remember(change, {str(path): old for path, old in touched.items()})
        for item in missing:
            _create(item)
        for path in in_the_way:
            keep_copy(path)
            path.unlink()
        for path in withdrawn:
            path.unlink()
        write_together({path: files[path] for path in outdated if path not in private})
        for path in outdated.keys() & private.keys():
            write_atomically(path, files[path].encode(), 0o600)
        for path in (*misowned, *(outdated.keys() & private.keys())):
            os.chown(path, 0, access[path][1])
            path.chmod(access[path][0])
    diff += [{"prepared": f"reset the owner and mode of {path}"} for path in misowned]
    diff += [{"prepared": f"create {item['path']}"} for item in missing]
    diff += [{"prepared": f"put away {path}"} for path in in_the_way]
    diff += [{"prepared": f"remove {path}"} for path in withdrawn]
    return Outcome([str(path) for path in outdated], diff)

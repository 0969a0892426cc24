"""Makes each person's home and scratch folder, and each group's project folder."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Callable

from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.system import Refused, Task
from ansible.module_utils._slurmwright.typed_dicts.storage import KeptFileSystem
from ansible.module_utils._slurmwright.typed_dicts.users import UnixAccounts
from ansible.module_utils._slurmwright.users import homes, people, standing, update
from ansible.module_utils._slurmwright.users.standing import Standing

# A folder, and how to make it right. That returns what it changes.
_Work = tuple[Path, Callable[[], list[str]]]


def _is_unfinished(folder: Path) -> bool:
    """It is closed to all until it has its owner. One with files in it was closed by an admin."""
    return folder.lstat().st_mode & ~stat.S_ISGID == stat.S_IFDIR and not any(folder.iterdir())


def _give(module: Task, folder: Path, uid: int, gid: int, mode: int) -> list[str]:
    if os.path.lexists(folder) and not _is_unfinished(folder):
        found = folder.lstat()
        if found.st_uid != uid if uid else found.st_gid != gid:
            module.warn(f"{folder} belongs to someone else, and was left as it is.")
        return []
    if not module.check_mode:
        folder.mkdir(mode=0, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            os.fchown(handle, uid, gid)
            os.fchmod(handle, mode)
        finally:
            os.close(handle)
    return [f"make {folder}"]


def _work(
    module: Task, system: KeptFileSystem, accounts: UnixAccounts, now: Standing, keys: dict[str, list[str]]
) -> Iterator[_Work]:
    top, out = Path(system["path"]), now.out.union(accounts["dropped"])
    groups = people.known_groups(system["groups"], accounts["groups"])
    if unknown := sorted(set(system["groups"]) - groups.keys()):
        module.warn(f"slurm_storage.{system['name']}.groups: this host knows no {', '.join(unknown)}.")
    if system["kind"] == "project":
        for name, gid in groups.items():
            yield top / name, partial(_give, module, top / name, 0, gid, 0o2770)
    if system["kind"] not in ("home", "scratch"):
        return
    for name, user in people.everyone(accounts, system["groups"], now).items():
        if name not in keys and user.pw_shell.endswith(("/nologin", "/false")):
            continue
        if name in out:
            if (
                system["kind"] == "home"
                and mounts.is_under(user.pw_dir, [str(top)])
                and os.path.lexists(user.pw_dir)
            ):
                yield Path(user.pw_dir), partial(homes.furnish_home, module, user, keys.get(name))
        elif system["kind"] == "scratch" and "/" not in name:
            yield top / name, partial(_give, module, top / name, user.pw_uid, user.pw_gid, 0o700)
        elif system["kind"] == "home" and mounts.is_under(user.pw_dir, [str(top)]):
            yield Path(user.pw_dir), partial(homes.furnish_home, module, user, keys.get(name))


def _is_root_squashed(top: str) -> bool:
    disk = mounts.holder(os.path.realpath(top), mounts.mounted())
    return disk is not None and disk.is_remote and not os.access(top, os.W_OK)


def make_folders(
    module: Task, systems: list[KeptFileSystem], accounts: UnixAccounts, enrolment: str
) -> list[str]:
    """Returns what it changes."""
    now, accounts = standing.now(enrolment), people.with_rosters(accounts, enrolment)
    keys = update.declared_keys(json.loads(enrolment), now) if enrolment else {}
    keys |= {user["name"]: user["ssh_keys"] for user in accounts["users"]}
    keys |= {name: [] for name in accounts["dropped"]}
    done: list[str] = []
    for system in systems:
        is_squashed, barred = _is_root_squashed(system["path"]), []
        for folder, make in _work(module, system, accounts, now, keys):
            was_there = os.path.lexists(folder)
            try:
                if is_squashed and not was_there:
                    raise PermissionError
                done += make()
            except PermissionError:
                barred.append(folder.name)
                if not was_there and os.path.lexists(folder):
                    folder.rmdir()
            except OSError as error:
                raise Refused(f"Could not make {folder}: {error.strerror}") from None
        if barred:
            module.warn(
                f"The server of {system['path']} does not let this host's root make {len(barred)} folders: "
                f"{', '.join(barred[:20])}. Make them on the server, or give this host no_root_squash."
            )
    return done

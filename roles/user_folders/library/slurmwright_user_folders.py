#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_user_folders
short_description: Make homes, scratch folders and project folders
description: Each person gets a home and a scratch folder, and each group a project folder. A folder that
  exists is left as it is.
options:
  file_systems:
    description: Those that this host looks after.
    type: list
    elements: dict
    required: true
  accounts:
    description: The declared users and groups.
    type: dict
    required: true
"""

import os
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Callable, TypedDict

from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.typed_dicts.storage import KeptFileSystem
from ansible.module_utils._slurmwright.typed_dicts.users import UnixAccounts
from ansible.module_utils._slurmwright.users import homes, people
from ansible.module_utils.basic import AnsibleModule

# A folder, and how to make it right. That returns what it changes.
_Work = tuple[Path, Callable[[], list[str]]]


class Options(TypedDict):
    file_systems: list[KeptFileSystem]
    accounts: UnixAccounts


def _is_unfinished(folder: Path) -> bool:
    """It is closed to all until it has its owner. One with files in it was closed by an admin."""
    return folder.lstat().st_mode & ~stat.S_ISGID == stat.S_IFDIR and not any(folder.iterdir())


def _give(module: AnsibleModule[Options], folder: Path, uid: int, gid: int, mode: int) -> list[str]:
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


def _work(module: AnsibleModule[Options], system: KeptFileSystem) -> Iterator[_Work]:
    accounts, top = module.params["accounts"], Path(system["path"])
    groups = people.known_groups(system["groups"], accounts["groups"])
    if unknown := sorted(set(system["groups"]) - groups.keys()):
        module.warn(f"slurm_storage.{system['name']}.groups: this host knows no {', '.join(unknown)}.")
    if system["kind"] == "project":
        for name, gid in groups.items():
            yield top / name, partial(_give, module, top / name, 0, gid, 0o2770)
    if system["kind"] not in ("home", "scratch"):
        return
    keys = {user["name"]: user["ssh_keys"] for user in accounts["users"]}
    for name, user in people.everyone(accounts, system["groups"]).items():
        if name not in keys and user.pw_shell.endswith(("/nologin", "/false")):
            continue
        if name in accounts["dropped"]:
            if (
                system["kind"] == "home"
                and mounts.is_under(user.pw_dir, [str(top)])
                and os.path.lexists(user.pw_dir)
            ):
                yield Path(user.pw_dir), partial(homes.furnish_home, module, user, [])
        elif system["kind"] == "scratch" and "/" not in name:
            yield top / name, partial(_give, module, top / name, user.pw_uid, user.pw_gid, 0o700)
        elif system["kind"] == "home" and mounts.is_under(user.pw_dir, [str(top)]):
            yield Path(user.pw_dir), partial(homes.furnish_home, module, user, keys.get(name))


def _is_root_squashed(top: str) -> bool:
    disk = mounts.holder(os.path.realpath(top), mounts.mounted())
    return disk is not None and disk.is_remote and not os.access(top, os.W_OK)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "file_systems": {"type": "list", "elements": "dict", "required": True},
            "accounts": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    done: list[str] = []
    for system in module.params["file_systems"]:
        is_squashed, barred = _is_root_squashed(system["path"]), []
        for folder, make in _work(module, system):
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
                module.fail_json(msg=f"Could not make {folder}: {error.strerror}", changed=bool(done))
        if barred:
            module.warn(
                f"The server of {system['path']} does not let this host's root make {len(barred)} folders: "
                f"{', '.join(barred[:20])}. Make them on the server, or give this host no_root_squash."
            )
    module.exit_json(changed=bool(done), diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()

"""The people whom a host knows, and their homes."""

from __future__ import annotations

import grp
import os
import pwd
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright import ssh_keys
from ansible.module_utils._slurmwright.files import make_parents
from ansible.module_utils._slurmwright.system import run
from ansible.module_utils.basic import AnsibleModule

# The uids that systems give to people, and those that directories hand out above them.
_FIRST_UID, _SYSTEM_UIDS = 1000, range(60000, 65536)


def is_person(uid: int) -> bool:
    return uid >= _FIRST_UID and uid not in _SYSTEM_UIDS


def entry_of(user: dict[str, Any], gids: dict[str, int]) -> pwd.struct_passwd:
    """Of a declared user, who in check mode may not exist yet."""
    try:
        return pwd.getpwnam(user["name"])
    except KeyError:
        home = user["home"] or f"/home/{user['name']}"
        return pwd.struct_passwd((user["name"], "*", user["uid"], gids[user["group"]], "", home, ""))


def known_groups(names: list[str], declared: dict[str, int]) -> dict[str, int]:
    found = {name: declared[name] for name in names if name in declared}
    for name in set(names) - found.keys():
        with suppress(KeyError):
            found[name] = grp.getgrnam(name).gr_gid
    return found


def everyone(accounts: dict[str, Any], groups: list[str]) -> dict[str, pwd.struct_passwd]:
    """The declared users, the people whom the host can list, and these groups' members."""
    found = {user.pw_name: user for user in pwd.getpwall() if is_person(user.pw_uid)}
    for group in groups:
        with suppress(KeyError):
            for name in set(grp.getgrnam(group).gr_mem) - found.keys():
                with suppress(KeyError):
                    found[name] = pwd.getpwnam(name)
    declared = (user for user in accounts["users"] if not user["system"])
    found = {name: user for name, user in found.items() if is_person(user.pw_uid)}
    return found | {user["name"]: entry_of(user, accounts["groups"]) for user in declared}


def furnish_home(
    module: AnsibleModule, user: pwd.struct_passwd, keys: list[str] | None, is_wanted: bool = True
) -> list[str]:
    """Makes the home if it is missing, and sets the declared keys, if given. Returns what that changes."""
    done = []
    if is_wanted and not os.path.lexists(user.pw_dir):
        done.append(f"make the home of {user.pw_name}")
        if not module.check_mode:
            _make_home(user)
    try:
        if keys is not None and ssh_keys.declared_keys(user) != keys:
            if not module.check_mode:
                ssh_keys.declare_keys(user, keys)
            done.append(f"set the SSH keys of {user.pw_name}")
    except OSError as error:
        # What one user does to their home must not stop the run for everyone.
        module.warn(f"The SSH keys of {user.pw_name} were not set: {error}")
    return done


def _make_home(user: pwd.struct_passwd) -> None:
    home, name = Path(user.pw_dir), user.pw_name
    make_parents(home)
    # Built aside and moved into place, since other hosts that share /home may be doing the same.
    draft = Path(tempfile.mkdtemp(prefix=".slurmwright-", dir=home.parent))
    try:
        shutil.copytree("/etc/skel", draft / name, symlinks=True)
        (draft / name).chmod(0o700)
        for path in draft.rglob("*"):
            os.lchown(path, user.pw_uid, user.pw_gid)
        (draft / name).rename(home)
        if Path("/sys/fs/selinux/enforce").exists() and shutil.which("restorecon", path="/usr/sbin:/sbin"):
            run("restorecon", "-R", str(home))
    except OSError:
        if not home.is_dir():
            raise
    finally:
        shutil.rmtree(draft)

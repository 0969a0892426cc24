"""Makes a person's home, and puts the declared SSH keys there."""

from __future__ import annotations

import os
import pwd
import shutil
import tempfile
from pathlib import Path

from ansible.module_utils._slurmwright.files import make_parents
from ansible.module_utils._slurmwright.system import Task, run
from ansible.module_utils._slurmwright.users import ssh_keys


def furnish_home(
    module: Task, user: pwd.struct_passwd, keys: list[str] | None, is_wanted: bool = True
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

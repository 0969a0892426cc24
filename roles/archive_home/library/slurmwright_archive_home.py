#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_archive_home
short_description: Move the home of someone who has left into an archive
description: The home is removed only once the archive is on the disk, and has been compared with it.
options:
  user:
    description: Whose home.
    type: str
    required: true
  folder:
    description: Where the archive goes. Without it, only check that the user runs nothing on this host.
    type: path
  is_controller:
    description: Also check that the user has left, and has no job.
    type: bool
    default: false
"""

import os
import pwd
import socket
import time
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.system import Refused, run, says_yes
from ansible.module_utils._slurmwright.users import lock_outs, people, standing
from ansible.module_utils.basic import AnsibleModule

_WEEK = 7 * 86400


class Options(TypedDict):
    user: str
    folder: str | None
    is_controller: bool


def _check(name: str, is_controller: bool) -> None:
    if is_controller:
        enrolment = standing.stored_enrolment()
        out = standing.of(enrolment, standing.directory_record()).out if enrolment else frozenset()
        if name not in out.union(lock_outs.locked()):
            raise Refused(
                f"{name} has not left. Fix: Check the name, or give them state: absent and run site.yml."
            )
        queue = jobs.read(("JobID", "JobArrayID", "State", "UserName"))
        if theirs := [job for job in queue.values() if job.fields["UserName"] == name and not job.has_ended]:
            raise Refused(f"{name} still has {jobs.name(theirs)}. Fix: Wait for that, or use scancel.")
    user = people.listed_and([name]).get(name)
    if user and says_yes("pgrep", f"--uid={user.pw_uid}"):
        raise Refused(f"{name} still has processes on this host. Fix: Look at them, and run pkill -U {name}.")


def _archive(user: pwd.struct_passwd, folder: Path, check_mode: bool) -> Path:
    home, everyone = Path(user.pw_dir), people.listed_and([]).values()
    if home.is_symlink() or home.stat().st_uid != user.pw_uid or not people.is_person(user.pw_uid):
        raise Refused(f"{home} is not a folder of {user.pw_name}'s own, so it stays.")
    others = [*mounts.mounted(), *(other.pw_dir for other in everyone if other.pw_name != user.pw_name)]
    if inside := [path for path in others if mounts.is_under(path, [str(home), str(home.resolve())])]:
        raise Refused(f"{inside[0]} is a mount or another user's home, so {home} stays.")
    if not (folder.is_absolute() and folder.is_dir()) or folder.resolve().is_relative_to(home.resolve()):
        raise Refused(
            f"{folder} is no folder outside that home. Fix: Make one on this host, and give its full path."
        )
    archive = folder / f"{user.pw_name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.tar.gz"
    if check_mode:
        return archive
    draft = archive.with_suffix(".part")
    draft.touch(0o600, exist_ok=False)
    tar = ("tar", "--gzip", f"--file={draft}", f"--directory={home.parent}")
    try:
        run(*tar, "--create", "--sparse", "--acls", "--xattrs", "--", home.name, timeout=_WEEK)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        run(*tar, "--compare", timeout=_WEEK)
        draft.rename(archive)
    finally:
        draft.unlink(missing_ok=True)
    run("rm", "--recursive", "--force", "--one-file-system", "--", str(home), timeout=_WEEK)
    return archive


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "user": {"type": "str", "required": True},
            "folder": {"type": "path"},
            "is_controller": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    name, folder, here = module.params["user"], module.params["folder"], socket.gethostname()
    try:
        if folder is None:
            _check(name, module.params["is_controller"])
            module.exit_json(changed=False)
        if (user := people.listed_and([name]).get(name)) is None:
            raise Refused(f"{here} knows no user {name}, so their home is not known. Fix: Pack it with tar.")
        if not os.path.lexists(user.pw_dir):
            module.exit_json(
                changed=False, msg=f"{here} has no {user.pw_dir}, so there is nothing to archive."
            )
        archive = _archive(user, Path(folder), module.check_mode)
    except (Refused, slurm.NoAnswer) as refusal:
        module.fail_json(msg=str(refusal))
    verb = "would go to" if module.check_mode else "is now in"
    module.exit_json(changed=True, msg=f"On {here}, {user.pw_dir} {verb} {archive}.")


if __name__ == "__main__":
    main()

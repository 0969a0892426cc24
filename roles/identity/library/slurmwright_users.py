#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_users
short_description: Make all declared groups, users, homes and SSH keys in one call
description: It never renumbers or removes an account. The checks have already refused ids that conflict.
options:
  users:
    description: The declared users, with slurm and munge.
    type: list
    elements: dict
    required: true
  groups:
    description: The gid of each declared group.
    type: dict
    required: true
  dropped:
    description: The users whom slurm_users no longer declares. They lose the declared keys, and their logins
      expire.
    type: list
    elements: str
    default: []
  absent:
    description: Users to lock out, also if they were never declared.
    type: list
    elements: str
    default: []
  enrolled:
    description: Those who have left slurm_users for a roster, and so are not locked out.
    type: list
    elements: str
    default: []
  shared_homes:
    description: A home in one of these folders is left to the host that looks after that file system.
    type: list
    elements: str
    default: []
"""

import grp
import pwd
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, Callable, TypedDict

from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.users import UnixUser
from ansible.module_utils._slurmwright.users import homes, lock_outs, people
from ansible.module_utils.basic import AnsibleModule

# What a change is called in the diff, and how to make it.
Change = tuple[str, Callable[[], object]]


class Options(TypedDict):
    users: list[UnixUser]
    groups: dict[str, int]
    dropped: list[str]
    absent: list[str]
    enrolled: list[str]
    shared_homes: list[str]


def _tool(*command: str) -> Callable[[], object]:
    return partial(run, *command)


def _find(look_up: Callable[[str], Any], name: str) -> Any:
    try:
        return look_up(name)
    except KeyError:
        return None


def _add_user(user: UnixUser) -> Callable[[], object]:
    home, shell = (
        ("/nonexistent", "/usr/sbin/nologin") if user["system"] else (f"/home/{user['name']}", "/bin/bash")
    )
    return _tool(
        "useradd",
        *(["--system"] if user["system"] else []),
        "--no-create-home",
        "--no-log-init",
        # No password matches, yet the account is not locked, which sshd without PAM would refuse.
        "--password=*",
        f"--uid={user['uid']}",
        f"--gid={user['group']}",
        f"--home-dir={user['home'] or home}",
        f"--shell={user['shell'] or shell}",
        f"--comment={user['comment'] or ''}",
        user["name"],
    )


def _account_changes(user: UnixUser, declared_groups: dict[str, int]) -> Iterator[Change]:
    name = user["name"]
    if _find(pwd.getpwnam, name) is None:
        yield f"add the user {name} ({user['uid']})", _add_user(user)
    # In check mode, a new user is still missing here.
    entry = _find(pwd.getpwnam, name)
    for option, value, field in (
        ("shell", user["shell"], "pw_shell"),
        ("comment", user["comment"], "pw_gecos"),
    ):
        if entry and value not in (None, getattr(entry, field)):
            yield f"set the {option} of {name}", _tool("usermod", f"--{option}={value}", name)
    # Groups that the inventory does not declare, such as sudo, are joined but never left.
    for group in dict.fromkeys([*user["groups"], *declared_groups]):
        is_member = name in getattr(_find(grp.getgrnam, group), "gr_mem", ())
        if group in user["groups"] and not is_member:
            yield f"add {name} to {group}", _tool("gpasswd", "--add", name, group)
        elif group not in user["groups"] and is_member and not user["system"]:
            yield f"take {name} out of {group}", _tool("gpasswd", "--delete", name, group)


def _changes(users: list[UnixUser], groups: dict[str, int]) -> Iterator[Change]:
    for name, gid in groups.items():
        if _find(grp.getgrnam, name) is None:
            yield f"add the group {name} ({gid})", _tool("groupadd", f"--gid={gid}", name)
    with_members = {
        name: gid for name, gid in groups.items() if getattr(_find(grp.getgrnam, name), "gr_mem", ())
    }
    for user in users:
        yield from _account_changes(user, with_members)


def _lock_outs(declared: list[str], to_lock: list[str]) -> Iterator[Change]:
    for name in to_lock:
        yield f"lock {name} out", _tool("usermod", "--expiredate=1970-01-02", name)
    for name in (name for name in lock_outs.locked() if name in declared):
        yield f"let {name} in again", _tool("usermod", "--expiredate=", name)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "users": {"type": "list", "elements": "dict", "required": True},
            "groups": {"type": "dict", "required": True},
            "dropped": {"type": "list", "elements": "str", "default": []},
            "absent": {"type": "list", "elements": "str", "default": []},
            "enrolled": {"type": "list", "elements": "str", "default": []},
            "shared_homes": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    done: list[str] = []
    declared = [user["name"] for user in module.params["users"] if not user["system"]]
    before = lock_outs.declared_before()
    to_lock = lock_outs.probe([*declared, *module.params["enrolled"]], module.params["absent"])["to_lock"]
    # First, so that a run that is cut short forgets nobody.
    if not module.check_mode:
        lock_outs.note([*before, *declared], [*lock_outs.locked(), *to_lock])
    for title, make in chain(
        _changes(module.params["users"], module.params["groups"]), _lock_outs(declared, to_lock)
    ):
        try:
            if not module.check_mode:
                make()
        except Failed as failure:
            module.fail_json(msg=f"Could not {title}: {failure.complaint}", changed=bool(done))
        done.append(title)
    with_homes = [
        (people.entry_of(user, module.params["groups"]), user["ssh_keys"])
        for user in module.params["users"]
        if not user["system"]
    ]
    with_homes += [(entry, []) for name in module.params["dropped"] if (entry := _find(pwd.getpwnam, name))]
    for entry, keys in with_homes:
        if not mounts.is_under(entry.pw_dir, module.params["shared_homes"]):
            try:
                done += homes.furnish_home(module, entry, keys, entry.pw_name in declared)
            except OSError as error:
                module.fail_json(
                    msg=f"Could not make the home of {entry.pw_name}: {error}", changed=bool(done)
                )
    if not module.check_mode:
        lock_outs.note(declared, lock_outs.locked())
    module.exit_json(changed=bool(done), diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()

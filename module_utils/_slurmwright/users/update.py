"""Brings a host's accounts, groups and local homes to who is in and out now, for a run and the timer."""

from __future__ import annotations

import os
import pwd
from collections.abc import Iterator
from typing import Callable

from ansible.module_utils._slurmwright.files import update_record
from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.system import Task
from ansible.module_utils._slurmwright.typed_dicts.people import DirectoryRecord, Enrolment, HostsPart
from ansible.module_utils._slurmwright.users import (
    account_files,
    directory,
    homes,
    lock_outs,
    people,
    standing,
)
from ansible.module_utils._slurmwright.users.account_files import AccountFiles
from ansible.module_utils._slurmwright.users.standing import Standing

# In /etc/shadow, the third day of 1970. It tells our lock from an admin's own, which stays.
_EXPIRED = "2"
# In /etc/group's password field, it marks our copy of a group of the directory.
_COPY = "slurmwright"
# At its start, slurmctld drops a reservation whose groups have no member, and holds the jobs in it.
# It does not count root.
_NEVER_EMPTY = ["slurm"]


def follow_directory(
    task: Task, enrolment: Enrolment, part: HostsPart, spare: Callable[[list[str]], list[str]]
) -> tuple[DirectoryRecord, list[str]]:
    """`spare` chooses who stays for now, of those whom a group has lost. Also returns what has changed."""
    before, spec = standing.directory_record(), enrolment["directory"]
    if not (spec and part["follows_directory"]):
        if not task.check_mode:
            standing.DIRECTORY.unlink(missing_ok=True)
        return {"groups": {}, "people": [], "left": [], "barred": []}, []
    answer = directory.ask(spec, before)
    for fault in dict.fromkeys(answer.faults):
        task.warn(f"slurm_directory: {fault}.")
    # Elsewhere nothing is taken away, and the directory's own word decides who logs in.
    spared = spare(directory.missing(before, answer)) if part["is_primary"] else []
    record = directory.accept(spec, before, answer, spared)
    if not task.check_mode:
        update_record(standing.DIRECTORY, record)
    lines = []
    for name, group in record["groups"].items():
        earlier = before["groups"][name]["members"] if name in before["groups"] else []
        lines += _moves(f"the directory's group {name}", set(earlier), set(group["members"]))
    return record, lines


def _moves(group: str, before: set[str], after: set[str]) -> list[str]:
    changes = (("add {} to", after - before), ("take {} out of", before - after))
    return [f"{words.format(', '.join(sorted(names)))} {group}" for words, names in changes if names]


def update_accounts(task: Task, enrolment: Enrolment, part: HostsPart, record: DirectoryRecord) -> list[str]:
    now = standing.of(enrolment, record)
    with account_files.editing(task.check_mode) as files:
        done = [*_update_users(files, enrolment, now), *_update_rosters(files, enrolment, now)]
        done += _copy_groups(files, enrolment, record, part)
    return done + list(_update_homes(task, enrolment, part, now))


def _update_users(files: AccountFiles, enrolment: Enrolment, now: Standing) -> Iterator[str]:
    done: dict[str, list[str]] = {"add": [], "rename": [], "lock out": [], "let in again": []}
    for name, person in enrolment["local"].items():
        is_new = name in now.enrolled and files.add_user(
            name, enrolment["uids"][name], f"{enrolment['home_folder']}/{name}"
        )
        row = files.passwd.rows.get(name)
        is_renamed = bool(row and person["comment"] not in ("", row[4]))
        if row and is_renamed:
            row[4] = person["comment"]
        done["add" if is_new else "rename"] += [name] * (is_new or is_renamed)
    left_slurm_users = now.enrolled.intersection(lock_outs.locked())
    for name in enrolment["uids"].keys() & files.shadow.rows.keys():
        row = files.shadow.rows[name]
        if name in now.out and row[7] not in (_EXPIRED, lock_outs.EXPIRED):
            row[7] = _EXPIRED
            done["lock out"].append(name)
        elif name not in now.out and (row[7] == _EXPIRED or name in left_slurm_users):
            row[7] = ""
            done["let in again"].append(name)
    yield from (f"{verb}: {', '.join(sorted(names))}" for verb, names in done.items() if names)


def _update_rosters(files: AccountFiles, enrolment: Enrolment, now: Standing) -> Iterator[str]:
    for name, roster in enrolment["rosters"].items():
        if not (now.groups[name] or name in files.group.rows or roster["members"] or roster["is_reserved"]):
            continue
        if files.add_group(name, roster["gid"]):
            yield f"add the group {name} ({roster['gid']})"
        before = set(filter(None, files.group.rows[name][3].split(",")))
        members = now.groups[name] or _NEVER_EMPTY * roster["is_reserved"]
        files.set_members(name, members)
        yield from _moves(f"the group {name}", before, set(members))


def _copy_groups(
    files: AccountFiles, enrolment: Enrolment, record: DirectoryRecord, part: HostsPart
) -> Iterator[str]:
    """slurmctld admits only the members that a group lists, and needs the group while the server is down."""
    admitting = (
        enrolment["directory"]["admitting"] if enrolment["directory"] and part["is_controller"] else []
    )
    wanted = {name: group for name, group in record["groups"].items() if name in admitting}
    for name in [
        name for name, row in files.group.rows.items() if row[1:2] == [_COPY] and name not in wanted
    ]:
        files.group.remove(name)
        yield f"remove the local copy of the group {name}"
    for name, group in wanted.items():
        files.group.add(name, _COPY)
        row, fields = files.group.rows[name], [str(group["gid"]), ",".join(group["members"] or _NEVER_EMPTY)]
        if row[1] == _COPY and row[2:] != fields:
            row[2:] = fields
            yield f"update the local copy of the group {name}"


def declared_keys(enrolment: Enrolment, now: Standing) -> dict[str, list[str]]:
    """Of the people whom a roster has made. A leaver has none."""
    keys = {name: person["ssh_keys"] for name, person in enrolment["local"].items()}
    return keys | {name: [] for name in now.out.intersection(enrolment["uids"])}


def _update_homes(task: Task, enrolment: Enrolment, part: HostsPart, now: Standing) -> Iterator[str]:
    """A shared home is left to the host that looks after its file system."""
    keys = declared_keys(enrolment, now)
    names = keys.keys() | (now.people if enrolment["directory"] and not part["shared_homes"] else set())
    for name, user in people.listed_and(names).items():
        if name in names and _is_local(user, part) and (name not in now.out or os.path.lexists(user.pw_dir)):
            try:
                yield from homes.furnish_home(task, user, keys.get(name))
            except OSError as error:
                task.warn(f"The home of {name} was not made: {error}")


def _is_local(user: pwd.struct_passwd, part: HostsPart) -> bool:
    return (
        people.is_person(user.pw_uid)
        and user.pw_dir.startswith("/")
        and not mounts.is_under(user.pw_dir, part["shared_homes"])
    )

"""The people whom no limit of ours may shut out."""

from __future__ import annotations

import grp
import os
import pwd
import re
from contextlib import suppress

from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils._slurmwright.users import people, standing


def operators() -> dict[str, list[str]]:
    """Who runs Ansible here, each with their groups."""
    found: dict[str, list[str]] = {}
    for name in sorted(_owners_of_ancestors() - {"root"}):
        found[name] = []
        with suppress(KeyError):
            for gid in os.getgrouplist(name, pwd.getpwnam(name).pw_gid):
                with suppress(KeyError):
                    found[name].append(grp.getgrgid(gid).gr_name)
    return found


def _owners_of_ancestors() -> set[str]:
    """This finds the login behind sudo, su or doas, however ssh chose it."""
    uids, process = set(), os.getpid()
    while found := re.search(
        r"(?ms)^PPid:\s+(\d+).*^Uid:\s+(\d+)", read_text(f"/proc/{process}/status") or ""
    ):
        process = int(found[1])
        uids.add(int(found[2]))
    names = {os.environ.get("SUDO_USER", "root")}
    for uid in uids:
        try:
            names.add(pwd.getpwuid(uid).pw_name)
        except KeyError:
            continue
    return names


def known_admins(users: list[str], groups: list[str]) -> dict[str, int]:
    """The uid of each user and group member that this host knows."""
    names, listed, followed = set(users), pwd.getpwall(), standing.directory_record()["groups"]
    for group in groups:
        names.update(
            people.members_of(group, listed) or (), followed[group]["members"] if group in followed else ()
        )
    return {name: user.pw_uid for name, user in sorted(people.listed_and(names).items()) if name in names}

"""Edits /etc/passwd and its kin in one go. useradd rewrites them for each user, too slowly for a class."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from ansible.module_utils._slurmwright.process import installer_lock
from ansible.module_utils._slurmwright.system import Failed, run

# The one that lckpwdf(3) takes, as useradd and passwd do.
_LOCK = Path("/etc/.pwd.lock")


class Table:
    """One of the files. A line that is not touched stays byte for byte."""

    def __init__(self, name: str) -> None:
        self._path = Path("/etc", name)
        content = self._path.read_bytes() if self._path.exists() else b""
        self._before = list(filter(None, content.decode(errors="surrogateescape").split("\n")))
        self._lines = [line.split(":") for line in self._before]
        self.rows = {row[0]: row for row in reversed(self._lines)}

    def add(self, *row: str) -> bool:
        """Unless the name is there."""
        if is_new := row[0] not in self.rows:
            self.rows[row[0]] = list(row)
            self._lines.append(self.rows[row[0]])
        return is_new

    def remove(self, name: str) -> None:
        if name in self.rows:
            self._lines.remove(self.rows.pop(name))

    def save(self) -> bool:
        lines = [":".join(row) for row in self._lines]
        # Not every host has a gshadow.
        if lines == self._before or not self._path.exists():
            return False
        draft, status = self._path.with_name(f"{self._path.name}+"), self._path.stat()
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
        os.chown(draft, status.st_uid, status.st_gid)
        # This brings the SELinux label along, and also the old date, by which caches would miss the change.
        shutil.copystat(self._path, draft)
        os.utime(draft)
        draft.replace(self._path)
        return True


class AccountFiles:
    def __init__(self) -> None:
        self.passwd, self.shadow, self.group, self.gshadow = map(
            Table, ("passwd", "shadow", "group", "gshadow")
        )

    def add_group(self, name: str, gid: int) -> bool:
        self.gshadow.add(name, "!", "", "")
        return self.group.add(name, "x", str(gid), "")

    def set_members(self, group: str, members: list[str]) -> None:
        for table in (self.group, self.gshadow):
            table.rows[group][3:] = [",".join(members)]

    def add_user(self, name: str, uid: int, home: str) -> bool:
        """With a group of their own."""
        if name in self.passwd.rows:
            return False
        self.add_group(name, uid)
        # No password matches, yet the account is not locked, which sshd without PAM would refuse.
        self.shadow.add(name, "*", *[""] * 7)
        return self.passwd.add(name, "x", str(uid), str(uid), "", home, "/bin/bash")


@contextmanager
def editing(check_mode: bool) -> Iterator[AccountFiles]:
    with nullcontext() if check_mode else installer_lock(_LOCK):
        files = AccountFiles()
        yield files
        # A user comes last, so that one who is there has all the rest.
        saved = [
            table.save()
            for table in (files.gshadow, files.group, files.shadow, files.passwd)
            if not check_mode
        ]
    if any(saved) and Path("/run/nscd").is_dir():
        with suppress(Failed):
            run("nscd", "--invalidate=passwd", "--invalidate=group")

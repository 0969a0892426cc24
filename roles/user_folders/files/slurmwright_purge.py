#!/usr/bin/python3
# Managed by Slurmwright.
"""Lists the files in scratch that nobody has used for the set days, and deletes them a week later."""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import pwd
import re
import stat
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

_SETTINGS = Path("/var/lib/slurmwright/purge.json")
# For each folder and inode, the change time that we gave the file, and when it was first listed.
_LISTED = _SETTINGS.with_name("purge-listed.json")
_PROC = Path("/proc")
_LISTS = ".purge"
_DAY = 86400
_NOTICE_DAYS = 7
# This bounds the memory. Further files are listed when these have gone.
_MOST_LISTED = 2_000_000
_BACKUP = re.compile(r".*-\d{8}T\d{6}Z(-timer)?\.tar\.gz")


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for a folder and for any bind mount of it."""
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def objection(purge: dict[str, Any], homes: list[str], mounted: set[str]) -> str | None:
    """The inventory's checks saw only names. Links and mounts may make them mean something else."""
    folder = Path(purge["folder"])
    if not folder.is_dir() or folder.resolve() != folder:
        return "it is not a folder, or a link leads to it"
    if (
        purge["must_be_mounted"]
        and folder.stat().st_dev == Path("/").stat().st_dev
        and str(folder) not in mounted
    ):
        return "it is not mounted"
    own, above = (
        _identity(folder),
        {_identity(parent) for parent in folder.parents if parent != parent.parent},
    )
    for kept in map(Path, ("/etc", "/usr", "/var/lib", "/home", *purge["spared"], *homes)):
        real = kept.resolve()
        if own in map(_identity, (real, *real.parents)) or _identity(real) in above:
            return f"it holds {kept}, or lies in it"
    return None


def _mount_points() -> set[str]:
    listing = subprocess.run(
        ["findmnt", "--json", "--list", "--output=TARGET"], capture_output=True, check=True
    )
    return {row["target"] for row in json.loads(os.fsdecode(listing.stdout))["filesystems"]}


def _folder_for_lists(folder: Path) -> Path:
    lists = folder / _LISTS
    lists.mkdir(exist_ok=True)
    if not stat.S_ISDIR(lists.lstat().st_mode) or lists.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{lists} is not root's own folder")
    lists.chmod(0o755)
    return lists


def _does_reading_show(lists: Path) -> bool:
    """By trying it, since a file server may have noatime where its clients' mounts do not."""
    with tempfile.NamedTemporaryFile(prefix=".", dir=lists, buffering=0) as file:
        file.write(b"test")
        os.fsync(file.fileno())
        os.utime(file.name, (_DAY, _DAY))
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        Path(file.name).read_bytes()
        return Path(file.name).stat().st_atime > _DAY


def _open_inodes() -> set[int]:
    """Of this host's processes, and of its NFS clients. One from another disk only spares a file more."""
    found = set()
    for process in _PROC.glob("[0-9]*"):
        # A process may end, or close a file, while it is looked at. None of these asks a file server.
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            found |= {int(line.split()[4]) for line in (process / "maps").read_bytes().splitlines()}
            for about in (process / "fdinfo").iterdir():
                with suppress(FileNotFoundError):
                    found |= set(map(int, re.findall(rb"(?m)^ino:\s*(\d+)", about.read_bytes())))
    for states in _PROC.glob("fs/nfsd/clients/*/states"):
        with suppress(FileNotFoundError):
            found |= set(map(int, re.findall(rb'superblock: "\w+:\w+:(\d+)"', states.read_bytes())))
    return found


def _working_folders() -> set[str]:
    found = set()
    for link in _PROC.glob("[0-9]*/cwd"):
        with suppress(OSError):
            found.add(str(link.readlink()))
    return found


class Sweep:
    """One night's walk. It follows no link and crosses no mount."""

    def __init__(self, purge: dict[str, Any], earlier: dict[str, list[int]], mounted: set[str]) -> None:
        self._folder, self._is_dry_run = Path(purge["folder"]), purge["is_dry_run"]
        self._earlier, self._spared = earlier, mounted | _working_folders()
        self._mounted, self._in_use, self._now = mounted, _open_inodes(), time.time()
        self._old = self._now - purge["days"] * _DAY
        self._slurm = {user.pw_uid for user in pwd.getpwall() if user.pw_name == "slurm"}
        self.listed: dict[str, list[int]] = {}
        self.lines: dict[int, list[str]] = defaultdict(list)
        self.is_clean = True

    def run(self) -> None:
        """What lies directly in the folder stays. One user's odd tree must not stop the others' purge."""
        for top in sorted(self._folder.iterdir()):
            if top.name != _LISTS and not top.is_symlink() and top.is_dir() and str(top) not in self._mounted:
                try:
                    self._walk(str(top), str(top))
                except (OSError, RecursionError) as error:
                    self._complain(error)

    def _walk(self, folder: str, name: str, above: int | None = None) -> None:
        """Not with os.fwalk, which looks through each link and so makes it look used."""
        handle = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=above)
        try:
            for entry in list(os.scandir(handle)):
                path = f"{folder}/{entry.name}"
                if path in self._mounted:
                    continue
                try:
                    self._visit(path, entry.name, handle)
                    if entry.is_dir(follow_symlinks=False):
                        self._walk(path, entry.name, handle)
                except OSError as error:
                    self._complain(error)
        finally:
            os.close(handle)

    def _visit(self, path: str, name: str, handle: int) -> None:
        found = os.stat(name, dir_fd=handle, follow_symlinks=False)
        if path in self._spared or found.st_uid in self._slurm or found.st_mode & stat.S_ISVTX:
            return
        if stat.S_ISDIR(found.st_mode):
            if max(found.st_mtime, found.st_ctime) < self._old - _NOTICE_DAYS * _DAY and not self._is_dry_run:
                # Only an empty one goes.
                with suppress(OSError):
                    os.rmdir(name, dir_fd=handle)
        elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            is_unused = max(found.st_atime, found.st_mtime) < self._old and found.st_ino not in self._in_use
            if is_unused and not _BACKUP.fullmatch(name):
                self._list_or_delete(path, name, handle, found)

    def _list_or_delete(self, path: str, name: str, handle: int, found: os.stat_result) -> None:
        inode = str(found.st_ino)
        marked, listed_at = self.listed.get(inode) or self._earlier.get(inode) or (None, int(self._now))
        if marked != found.st_ctime_ns:
            if found.st_ctime >= self._old or len(self.listed) >= _MOST_LISTED:
                return
            marked, listed_at = self._mark(name, handle, found), int(self._now)
        due = listed_at + _NOTICE_DAYS * _DAY
        # A file's name is its owner's text, and this may be read on a terminal.
        shown = path if path.isprintable() else ascii(path)
        if self._is_dry_run:
            print(f"would delete {shown}")
        elif self._now >= due:
            os.unlink(name, dir_fd=handle)
        else:
            self.listed[inode] = [marked, listed_at]
            self.lines[found.st_uid].append(f"{time.strftime('%Y-%m-%d', time.localtime(due))} {shown}\n")

    def _mark(self, name: str, handle: int, found: os.stat_result) -> int:
        """A new change time makes NFS clients drop the file from their caches, so the next read shows."""
        if not self._is_dry_run:
            os.utime(name, ns=(found.st_atime_ns, found.st_mtime_ns), dir_fd=handle, follow_symlinks=False)
        return os.stat(name, dir_fd=handle, follow_symlinks=False).st_ctime_ns

    def _complain(self, error: BaseException) -> None:
        if not isinstance(error, FileNotFoundError):
            print(ascii(str(error))[1:-1], file=sys.stderr)
            self.is_clean = False


def _publish(lists: Path, lines: dict[int, list[str]]) -> None:
    """Each owner's list is for them alone."""
    heading = "# These files are deleted from the day shown. To keep one, read or touch it.\n"
    written = set()
    for uid, own in lines.items():
        try:
            name = pwd.getpwuid(uid).pw_name.replace("/", "_")
        except KeyError:
            name = str(uid)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix=".", dir=lists, delete=False) as draft:
            draft.writelines([heading, *sorted(own)])
            os.fchown(draft.fileno(), uid, -1)
        written.add(Path(draft.name).replace(lists / name))
    for path in set(lists.iterdir()) - written:
        path.unlink()


def _purge(purge: dict[str, Any], record: dict[str, Any], mounted: set[str]) -> bool:
    lists = _folder_for_lists(Path(purge["folder"]))
    if not _does_reading_show(lists):
        _publish(lists, {})
        record.pop(purge["folder"], None)
        raise PermissionError("reading a file there does not move its access time, as with noatime")
    sweep = Sweep(purge, record.get(purge["folder"], {}), mounted)
    sweep.run()
    if not purge["is_dry_run"]:
        _publish(lists, sweep.lines)
        record[purge["folder"]] = sweep.listed
    return sweep.is_clean


def _purge_all(purges: list[dict[str, Any]], record: dict[str, Any]) -> bool:
    homes = [user.pw_dir for user in pwd.getpwall() if user.pw_uid == 0 or user.pw_uid >= 1000]
    mounted, is_fine = _mount_points(), True
    for purge in purges:
        try:
            if why := objection(purge, homes, mounted):
                raise PermissionError(why)
            is_fine &= _purge(purge, record, mounted)
        except OSError as error:
            print(f"{purge['folder']} is not purged: {error}.", file=sys.stderr)
            is_fine = False
    return is_fine


def _main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", action="store_true", help="only name the files")
    is_dry_run = parser.parse_args().dry_run
    with _SETTINGS.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        purges = [
            each | {"is_dry_run": is_dry_run or each["is_dry_run"]} for each in json.load(lock)["purges"]
        ]
        record = json.loads(_LISTED.read_text())["folders"] if _LISTED.exists() else {}
        is_fine = _purge_all(purges, record)
        # Only after the owners' lists, since the week counts from here.
        with tempfile.NamedTemporaryFile("w", dir=_LISTED.parent, delete=False) as draft:
            json.dump({"format": 1, "folders": record}, draft)
        Path(draft.name).replace(_LISTED)
    return int(not is_fine)


if __name__ == "__main__":
    sys.exit(_main())

#!/usr/bin/python3
# Managed by Slurmwright.
"""Writes one private archive of all that a new controller needs, and prints its path.

Format 1 is a tar.gz of plain files: munge.key, etc/, records/, state/, database.sql if there is a database,
and manifest.json, which gives the checksum of each of the others.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import io
import json
import os
import pwd
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_RECORDS = Path("/var/lib/slurmwright")
_CONFIG = Path("/etc/slurm")
_RECORD_PATTERNS = ("hosts.json", "accounting.json", "reservations.json", "last-good/*")
# slurmctld saves a change within five seconds.
_SAVE_SECONDS = 6


class Failure(Exception):
    pass


class Writer:
    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive
        self.checksums: dict[str, str] = {}

    def add(self, name: str, content: IO[bytes], mode: int = 0o600) -> None:
        checksum = hashlib.sha256()
        content.seek(0)
        while block := content.read(2**20):
            checksum.update(block)
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = content.tell(), mode, int(time.time())
        content.seek(0)
        self._archive.addfile(member, content)
        self.checksums[name] = checksum.hexdigest()

    def add_file(self, name: str, path: Path) -> None:
        self.add(name, io.BytesIO(path.read_bytes()), path.stat().st_mode & 0o777)


def _setting(key: str) -> str:
    found = re.search(rf"(?m)^{key}=(\S+)", (_CONFIG / "slurm.conf").read_text())
    return found[1] if found else ""


def _state_files(folder: Path) -> Iterator[Path]:
    """The queue comes first, so that each of its jobs still has its script when that is read."""
    yield from (folder / name for name in ("job_state", "node_state"))
    for path in sorted(folder.rglob("*")):
        top = path.relative_to(folder).parts[0]
        if (
            path.is_file()
            and not top.startswith(("replaced-", "job_state", "node_state"))
            and path.suffix != ".new"
        ):
            yield path


def _add_state(writer: Writer, folder: Path) -> None:
    # A shared folder may squash root.
    os.seteuid(pwd.getpwnam("slurm").pw_uid)
    try:
        for path in _state_files(folder):
            # slurmctld takes a file away for a moment as it saves it, and a job's files for good.
            for _ in range(10 if path.parent == folder else 1):
                try:
                    writer.add_file(f"state/{path.relative_to(folder)}", path)
                    break
                except FileNotFoundError:
                    time.sleep(0.1 * (path.parent == folder))
    finally:
        os.seteuid(0)
    if "state/job_state" not in writer.checksums:
        raise Failure(f"{folder} holds no queue")


def _add_database(writer: Writer, folder: Path) -> None:
    login = json.loads((_RECORDS / "database.json").read_text())
    command = ["mariadb-dump", "--no-defaults", f"--host={login['host']}", f"--user={login['user']}"]
    command += [f"--port={login['port']}", "--skip-ssl-verify-server-cert"] * (login["host"] != "localhost")
    # slurmdbd makes its procedures anew at each start.
    command += ["--single-transaction", "--no-tablespaces", "--hex-blob", login["loc"]]
    with tempfile.TemporaryFile(dir=folder) as dump:
        env = {**os.environ, "MYSQL_PWD": login["password"]}
        done = subprocess.run(command, stdout=dump, stderr=subprocess.PIPE, env=env, check=False)
        if done.returncode:
            raise Failure(f"the database gave no dump: {done.stderr.decode(errors='replace').strip()}")
        writer.add("database.sql", dump)


def _write(file: IO[bytes], folder: Path, made_at: str) -> None:
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
        writer = Writer(archive)
        _add_state(writer, Path(_setting("StateSaveLocation")))
        # After the state, so that the database knows every job and account that the queue names.
        if (_RECORDS / "database.json").exists() and _setting("AccountingStorageType").endswith("slurmdbd"):
            _add_database(writer, folder)
        writer.add_file("munge.key", Path("/etc/munge/munge.key"))
        for path in sorted(path for pattern in _RECORD_PATTERNS for path in _RECORDS.glob(pattern)):
            writer.add_file(f"records/{path.relative_to(_RECORDS)}", path)
        for path in sorted(_CONFIG.rglob("*")):
            if path.is_file() and not path.name.startswith("slurmdbd.conf"):
                writer.add_file(f"etc/{path.relative_to(_CONFIG)}", path)
        version = subprocess.check_output(["/usr/sbin/slurmctld", "-V"], text=True).split()[-1]
        manifest = {"format": 1, "cluster": _setting("ClusterName"), "slurm": version, "made_at": made_at}
        writer.add("manifest.json", io.BytesIO(json.dumps({**manifest, "files": writer.checksums}).encode()))


def back_up(folder: Path, label: str) -> Path:
    time.sleep(_SAVE_SECONDS)
    now = time.gmtime()
    path = folder / f"{_setting('ClusterName')}-{time.strftime('%Y%m%dT%H%M%SZ', now)}{label}.tar.gz"
    draft = folder / f".{_setting('ClusterName')}.draft"
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            _write(file, folder, time.strftime("%Y-%m-%d %H:%M:%S UTC", now))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timer", action="store_true", help="also remove the timer's oldest archives")
    is_timed = parser.parse_args().timer
    os.umask(0o077)
    try:
        with (_RECORDS / "backup.json").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            settings = json.load(lock)
            folder = Path(settings["folder"])
            folder.mkdir(parents=True, exist_ok=True)
            print(back_up(folder, "-timer" * is_timed))
            timed = sorted(folder.glob(f"{_setting('ClusterName')}-????????T??????Z-timer.tar.gz"))
            for path in timed[: -settings["keep"]] * is_timed:
                path.unlink()
    except (Failure, OSError) as error:
        sys.exit(f"No backup was made: {error}.")


if __name__ == "__main__":
    main()

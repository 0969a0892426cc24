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
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_RECORDS = Path("/var/lib/slurmwright")
_CONFIG = Path("/etc/slurm")
# The disk that the folder was on, and why the last backup failed.
_STATUS = _RECORDS / "backup-status.json"
_RECORD_PATTERNS = (
    "hosts.json",
    "accounting.json",
    "reservations.json",
    "last-good/*",
    "applied.json",
    "departed.json",
    "users.json",
    "people.json",
    "directory.json",
)
# Once asked to, slurmctld saves its jobs within five seconds.
_SAVE_SECONDS = 6
# Job ids stay below MaxJobId, which cannot be higher than this.
_NO_JOB = "67108863"
# A file server's clock may be a little behind.
_SKEW_SECONDS = 30


class Failure(Exception):
    pass


class Writer:
    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive
        self.checksums: dict[str, str] = {}

    def add(self, name: str, content: IO[bytes], checksum: str, mode: int = 0o600) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = content.seek(0, os.SEEK_END), mode, int(time.time())
        content.seek(0)
        self._archive.addfile(member, content)
        self.checksums[name] = checksum

    def add_bytes(self, name: str, content: bytes, mode: int = 0o600) -> None:
        self.add(name, io.BytesIO(content), hashlib.sha256(content).hexdigest(), mode)

    def add_file(self, name: str, path: Path) -> None:
        self.add_bytes(name, path.read_bytes(), path.stat().st_mode & 0o777)


def _ask(*command: str) -> str:
    location = _RECORDS / "slurm-location.json"
    prefix = json.loads(location.read_text())["prefix"] if location.exists() else "/usr"
    env = {**os.environ, "SLURM_TIME_FORMAT": "%s", "PATH": f"{prefix}/sbin:{prefix}/bin:/usr/bin"}
    done = subprocess.run(command, capture_output=True, env=env, text=True, errors="replace", check=False)
    if done.returncode:
        raise Failure(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _setting(key: str) -> str:
    found = re.search(rf"(?m)^{key}=(\S+)", (_CONFIG / "slurm.conf").read_text())
    return found[1] if found else ""


def _state_files(folder: Path) -> Iterator[Path]:
    """The queue comes first, so that each of its jobs still has its script when that is read."""
    # While slurmctld saves a file, only its .old twin may be there.
    names = {path.name.removesuffix(".old") for path in folder.iterdir() if not path.is_dir()}
    for name in dict.fromkeys(["job_state", "node_state", *sorted(names)]):
        if not name.endswith(".new") and not name.startswith("."):
            yield folder / name
    for top in sorted(folder.iterdir()):
        # Slurm's own default is /var/spool, where other programs have their folders.
        is_foreign = folder == Path("/var/spool") and not top.name.startswith("hash.")
        if top.is_dir() and not (is_foreign or top.name.startswith(("replaced-", "lost+found"))):
            for parent, _, files in sorted(os.walk(top, onerror=_raise_unless_gone)):
                yield from (Path(parent, name) for name in sorted(files))


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _add_state(writer: Writer, folder: Path) -> float:
    """Returns when slurmctld saved the queue."""
    # A shared folder may squash root.
    os.seteuid(pwd.getpwnam(_setting("SlurmUser") or "slurm").pw_uid)
    try:
        for path in _state_files(folder):
            if not _add_state_file(writer, path, folder) and path.parent == folder:
                raise Failure(f"{path} is missing")
        return max(path.stat().st_mtime for path in folder.glob("job_state*") if path.suffix != ".new")
    finally:
        os.seteuid(0)


def _add_state_file(writer: Writer, path: Path, folder: Path) -> bool:
    # slurmctld takes a file away for a moment as it saves it, and a job's files for good.
    for _ in range(10 if path.parent == folder else 1):
        try:
            writer.add_file(f"state/{path.relative_to(folder)}", path)
            return True
        except FileNotFoundError:
            time.sleep(0.1 * (path.parent == folder))
    return False


def _is_slurmctld_running() -> bool:
    """One that is stopped has saved all that it had."""
    return not subprocess.run(["systemctl", "--quiet", "is-active", "slurmctld"], check=False).returncode


def _have_jobs_saved() -> None:
    """slurmctld may take minutes to save that a waiting job was cancelled, and a restore would bring it back.

    No command asks for a save, but one follows every requeue, even one that fails.
    """
    if _is_slurmctld_running():
        with suppress(Failure):
            _ask("scontrol", "requeue", _NO_JOB)
    time.sleep(_SAVE_SECONDS)


def _waiting_batch_jobs() -> dict[str, int]:
    """When each was submitted."""
    if not _is_slurmctld_running():
        return {}
    fields = "--Format=ArrayJobID:|,BatchFlag:|,SubmitTime:|"
    rows = [row.split("|") for row in _ask("squeue", "--all", "-h", "--states=PENDING", fields).splitlines()]
    return {job: int(submitted) for job, is_batch, submitted, _ in rows if is_batch != "0"}


def _check_jobs(writer: Writer, before: dict[str, int], saved_at: float) -> None:
    """Those that waited from before the backup until after it must be in it."""
    jobs = sorted(before.keys() & _waiting_batch_jobs().keys(), key=int)
    if unsaved := [job for job in jobs if before[job] > saved_at + _SKEW_SECONDS]:
        raise Failure(f"slurmctld has not saved job {unsaved[0]}, so its state folder may be full")
    for job in jobs:
        folder = f"state/hash.{job[-1]}/job.{job}"
        if not writer.checksums.keys() >= {f"{folder}/script", f"{folder}/environment"}:
            raise Failure(f"the state folder lacks the script or the environment of job {job}")


def _add_database(writer: Writer, folder: Path) -> None:
    login = json.loads((_RECORDS / "database.json").read_text())
    command = ["mariadb-dump", "--no-defaults", f"--host={login['host']}", f"--user={login['user']}"]
    if login["host"] != "localhost":
        command += [f"--port={login['port']}", *login.get("tls", "--ssl-verify-server-cert").split()]
    # slurmdbd makes its procedures anew at each start.
    command += ["--single-transaction", "--no-tablespaces", "--hex-blob", login["loc"]]
    with tempfile.NamedTemporaryFile(prefix=".dump-", dir=folder) as dump:
        env = {**os.environ, "MYSQL_PWD": login["password"]}
        done = subprocess.run(command, stdout=dump, stderr=subprocess.PIPE, env=env, check=False)
        if done.returncode:
            raise Failure(f"the database gave no dump: {done.stderr.decode(errors='replace').strip()}")
        writer.add("database.sql", dump, _ask("sha256sum", "--zero", dump.name)[:64])


def _write(file: IO[bytes], folder: Path, made_at: str, waiting: dict[str, int]) -> None:
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
        writer = Writer(archive)
        _check_jobs(writer, waiting, _add_state(writer, Path(_setting("StateSaveLocation"))))
        # After the state, so that the database knows every job and account that the queue names.
        if (_RECORDS / "database.json").exists() and _setting("AccountingStorageType").endswith("slurmdbd"):
            _add_database(writer, folder)
        writer.add_file("munge.key", Path("/etc/munge/munge.key"))
        for path in sorted(path for pattern in _RECORD_PATTERNS for path in _RECORDS.glob(pattern)):
            writer.add_file(f"records/{path.relative_to(_RECORDS)}", path)
        for path in sorted(_CONFIG.rglob("*")):
            if path.is_file() and not path.name.startswith("slurmdbd.conf"):
                writer.add_file(f"etc/{path.relative_to(_CONFIG)}", path)
        version = _ask("slurmctld", "-V").split()[-1]
        manifest = {"format": 1, "cluster": _setting("ClusterName"), "slurm": version, "made_at": made_at}
        writer.add_bytes("manifest.json", json.dumps({**manifest, "files": writer.checksums}).encode())


def back_up(folder: Path, label: str) -> Path:
    if (_RECORDS / "upgrade.json").exists():
        raise Failure("Slurm is being upgraded, so the queue and the database may be of different versions")
    waiting = _waiting_batch_jobs()
    _have_jobs_saved()
    now = time.gmtime()
    path = folder / f"{_setting('ClusterName')}-{time.strftime('%Y%m%dT%H%M%SZ', now)}{label}.tar.gz"
    draft = folder / f".{_setting('ClusterName')}.draft"
    for left in (draft, *folder.glob(".dump-*")):
        left.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            _write(file, folder, time.strftime("%Y-%m-%d %H:%M:%S UTC", now), waiting)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def _remove_oldest(made: Path, keep: int) -> None:
    """The one just made stays, even if a wrong clock has dated others later."""
    timed = made.parent.glob(f"{_setting('ClusterName')}-????????T??????Z-timer.tar.gz")
    for path in sorted(timed, key=lambda path: (path == made, path))[:-keep]:
        path.unlink()


def _mount_points(*table: str) -> list[str]:
    done = subprocess.run(
        ["findmnt", "--json", "--list", "--output=TARGET", *table], capture_output=True, check=False
    )
    # With no entry in fstab, it prints nothing and fails.
    if not done.stdout and "--fstab" not in table:
        raise Failure(f"findmnt failed: {done.stderr.decode(errors='replace').strip()}")
    listing = json.loads(done.stdout.decode(errors="replace") or '{"filesystems": []}')
    return [os.path.normpath(row["target"]) for row in listing["filesystems"]]


def _disk_of(folder: Path, earlier: str) -> str:
    """Its mount point. It fails if fstab has a disk there that is not mounted, or the earlier one is gone."""
    # Resolving wakes an automounter.
    real = (folder / "inside").resolve().parent
    mounted = _mount_points("--types=noautofs")
    for point in (earlier, *_mount_points("--fstab")):
        if real.is_relative_to(point) and point not in mounted:
            raise Failure(
                f"{point} is not mounted, so {folder} is on another disk than was meant. "
                f"Mount it, or if that disk is gone for good, take it out of /etc/fstab and remove {_STATUS}"
            )
    return max((point for point in mounted if real.is_relative_to(point)), key=len, default="/")


def _note(status: dict[str, Any]) -> None:
    draft = _STATUS.with_suffix(".new")
    draft.write_text(json.dumps(status))
    draft.replace(_STATUS)


def _work(settings: dict[str, Any], options: argparse.Namespace) -> None:
    folder = Path(settings["folder"])
    status = json.loads(_STATUS.read_text()) if _STATUS.exists() else {}
    if status.get("folder") != str(folder):
        status = {"format": 1, "folder": str(folder), "disk": "/", "failure": None}
    try:
        status["disk"] = _disk_of(folder, status["disk"])
        if not options.note_disk:
            folder.mkdir(parents=True, exist_ok=True)
            made = back_up(folder, "-timer" if options.timer else "")
            status["failure"] = None
            print(made)
            if options.timer:
                _remove_oldest(made, settings["keep"])
    except (Failure, OSError) as error:
        status["failure"] = str(error)
        raise
    finally:
        _note(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timer", action="store_true", help="also remove the timer's oldest archives")
    parser.add_argument("--note-disk", action="store_true", help="only note which disk the folder is on")
    options = parser.parse_args()
    os.umask(0o077)
    try:
        with (_RECORDS / "backup.json").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _work(json.load(lock), options)
    except (Failure, OSError) as error:
        sys.exit(f"No backup was made: {error}.")


if __name__ == "__main__":
    main()

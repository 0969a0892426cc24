"""Checks a backup from end to end. roles/backup/files/slurmwright_backup.py writes the format."""

import functools
import gzip
import hashlib
import json
import tarfile
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import Any, cast

from slurmwright._base.release import Release
from slurmwright._base.values import BadValue

FORMAT = 1
_MANIFEST = "manifest.json"
_CONFIG_FOLDERS = ("records/last-good", "etc")
_CONFIG_FILES = ("slurm.conf", "gres.conf", "cgroup.conf")
_USE_ANOTHER = "Use another copy, or an earlier backup."


@dataclass(frozen=True)
class Archive:
    sha256: str
    cluster: str
    release: Release
    made_at: str
    has_database: bool
    # Slurm's files as they were last proven, and as they were on the disk.
    configurations: list[dict[str, str]]

    @property
    def made_at_seconds(self) -> float:
        return datetime.strptime(self.made_at, "%Y-%m-%d %H:%M:%S UTC").replace(tzinfo=UTC).timestamp()


@functools.cache
def read_archive(path: str) -> Archive:
    try:
        manifest, checksums, texts = _read_members(path)
        with Path(path).open("rb") as file:
            whole = hashlib.file_digest(file, "sha256").hexdigest()
        if manifest["format"] != FORMAT:
            cause = f"{path} has format {manifest['format']}, and this release reads up to {FORMAT}"
            raise BadValue(cause, "Update Slurmwright.")
        listed = manifest["files"]
        if wrong := sorted(n for n in listed.keys() | checksums if listed.get(n) != checksums.get(n)):
            raise BadValue(f"{path} is damaged: {wrong[0]!r} does not match its manifest", _USE_ANOTHER)
        release = Release.parse(manifest["slurm"])
        sets = [texts[folder] for folder in _CONFIG_FOLDERS if "slurm.conf" in texts[folder]]
        return Archive(
            whole, manifest["cluster"], release, manifest["made_at"], "database.sql" in listed, sets
        )
    except BadValue:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        fix = "Name an archive on the machine that runs Ansible."
        raise BadValue(f"{path} cannot be read: {error.strerror}", fix) from None
    except (OSError, EOFError, zlib.error, tarfile.TarError, ValueError, KeyError, TypeError, AttributeError):
        raise BadValue(f"{path} is damaged, or is not a backup of ours", _USE_ANOTHER) from None


def _read_members(path: str) -> tuple[Any, dict[str, str], dict[str, dict[str, str]]]:
    manifest, checksums = None, {}
    texts: dict[str, dict[str, str]] = {folder: {} for folder in _CONFIG_FOLDERS}
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            content = archive.extractfile(member) if member.isfile() else None
            if content is None or name.is_absolute() or ".." in name.parts or member.name in checksums:
                raise tarfile.TarError(member.name)
            if member.name == _MANIFEST:
                manifest = json.load(content)
            elif str(name.parent) in texts and name.name in _CONFIG_FILES:
                data = content.read()
                checksums[member.name] = hashlib.sha256(data).hexdigest()
                texts[str(name.parent)][name.name] = data.decode(errors="replace")
            else:
                checksums[member.name] = hashlib.file_digest(
                    cast(BufferedReader, content), "sha256"
                ).hexdigest()
        # gzip compares its own checksum only at the very end.
        while stream.read(2**20):
            pass
    return manifest, checksums, texts

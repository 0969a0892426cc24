"""Checks a backup from end to end. roles/backup/files/slurmwright_backup.py writes the format."""

import functools
import gzip
import hashlib
import json
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from slurmwright._model.release import Release
from slurmwright._model.values import BadValue

FORMAT = 1
_MANIFEST = "manifest.json"
_USE_ANOTHER = "Use another copy, or an earlier backup."


@dataclass(frozen=True)
class Archive:
    sha256: str
    cluster: str
    release: Release
    made_at: str
    has_database: bool


@functools.cache
def read_archive(path: str) -> Archive:
    try:
        manifest, checksums = _read_members(path)
        with Path(path).open("rb") as file:
            whole = _sha256(file)
        if manifest["format"] != FORMAT:
            cause = f"{path} has format {manifest['format']}, and this release reads up to {FORMAT}"
            raise BadValue(cause, "Update Slurmwright.")
        listed = manifest["files"]
        if wrong := sorted(n for n in listed.keys() | checksums if listed.get(n) != checksums.get(n)):
            raise BadValue(f"{path} is damaged: {wrong[0]!r} does not match its manifest", _USE_ANOTHER)
        release = Release.parse(manifest["slurm"])
        return Archive(whole, manifest["cluster"], release, manifest["made_at"], "database.sql" in listed)
    except BadValue:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        fix = "Name an archive on the machine that runs Ansible."
        raise BadValue(f"{path} cannot be read: {error.strerror}", fix) from None
    except (OSError, EOFError, zlib.error, tarfile.TarError, ValueError, KeyError, TypeError, AttributeError):
        raise BadValue(f"{path} is damaged, or is not a backup of ours", _USE_ANOTHER) from None


def _read_members(path: str) -> tuple[Any, dict[str, str]]:
    manifest, checksums = None, {}
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            content = archive.extractfile(member) if member.isfile() else None
            if content is None or name.is_absolute() or ".." in name.parts or member.name in checksums:
                raise tarfile.TarError(member.name)
            if member.name == _MANIFEST:
                manifest = json.load(content)
            else:
                checksums[member.name] = _sha256(content)
        # gzip compares its own checksum only at the very end.
        while stream.read(2**20):
            pass
    return manifest, checksums


def _sha256(file: IO[bytes]) -> str:
    checksum = hashlib.sha256()
    while block := file.read(2**20):
        checksum.update(block)
    return checksum.hexdigest()

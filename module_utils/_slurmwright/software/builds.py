"""Builds a release tarball into an archive, which every host then unpacks."""

from __future__ import annotations

import hashlib
import os
import pwd
import shutil
import tempfile
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from ansible.module_utils._slurmwright.software.common import SoftwareError, call, require_space
from ansible.module_utils._slurmwright.software.tree import Prefix

_WORK = Path("/var/tmp")
_WORK_SPACE = 1.5e9
SPACE_INSTALLED = 200_000_000


def fetch(prefix: Prefix) -> bytes:
    source = prefix.plan["tarball"]
    assert source is not None
    require_space(_WORK, _WORK_SPACE, f"Make room to build {prefix} there.")
    try:
        with urlopen(Path(source).as_uri() if source.startswith("/") else source, timeout=60) as response:
            content: bytes = response.read()
    except (OSError, HTTPException) as error:
        fix = "Set source to a web address, or to a file on the controller."
        raise SoftwareError(f"{prefix}: {source} cannot be read: {error}. {fix}") from None
    if (checksum := hashlib.sha256(content).hexdigest()) != prefix.recipe["sha256"]:
        raise SoftwareError(
            f"{prefix}: the checksum of {source} is {checksum}, not {prefix.recipe['sha256']}. "
            "Compare both with the release's own page."
        )
    return content


def build(prefix: Prefix, tarball: bytes) -> None:
    with tempfile.TemporaryDirectory(prefix="slurmwright-build-", dir=_WORK) as folder:
        work = Path(folder)
        (work / "source.tar").write_bytes(tarball)
        options: dict[str, Any] = {
            "env": {"PATH": "/usr/bin:/bin", "HOME": folder, "TMPDIR": folder, "LC_ALL": "C"},
            "cwd": work,
        }
        # A tarball's scripts need not run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            shutil.chown(work, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        call(
            f"Unpacking {prefix}",
            "tar",
            "-xf",
            "source.tar",
            "--one-top-level=source",
            "--strip-components=1",
            **options,
        )
        options["cwd"] = work / "source"
        for step in (
            ["./configure", f"--prefix={prefix.env}", *prefix.recipe["configure"]],
            ["make", f"-j{len(os.sched_getaffinity(0))}"],
            ["make", "install", f"DESTDIR={work}/staged"],
            ["tar", "-czf", f"{work}/build.tar.gz", "-C", f"{work}/staged{prefix.env}", "."],
        ):
            call(f"Building {prefix} ({' '.join(step[:2])})", "nice", *step, **options)
        keep_archive(prefix, work / "build.tar.gz")


def keep_archive(prefix: Prefix, archive: Path) -> None:
    draft = prefix.archive.with_suffix(".new")
    shutil.copyfile(archive, draft)
    draft.replace(prefix.archive)


def unpack(prefix: Prefix) -> None:
    """Files that are there stay, since jobs may have them open."""
    prefix.env.mkdir(exist_ok=True)
    options = ("--no-same-owner", "--no-same-permissions", "--skip-old-files")
    call(f"Unpacking {prefix}", "tar", "-xzf", prefix.archive, *options, "-C", prefix.env)

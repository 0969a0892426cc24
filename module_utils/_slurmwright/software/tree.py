"""The layout of a software tree.

ROOT/.store/KEY/env/             what conda or `make install` made, with all its dependencies
ROOT/.store/KEY/view/            links to the files that users are to see
ROOT/.store/KEY/installed.json   written last, so a folder without it is half-made
ROOT/NAME/VERSION                a link to the view
ROOT/modulefiles/NAME/VERSION.lua
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.software.common import SoftwareError, call
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils._slurmwright.typed_dicts.software import PrefixPlan

FORMAT = 1


class Prefix:
    def __init__(self, root: Path, plan: PrefixPlan) -> None:
        self.plan = plan
        self.name = plan["name"]
        self.origin = plan["origin"]
        self.recipe = plan["recipe"]
        self.folder = root / ".store" / plan["key"]
        self.env = self.folder / "env"
        self.view = self.folder / "view"
        self.stamp = self.folder / "installed.json"
        self.archive = self.folder / "build.tar.gz"
        self._root = root
        # The version and the exact packages. The controller chooses them once, for every host.
        self.lock: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.name}/{self.label}" if self.label else self.name

    @property
    def label(self) -> str | None:
        label: str | None = self.plan["label"] or (self.lock or {}).get("version")
        return label

    @property
    def public(self) -> Path:
        return self._root / str(self)

    def inspect(self) -> str:
        """'whole', 'damaged' or 'missing'. Takes the lock from the stamp, if there is one."""
        _refresh(self._root, self.folder)
        text = read_text(self.stamp)
        if text is None:
            return "missing"
        try:
            stamp = json.loads(text)
            if stamp["format"] != FORMAT:
                raise SoftwareError(f"{self.stamp} has format {stamp['format']}. Update Slurmwright.")
            self.lock = stamp["lock"]
            return "whole" if all((self.folder / name).exists() for name in stamp["files"]) else "damaged"
        except (ValueError, KeyError, TypeError):
            return "damaged"

    def mark_whole(self) -> None:
        watched = [*self.view.rglob("*"), *self.env.glob("lib/*.so*"), self.archive]
        files = sorted(str(path.relative_to(self.folder)) for path in watched if path.exists())
        # Or a power cut could leave a stamp on files that never reached the disk.
        call("Writing to disk", "sync", "--file-system", self.folder)
        write_atomically(
            self.stamp, json.dumps({"format": FORMAT, "lock": self.lock, "files": files}).encode(), 0o644
        )


def _refresh(root: Path, folder: Path) -> None:
    """Listing a folder makes an NFS client forget that a name was missing a moment ago."""
    for parent in (root.parent, root, folder.parent, folder):
        with suppress(OSError):
            list(parent.iterdir())


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hosts that share the tree take turns. The lock ends with its process."""
    try:
        (root / ".store").mkdir(parents=True, exist_ok=True)
        # Private, or any user could hold it.
        handle = os.open(root / ".store/lock", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.lockf(handle, fcntl.LOCK_EX)
    except OSError as error:
        raise SoftwareError(
            f"{root} cannot be written and locked: {error.strerror}. Root on the controller must be able to "
            "write to slurm_software_root, and so must root on a host that has a tree of its own."
        ) from None
    try:
        yield
    finally:
        os.close(handle)

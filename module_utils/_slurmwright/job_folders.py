"""Tells whether the folder for jobs' temporary files is really local."""

from __future__ import annotations

from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.system import run


def server_of(folder: str) -> str | None:
    real = run("realpath", "--canonicalize-missing", folder, timeout=20).strip()
    holder = mounts.holder(real, mounts.parse(mounts.read_fstab()) | mounts.mounted())
    return str(holder.source) if holder and holder.is_remote else None

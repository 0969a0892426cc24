"""What a host says of itself, with no controller: who it is, which jobs it runs and whom it obeys."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.change.journal import CONFIG
from ansible.module_utils._slurmwright.system import Failed, NotInstalled, read_text, run

# Machines that were cloned from one image share the first, and containers share the second.
_IDENTITY_FILES = (Path("/etc/machine-id"), Path("/sys/class/dmi/id/product_uuid"))
# A configless node has only the second.
_SLURM_CONFS = (CONFIG / "slurm.conf", Path("/run/slurm/conf/slurm.conf"))


def identity() -> str:
    """A digest, since a machine id is not meant to leave its host."""
    parts = [(read_text(path) or "").strip() for path in _IDENTITY_FILES]
    return hashlib.sha256("/".join(["slurmwright", *parts]).encode()).hexdigest()[:16]


def running_jobs() -> list[str] | None:
    """Each step has a slurmstepd of root's, which outlives slurmd. None if the processes cannot be listed."""
    try:
        listing = run("ps", "--no-headers", "-ww", "--User=root", "--format=args")
    except Failed:
        return None
    return sorted(set(re.findall(r"(?m)^slurmstepd: \[(\d+)\.", listing)), key=int)


def controllers() -> list[str]:
    """The values of SlurmctldHost in this host's slurm.conf."""
    text = next(filter(None, map(read_text, _SLURM_CONFS)), "")
    return re.findall(r"(?im)^\s*SlurmctldHost\s*=\s*([^\s#]+)", text)


def unlisted_controllers_that_answer(listed: list[str]) -> list[str]:
    """Asked only if the inventory has dropped one, so that a thousand nodes do not ping on every run."""
    unlisted = [name for name in (host.partition("(")[0] for host in controllers()) if name not in listed]
    try:
        answers = slurm.ping() if unlisted else ""
    except NotInstalled:
        answers = ""
    return [name for name in unlisted if f" at {name} is UP" in answers]

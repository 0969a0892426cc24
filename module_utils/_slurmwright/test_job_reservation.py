"""Makes room for test jobs for a few seconds: a reservation, and a partition where the site's are closed."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.system import Failed, run, says_yes

_PREFIX = "slurmwright-proof-"
# What a partition shows if it takes a small job of the SlurmUser, whom AllowGroups and RootOnly let in.
_OPEN = {
    "State": ("UP",),
    "AllowAccounts": ("ALL",),
    "AllowQos": ("ALL",),
    "AllocNodes": ("ALL",),
    "QoS": ("N/A",),
    "MinNodes": ("0", "1"),
}


class NoAccessError(Exception):
    pass


def open_partitions() -> set[str]:
    """Also deletes a partition of ours that a killed run left, since it would not expire."""
    found = set()
    for line in slurm.ask("scontrol", "--all", "--oneliner", "show", "partitions").splitlines():
        fields = dict(re.findall(r"(\w+)=(\S*)", line))
        name = fields.get("PartitionName", "")
        if name.startswith(_PREFIX):
            if not Path("/proc", name.removeprefix(_PREFIX)).exists():
                # It may still hold that run's job. Only root and slurm can use it meanwhile.
                with suppress(Failed):
                    run("scontrol", "delete", f"PartitionName={name}")
        elif fields.get("MaxNodes") != "0" and all(fields.get(key) in fits for key, fits in _OPEN.items()):
            found.add(name)
    return found


def own_name() -> str:
    """Of the reservation and the partition. The doctor may be at work beside a run."""
    return f"{_PREFIX}{os.getpid()}"


@contextmanager
def reservation(nodes: list[str]) -> Iterator[str]:
    """Keeps users' jobs from starting on the nodes, and yields the user who may run test jobs there.

    With MAINT, its jobs ignore every other reservation. They also do not queue behind users' jobs.
    """
    name = f"ReservationName={own_name()}"
    terms = ["StartTime=now", "Duration=5", "Flags=MAINT,IGNORE_JOBS", f"Nodes={','.join(nodes)}"]
    # A site's own database may enforce associations and have none for slurm. Root always has one.
    for user in dict.fromkeys([slurm_user(), "root"]):
        try:
            run("scontrol", "create", "reservation", name, f"Users={user}", *terms)
            break
        except Failed as failure:
            complaint = failure.complaint
    else:
        raise NoAccessError(f"Slurm would not reserve it for a test job: {complaint}")
    try:
        yield user
    finally:
        with suppress(Failed):
            run("scancel", f"--reservation={own_name()}")
        _delete(name)


@contextmanager
def partition(nodes: list[str]) -> Iterator[None]:
    """One that only root and slurm may use."""
    if not nodes:
        yield
        return
    name = f"PartitionName={own_name()}"
    try:
        run("scontrol", "create", name, "Hidden=YES", "RootOnly=YES", f"Nodes={','.join(nodes)}")
    except Failed as failure:
        raise NoAccessError(f"Slurm would not make a partition for a test job: {failure.complaint}") from None
    try:
        yield
    finally:
        _delete(name)


def _delete(name: str) -> None:
    # Slurm refuses while a test job is still completing.
    deadline = time.monotonic() + 30
    while not says_yes("scontrol", "delete", name) and time.monotonic() < deadline:
        time.sleep(0.2)

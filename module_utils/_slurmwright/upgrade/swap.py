"""One host's swap from start to end. It runs apart from Ansible, so a run that dies does not stop it."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Callable

from ansible.module_utils._slurmwright.files import empty_folder
from ansible.module_utils._slurmwright.installation import OPEN_SWAP
from ansible.module_utils._slurmwright.package_tools import package_tools
from ansible.module_utils._slurmwright.process import detach
from ansible.module_utils._slurmwright.system import Refused, run
from ansible.module_utils._slurmwright.typed_dicts.upgrade import Swap
from ansible.module_utils._slurmwright.upgrade import clients, controller, packages, record, units
from ansible.module_utils._slurmwright.upgrade.record import Record

_LOCK = Path("/run/slurmwright-upgrade.lock")
_START_SECONDS = 60
# For an srun that began to wait after the run had looked.
_CLIENT_SECONDS = 60


@contextmanager
def _lock(mode: int) -> Iterator[None]:
    with _LOCK.open("a") as file:
        fcntl.flock(file, mode)
        yield


def is_running() -> bool:
    try:
        with _lock(fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def begin(swap: Swap) -> None:
    _apart(f"Upgrading Slurm from {swap['old_version']} to {swap['new_version']}.", lambda: upgrade(swap))


def take_up() -> bool:
    """A swap whose process died, or that could not go back. Returns whether there is one."""
    if is_running():
        return True
    if kept := record.load():
        _apart("Taking up an upgrade that was cut off.", lambda: settle(kept))
    else:
        record.forget_news()
    return kept is not None


def _apart(title: str, work: Callable[[], None]) -> None:
    def locked() -> None:
        with _lock(fcntl.LOCK_EX):
            os.umask(0o022)
            record.tell(title)
            try:
                with package_tools().lock():
                    work()
            # Whatever it is, the run that waits must hear of it.
            except Exception as error:
                record.tell_failure(str(error) or repr(error))

    record.forget_news()
    detach(locked)
    deadline = time.monotonic() + _START_SECONDS
    while not record.news()["lines"]:
        if time.monotonic() > deadline:
            raise Refused("The process that swaps Slurm did not start.")
        time.sleep(0.05)


def upgrade(swap: Swap) -> None:
    empty_folder(record.KEPT)
    kept = packages.keep_old(swap)
    record.save(kept)
    try:
        if swap["controller"]:
            controller.go_forward(kept, swap["controller"])
        else:
            _go_forward(kept)
    except Exception as error:
        record.tell("That failed. Going back.")
        try:
            outcome = _go_back(kept)
        except Exception as second:
            fix = "Mend that, and run upgrade.yml again. Until then, Slurm may be down on this host."
            raise Refused(f"{error}\nGoing back failed too: {second}\n  Fix: {fix}") from None
        raise Refused(f"{error}\n{outcome}") from None
    _close(kept)
    shutil.rmtree(record.FETCHED)
    record.tell(f"Slurm {swap['new_version']} is installed.")


def settle(kept: Record) -> None:
    record.tell(_go_back(kept))


def _go_forward(kept: Record) -> None:
    if not kept["swap"]["may_lose_jobs"]:
        clients.refuse(clients.wait_for_none(_CLIENT_SECONDS))
    # An old slurmd on new files would fail the jobs that start.
    for daemon in kept["swap"]["daemons"]:
        units.stop(daemon)
    packages.install_new(kept)
    for daemon in kept["swap"]["daemons"]:
        units.start(daemon)


def _go_back(kept: Record) -> str:
    swap, must_stay = kept["swap"], None
    try:
        if swap["controller"]:
            must_stay = controller.go_back(kept, swap["controller"])
        else:
            for daemon in swap["daemons"] if kept["to_undo"] else ():
                units.stop(daemon)
            packages.put_back_old(kept)
            for daemon in swap["daemons"]:
                units.start(daemon)
    except Exception:
        # A daemon that does not start on a host which is whole again is for site.yml to mend.
        if not kept["to_undo"]:
            _close(kept)
        raise
    _close(kept)
    if must_stay:
        return f"Slurm {swap['new_version']} stays, since {must_stay}."
    return f"This host runs Slurm {packages.version()}."


def _close(kept: Record) -> None:
    swap = kept["swap"]
    daemons = filter(None, [*swap["daemons"], swap["controller"] and swap["controller"]["slurmdbd"]])
    # A change of packages may have taken the links away.
    if names := [daemon["name"] for daemon in daemons]:
        run("systemctl", "enable", *names)
    OPEN_SWAP.unlink()

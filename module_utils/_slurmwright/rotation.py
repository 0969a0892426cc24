"""Changes a host's munge key in step with the controller.

munged holds one key, so the cluster is split until every host has switched. The controller's switch is the
one that counts: until the rotation ends, every other host keeps both keys, and takes whichever works.
"""

from __future__ import annotations

import contextlib
import re
import shutil
import time

from ansible.module_utils._slurmwright import lock, munge
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.process import exclusive
from ansible.module_utils._slurmwright.system import Result, read_text, run

_PAUSED = munge.ROTATION / "paused-partitions"
_LOOK_SECONDS = 10
_LONGEST_WATCH_SECONDS = 3600


def begin(new_key: bytes) -> None:
    with exclusive(munge.KEY.parent):
        munge.ROTATION.mkdir(mode=0o700, exist_ok=True)
        write_atomically(munge.ROTATION / "old", munge.KEY.read_bytes(), 0o400)
        write_atomically(munge.ROTATION / "new", new_key, 0o400)


def switch(which: str) -> Result:
    with exclusive(munge.KEY.parent):
        if not (munge.ROTATION / which).exists():
            return Result(True, "", "")
        key = (munge.ROTATION / which).read_bytes()
        if munge.KEY.read_bytes() == key and run("munge", "--no-input").ok:
            return Result(True, "", "")
        munge.install(key)
        run("systemctl", "reset-failed", "munge")
        return run("systemctl", "restart", "munge")


def pause_scheduling() -> None:
    """A job that was launched across the split would fail. Submissions go on."""
    listing = run("scontrol", "--all", "--oneliner", "show", "partitions").out
    names = re.findall(r"(?m)^PartitionName=(\S+) .* State=UP\b", listing)
    write_atomically(_PAUSED, " ".join([*(read_text(_PAUSED) or "").split(), *names]).encode(), 0o600)
    for name in names:
        run("scontrol", "update", f"PartitionName={name}", "State=DOWN")
    # Launches that are under way arrive first.
    time.sleep(2)


def resume_scheduling() -> None:
    for name in (read_text(_PAUSED) or "").split():
        run("scontrol", "update", f"PartitionName={name}", "State=UP")
    _PAUSED.unlink(missing_ok=True)


def end() -> None:
    with exclusive(munge.KEY.parent), contextlib.suppress(FileNotFoundError):
        resume_scheduling()
        shutil.rmtree(munge.ROTATION)


def follow_controller() -> None:
    deadline = time.monotonic() + _LONGEST_WATCH_SECONDS
    while _wait_for_the_end(_LOOK_SECONDS) and time.monotonic() < deadline:
        has_new = munge.KEY.read_bytes() == (munge.ROTATION / "new").read_bytes()
        for which in ("old", "new") if has_new else ("new", "old"):
            if run("sinfo", "--summarize", timeout=_LOOK_SECONDS).ok:
                break
            switch(which)


def resume_if_the_run_dies() -> None:
    while _wait_for_the_end(1):
        # The other hosts need this long to follow.
        if lock.renewed_at() is None and _wait_for_the_end(4 * _LOOK_SECONDS) and lock.renewed_at() is None:
            resume_scheduling()
            return


def _wait_for_the_end(seconds: int) -> bool:
    """Returns whether the rotation is still open."""
    for _ in range(seconds):
        if not munge.ROTATION.exists():
            return False
        time.sleep(1)
    return munge.ROTATION.exists()

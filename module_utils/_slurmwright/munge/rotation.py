"""Changes a host's munge key in step with the controller.

munged holds one key, so the cluster is split until every host has switched, and a job's srun would fail.
So the controller first stops jobs from starting, and waits for those that run. Its switch is the one that
counts: until the rotation ends, every other host keeps both keys, and takes whichever works.
"""

from __future__ import annotations

import re
import shutil
import time
from contextlib import suppress

from ansible.module_utils._slurmwright import jobs, lock, slurm
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.munge import munge_key
from ansible.module_utils._slurmwright.process import exclusive
from ansible.module_utils._slurmwright.system import Failed, Refused, read_text, run

# Words such as main=UP: the state that each partition is to get back.
_PAUSED = munge_key.ROTATION / "paused-partitions"
# Who held the cluster's lock when the partitions were paused.
_RUN = munge_key.ROTATION / "run"
_LOOK_SECONDS = 10
_RESUME_SECONDS = 20
_LONGEST_WATCH_SECONDS = 3600


def pause_scheduling() -> None:
    """Submissions go on. Raises slurm.NoAnswer."""
    # A partition in DRAIN still starts the jobs that it holds.
    running = {name: state for name, state in _partition_states().items() if state in ("UP", "DRAIN")}
    with exclusive(munge_key.KEY.parent):
        munge_key.ROTATION.mkdir(mode=0o700, exist_ok=True)
        write_atomically(_RUN, lock.holder().encode(), 0o600)
        words = [f"{name}={state}" for name, state in {**_paused(), **running}.items()]
        write_atomically(_PAUSED, " ".join(words).encode(), 0o600)
        for name in running:
            _set_state(name, "DOWN")


def _partition_states() -> dict[str, str]:
    listing = slurm.ask("scontrol", "--all", "--oneliner", "show", "partitions")
    return dict(re.findall(r"(?m)^PartitionName=(\S+) .* State=(\w+)", listing))


def _set_state(partition: str, state: str) -> None:
    slurm.ask("scontrol", "update", f"PartitionName={partition}", f"State={state}")


def _paused() -> dict[str, str]:
    words = (word.partition("=") for word in (read_text(_PAUSED) or "").split())
    return {name: state or "UP" for name, _, state in words}


def running_jobs() -> list[str]:
    """All that have left the waiting line and not yet ended. Raises slurm.NoAnswer."""
    rows = (row.split("|") for row in slurm.queue("%T|%N|%i (%u, %L left)").splitlines())
    return [job for state, nodes, job in rows if jobs.true_state(state, nodes) not in jobs.WAITING]


def _resume_scheduling() -> None:
    """If that fails for good, the note of what is paused stays for the next try."""
    paused, deadline = _paused(), time.monotonic() + _RESUME_SECONDS
    while paused:
        try:
            for name, state in _partition_states().items():
                if state == "DOWN" and name in paused:
                    _set_state(name, paused[name])
            break
        except slurm.NoAnswer as error:
            if time.monotonic() > deadline:
                raise Refused(
                    f"No job starts yet in {', '.join(paused)}, since slurmctld does not take the partitions "
                    f"up again: {error}\n  Fix: Run site.yml."
                ) from None
            time.sleep(1)
    _PAUSED.unlink(missing_ok=True)


def begin(new_key: bytes) -> None:
    with exclusive(munge_key.KEY.parent):
        munge_key.ROTATION.mkdir(mode=0o700, exist_ok=True)
        write_atomically(munge_key.ROTATION / "old", munge_key.KEY.read_bytes(), 0o400)
        write_atomically(munge_key.ROTATION / "new", new_key, 0o400)


def switch(which: str) -> bool:
    """Returns whether munged runs."""
    with exclusive(munge_key.KEY.parent):
        if not (munge_key.ROTATION / which).exists():
            return True
        key = (munge_key.ROTATION / which).read_bytes()
        if munge_key.KEY.read_bytes() == key and munge_key.munged_holds_key():
            return True
        munge_key.install(key)
        try:
            run("systemctl", "reset-failed", "munge")
            run("systemctl", "restart", "munge")
        except Failed:
            return False
    return True


def end() -> None:
    """Lets jobs start again, and forgets the key that is not in use."""
    with exclusive(munge_key.KEY.parent):
        _resume_scheduling()
        if munge_key.ROTATION.exists():
            shutil.rmtree(munge_key.ROTATION)


def give_up() -> None:
    """Like `end`, but keys that were handed out stay, so that the next site.yml tidies up."""
    if not (munge_key.ROTATION / "new").exists():
        end()
        return
    with exclusive(munge_key.KEY.parent):
        _resume_scheduling()


def follow_controller() -> None:
    deadline = time.monotonic() + _LONGEST_WATCH_SECONDS
    while _wait_for_the_end(_LOOK_SECONDS) and time.monotonic() < deadline:
        has_new = munge_key.KEY.read_bytes() == (munge_key.ROTATION / "new").read_bytes()
        for which in ("old", "new") if has_new else ("new", "old"):
            if not _is_turned_away():
                break
            switch(which)


def _is_turned_away() -> bool:
    """A controller that is only away is no reason to try the other key, under jobs that run again."""
    try:
        run("sinfo", "--summarize")
    except Failed as failure:
        return bool(re.search("(?i)authentication|Zero Bytes", failure.err))
    return False


def resume_if_the_run_dies() -> None:
    while _wait_for_the_end(1):
        # The other hosts need this long to follow.
        if is_abandoned() and _wait_for_the_end(4 * _LOOK_SECONDS) and is_abandoned():
            with suppress(Refused):
                give_up()
                return


def is_abandoned() -> bool:
    """Whether the run that paused the partitions has lost the lock."""
    return lock.renewed_at() is None or lock.holder() != read_text(_RUN)


def _wait_for_the_end(seconds: int) -> bool:
    """Returns whether the rotation is still open."""
    for _ in range(seconds):
        if not munge_key.ROTATION.exists():
            return False
        time.sleep(1)
    return munge_key.ROTATION.exists()

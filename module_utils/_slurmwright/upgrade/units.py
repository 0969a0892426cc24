"""Stops and starts Slurm's daemons during a swap."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright.daemon import Daemon
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.installation import OPEN_SWAP
from ansible.module_utils._slurmwright.system import MARKER
from ansible.module_utils._slurmwright.typed_dicts.upgrade import DaemonToSwap

# An assertion would fail the scripts of Debian 12's packages.
_BLOCK = f"{MARKER} Run playbooks/upgrade.yml to finish.\n[Unit]\nConditionPathExists=!{OPEN_SWAP}\n"


def _block_of(daemon: DaemonToSwap) -> Path:
    """It sorts after our other drop-in, which clears slurmd's conditions."""
    return Path(f"/etc/systemd/system/{daemon['name']}.service.d/upgrade-by-slurmwright.conf")


def stop(daemon: DaemonToSwap) -> None:
    """Until `start`, no package's script, reboot or admin can start it on data of another version."""
    write_atomically(_block_of(daemon), _BLOCK.encode(), 0o644)
    Daemon(daemon["name"], daemon["log_file"]).take(["daemon-reload", "stop"])


def start(daemon: DaemonToSwap) -> None:
    """Does nothing to one that runs."""
    _block_of(daemon).unlink(missing_ok=True)
    unit = Daemon(daemon["name"], daemon["log_file"], daemon["port"])
    unit.take(["daemon-reload", "start"])
    unit.wait()

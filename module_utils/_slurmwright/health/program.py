"""Checks this node's GPUs, mounts and disks. A fault drains it.

A healthy node is resumed from that drain, and from the DOWN that Slurm gives one that rebooted.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from ansible.module_utils._slurmwright import slurm
from ansible.module_utils._slurmwright.health import cards, disks, xids
from ansible.module_utils._slurmwright.health.faults import Fault, Remedy, describe, how_it_failed
from ansible.module_utils._slurmwright.repair import on_node
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import STATE, Failed, Refused, run
from ansible.module_utils._slurmwright.typed_dicts.health import Checks, HealthSettings

_SETTINGS = STATE / "health.json"
_SCONTROL_SECONDS = 15
# Slurm's reasons for a node that it set down by itself. From 23.11 on, they may follow an older reason.
_WAS_AWAY = re.compile(r"(.* : )?(Not responding|Node unexpectedly rebooted)|slurmwright: .*")
_RETURN_SECONDS = 600


def find_faults(wanted: Checks, may_write: bool) -> list[Fault]:
    try:
        mounts = [*disks.needed_mounts(), *wanted["mounts"]]
    except Failed as failure:
        return [Fault(f"findmnt {how_it_failed(failure)}")]
    expected = wanted["cards"]
    checks = [
        *[partial(xids.check_xids, expected, wanted["ignored_cards"], may_write)] * bool(expected),
        partial(cards.check_cards, expected, wanted["devices"]),
        partial(cards.check_slices, expected),
        *(partial(disks.check_mount, point) for point in dict.fromkeys(mounts)),
        *(partial(disks.check_disk, folder, wanted["disk_percent"]) for folder in wanted["disks"]),
    ]
    with ThreadPoolExecutor(len(checks)) as pool:
        faults = [fault for found in pool.map(lambda check: check(), checks) for fault in found]
    # A reset would destroy a card's slices, which only a boot makes again.
    sliced = [card["bus"] for card in expected if card["slices"]]
    return [
        fault._replace(remedy=max(fault.remedy, Remedy.REBOOT)) if fault.card in sliced else fault
        for fault in faults
    ]


def next_state(node: NodeState, ours: str, faults: str, may_return: bool) -> list[str]:
    """What to tell scontrol. `ours` is how our reasons begin."""
    is_ours = "DRAIN" in node.flags and node.reason.startswith(ours)
    is_drained = bool(node.flags & {"DRAIN", "FAIL"})
    was_away = "DOWN" in node.flags and not is_drained and bool(_WAS_AWAY.fullmatch(node.reason))
    if not faults:
        is_due = is_ours or (was_away and may_return)
        return [f"State={'RESUME' if 'DOWN' in node.flags else 'UNDRAIN'}"] if is_due else []
    is_free = was_away or not (is_drained or "DOWN" in node.flags)
    reason = slurm.as_reason(ours + faults)
    return ["State=DRAIN", f"Reason={reason}"] if is_free or (is_ours and node.reason != reason) else []


def _scontrol(*words: str) -> str:
    return run("scontrol", *words, timeout=_SCONTROL_SECONDS, env={"SLURM_TIME_FORMAT": "%s"})


def _state_of(name: str) -> NodeState:
    return slurm.parse_nodes(_scontrol("show", "node", name))[name]


def _slurmd_start() -> int:
    """When systemd began to start slurmd, in whole seconds by this node's clock, as SlurmdStartTime is."""
    since_boot = run("systemctl", "show", "--value", "--property=InactiveExitTimestampMonotonic", "slurmd")
    return int(time.time() - time.monotonic() + int(since_boot) / 1e6)


def _wait_for_registration(name: str) -> None:
    """Only then does slurmctld know that the node has rebooted, and set it down."""
    deadline = time.monotonic() + _RETURN_SECONDS
    while time.monotonic() < deadline:
        with suppress(Failed):
            node = _state_of(name)
            if node.started and int(node.started) >= _slurmd_start() and "NOT_RESPONDING" not in node.flags:
                return
        time.sleep(2)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="slurmwright-health", description=__doc__)
    parser.add_argument("--report", action="store_true", help="only print the faults, and exit 1 if any")
    parser.add_argument("--after-start", action="store_true", help="first wait until slurmd has registered")
    parser.add_argument("--clear-xids", action="store_true", help="first forget the Xid errors so far")
    parser.add_argument("--reset-cards", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if os.geteuid() and not options.report:
        parser.error("run it as root, or with --report")
    return options


def _reset_cards(name: str, faults: list[Fault]) -> int:
    try:
        on_node.reset_cards(name, faults)
    except (Refused, slurm.NoAnswer) as failure:
        print(failure, file=sys.stderr)
        return 2
    return 0


def main() -> int:
    options = _arguments()
    # slurmd gives it none.
    os.environ["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
    settings: HealthSettings = json.loads(_SETTINGS.read_text())
    name = settings["node"]
    if options.after_start:
        _wait_for_registration(name)
    if options.clear_xids:
        xids.clear()
    faults = find_faults(settings["checks"], not options.report) if settings["checks"] else []
    if faults:
        print(describe(faults))
    if options.report:
        return int(bool(faults))
    if options.reset_cards:
        return _reset_cards(name, faults)
    try:
        node = _state_of(name)
        update = next_state(node, settings["reason"], describe(faults), settings["may_return"])
        if update := update or on_node.follow_repair(node, describe(faults), options.after_start):
            _scontrol("update", f"NodeName={name}", *update)
    except Failed as failure:
        print(f"{failure.command.split()[0]} {how_it_failed(failure)}", file=sys.stderr)
        return 2
    return 0

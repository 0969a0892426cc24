"""Finds Xid errors in the kernel's log. One counts until a reboot, a repair or `--clear-xids`."""

from __future__ import annotations

import re
import time
from pathlib import Path

from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.gpus.smi import bus_address
from ansible.module_utils._slurmwright.health.cards import name_card, remedy_for
from ansible.module_utils._slurmwright.health.faults import CHECK_SECONDS, Fault, Remedy, how_it_failed
from ansible.module_utils._slurmwright.system import Failed, read_json, run
from ansible.module_utils._slurmwright.typed_dicts.health import ExpectedCard

# The log may be rotated, so what was found in it is kept.
MEMORY = Path("/run/slurmwright-xids.json")
# Without that, older errors count as dealt with. The first check after a boot comes within minutes.
_FIRST_LOOK_SECONDS = 24 * 3600
# Any other code leaves the node in service: 13, 31 and 43 are a program's own bugs, and the card recovers
# from 45, 63, 92 and 94 or shows what it needs in its own report.
_XIDS = {
    48: ("a double-bit ECC error", Remedy.PERSON),
    62: ("its microcontroller has halted", Remedy.RESET),
    64: ("bad memory could not be retired", Remedy.RESET),
    74: ("an NVLink error", Remedy.PERSON),
    79: ("it has fallen off the bus", Remedy.REBOOT),
    95: ("an uncontained ECC error", Remedy.RESET),
    109: ("a context switch timed out", Remedy.RESET),
    119: ("its firmware does not answer", Remedy.RESET),
    120: ("an error in its firmware", Remedy.RESET),
    140: ("an unrecovered ECC error", Remedy.RESET),
    143: ("it failed to initialise", Remedy.RESET),
}
_NAMES_AN_ACTION = 154
# From the line's start, since a program's own name may follow.
_LINE = re.compile(r"(?m)^NVRM: Xid \(PCI:([0-9a-fA-F]+:[0-9a-fA-F]+:[0-9a-fA-F]+)[^)]*\): (\d+),(.*)")
_NEW_ACTION = re.compile(r" to 0x[0-9a-f]+ \(([^)]+)\)")


def found_in(log: str) -> dict[str, list[tuple[str, int]]]:
    """The cause and the remedy of each error that drains a node, by the card's bus address."""
    found: dict[str, list[tuple[str, int]]] = {}
    for address, code, rest in _LINE.findall(log):
        action = _NEW_ACTION.search(rest) if int(code) == _NAMES_AN_ACTION else None
        meaning = (
            (action[1], remedy_for(action[1])) if action and action[1] != "None" else _XIDS.get(int(code))
        )
        if meaning:
            found.setdefault(bus_address(address), []).append((f"Xid {code}, {meaning[0]}", meaning[1]))
    return found


def check_xids(expected: list[ExpectedCard], ignored: list[str], may_write: bool) -> list[Fault]:
    """`ignored` holds the bus addresses of the cards that Slurm does not have."""
    now = time.time()
    kept = read_json(MEMORY) or {"since": now - _FIRST_LOOK_SECONDS, "cards": {}}
    try:
        since = f"--since=@{kept['since']:.6f}"
        log = run("journalctl", "--dmesg", "--quiet", "--output=cat", since, timeout=CHECK_SECONDS)
    except Failed as failure:
        return [Fault(f"journalctl --dmesg {how_it_failed(failure) or 'fails'}")]
    cards: dict[str, dict[str, int]] = kept["cards"]
    for bus, errors in found_in(log).items():
        cards.setdefault(bus, {}).update(errors)
    if may_write:
        # journald may still be writing the last lines.
        write_record(MEMORY, {"since": max(now - 60, kept["since"]), "cards": cards})
    return [
        Fault(f"{name_card(bus, expected)}: {cause}", Remedy(remedy), bus)
        for bus, errors in cards.items()
        if bus not in ignored
        for cause, remedy in errors.items()
    ]


def clear() -> None:
    write_record(MEMORY, {"since": time.time(), "cards": {}})

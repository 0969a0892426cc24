"""Compares a node's MIG slices with the inventory's, and makes them: in a run, and again at each boot."""

from __future__ import annotations

import sys
from pathlib import Path

from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.gpus import mig_layout, smi
from ansible.module_utils._slurmwright.gpus.smi import Card
from ansible.module_utils._slurmwright.system import STATE, Failed, Refused, read_json, read_text, run
from ansible.module_utils._slurmwright.typed_dicts.probe import MigProbe

# The cards that we have sliced. Any other card in MIG mode is the site's, and is left alone.
RECORD = STATE / "mig.json"
_LAST_FAILURE = Path("/run/slurmwright-mig-failure")

# Each card's profiles, by its bus address. A card with none is to be whole.
Wanted = dict[str, list[str]]


def recorded() -> Wanted:
    return dict((read_json(RECORD) or {}).get("cards", {}))


def wanted_of(layout: dict[str, list[str]], cards: list[Card]) -> Wanted:
    """`layout` is slurm_mig, by nvidia-smi's index or `all`. A card of ours that it omits is to be whole."""
    numbered = {int(key): slices for key, slices in layout.items() if key != "all"}
    if beyond := sorted(index for index in numbered if index >= len(cards)):
        raise Refused(f"there is no card {beyond[0]}: nvidia-smi numbers {len(cards)} cards, from 0")
    capable = [card for card in cards if card.says("mig_mode/current_mig") in ("Enabled", "Disabled")]
    if layout.get("all") and not capable:
        raise Refused("none of its cards has MIG")
    wanted: Wanted = {card.bus: [] for card in cards if card.bus in recorded()}
    wanted |= {card.bus: layout["all"] for card in capable if "all" in layout}
    wanted |= {cards[index].bus: slices for index, slices in numbered.items()}
    return {bus: sorted(slices) for bus, slices in wanted.items()}


def steps_to(wanted: Wanted, cards: list[Card]) -> dict[str, list[str]]:
    """The slices to create on each card that is not as wanted. Refuses a layout that cannot be made."""
    present = smi.slices_of(cards)
    return {
        card.bus: mig_layout.place(slices, mig_layout.profiles_of(index), f"card {index} ({card.name})")
        if slices
        else []
        for index, card in enumerate(cards)
        if (slices := wanted.get(card.bus)) is not None
        and (card.is_in_mig_mode, present[card.bus]) != (bool(slices), slices)
    }


def probe(layout: dict[str, list[str]], cards: list[Card]) -> MigProbe:
    found: MigProbe = {"wanted": {}, "is_due": False, "refusal": None, "failure": read_text(_LAST_FAILURE)}
    try:
        found["wanted"] = wanted_of(layout, cards)
        found["is_due"] = bool(found["wanted"] and steps_to(found["wanted"], cards))
    except Refused as refusal:
        found["refusal"] = str(refusal)
    return found


def remember(wanted: Wanted, is_made: bool) -> None:
    """A card that is to be whole stays ours until it is."""
    kept = {bus: slices for bus, slices in wanted.items() if slices or not is_made}
    if kept:
        write_record(RECORD, {"cards": kept})
    else:
        RECORD.unlink(missing_ok=True)


def make(wanted: Wanted) -> str | None:
    """Returns what went wrong. Nothing may be using the cards."""
    _LAST_FAILURE.unlink(missing_ok=True)
    try:
        for bus, slices in steps_to(wanted, smi.report().cards).items():
            _slice(bus, slices)
        if left := steps_to(wanted, smi.report().cards):
            raise Refused(f"the card {next(iter(left))} does not show the slices that were made")
    except Refused as failure:
        _LAST_FAILURE.write_text(str(failure))
        return str(failure)
    return None


def _card_at(bus: str) -> Card:
    if card := next((card for card in smi.report().cards if card.bus == bus), None):
        return card
    raise Refused(f"nvidia-smi no longer shows the card {bus}")


def _slice(bus: str, slices: list[str]) -> None:
    before = _card_at(bus)
    # By UUID, since a change of mode may renumber the cards.
    card = ("-i", before.uuid)
    for destroy in ("-dci", "-dgi") if before.is_in_mig_mode else ():
        try:
            run("nvidia-smi", "mig", *card, destroy)
        except Failed as failure:
            if failure.status != mig_layout.NOT_FOUND:
                raise
    if before.is_in_mig_mode != bool(slices):
        run("nvidia-smi", *card, "-mig", str(int(bool(slices))), timeout=300)
    if _card_at(bus).is_in_mig_mode != bool(slices):
        raise Refused(f"the card {bus} takes its new MIG mode only at a reboot")
    if slices:
        run("nvidia-smi", "mig", *card, "-cgi", ",".join(slices), "-C", timeout=300)


def main() -> int:
    """At boot. Slices never outlast one."""
    failure = make(recorded())
    if failure:
        print(failure, file=sys.stderr)
    return int(bool(failure))

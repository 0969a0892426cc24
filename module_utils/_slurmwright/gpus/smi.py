"""Reads what nvidia-smi says of the cards."""

from __future__ import annotations

import re
from typing import NamedTuple
from xml.etree import ElementTree

from ansible.module_utils._slurmwright.system import Refused, run


class Unreadable(Refused):
    pass


class Card(NamedTuple):
    minor: int
    name: str
    # As the kernel's log has it, such as 0000:05:00.
    bus: str
    # Its part of the full report.
    element: ElementTree.Element

    def says(self, path: str) -> str:
        return self.element.findtext(path, "").strip()

    @property
    def uuid(self) -> str:
        return self.says("uuid")

    @property
    def is_in_mig_mode(self) -> bool:
        return self.says("mig_mode/current_mig") == "Enabled"

    @property
    def memory_mb(self) -> int:
        """0 if the card does not say."""
        size = re.fullmatch(r"([0-9]+) MiB", self.says("fb_memory_usage/total"))
        return int(size[1]) if size else 0


class Report(NamedTuple):
    driver_version: str | None
    # In the order of the PCI bus, which gives nvidia-smi's index.
    cards: list[Card]


def report(timeout: float = 120) -> Report:
    """Only the full report has the minor number. Raises Failed or Unreadable."""
    return parse_report(run("nvidia-smi", "-q", "-x", timeout=timeout))


def parse_report(text: str) -> Report:
    # A warning, such as one about a corrupted infoROM, may stand before or after the XML.
    document = re.search(r"(?s)<nvidia_smi_log>.*</nvidia_smi_log>", text)
    version = re.search(r"<(?:driver|kmd)_version>([0-9.]+)<", text)
    try:
        cards = [
            Card(
                int(gpu.findtext("minor_number", "")),
                gpu.findtext("product_name", "").strip(),
                bus_address(gpu.get("id", "")),
                gpu,
            )
            for gpu in ElementTree.fromstring(document[0] if document else "").findall("gpu")
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise Unreadable(f"nvidia-smi's report cannot be read: {error}") from None
    return Report(version[1] if version else None, cards)


def bus_address(text: str) -> str:
    """00000000:3B:00.0 gives 0000:3b:00."""
    domain, bus, device = (int(part, 16) for part in text.partition(".")[0].split(":"))
    return f"{domain:04x}:{bus:02x}:{device:02x}"


class Listed(NamedTuple):
    uuid: str
    # The profile and the UUID of each of its MIG slices.
    slices: list[tuple[str, str]]


def listing(timeout: float = 120) -> list[Listed]:
    """Each card, in the same order. The full report does not name the slices' profiles."""
    parts = re.split(r"(?m)^GPU \d+: .*\(UUID: (\S+)\)$", run("nvidia-smi", "-L", timeout=timeout))
    return [
        Listed(uuid, re.findall(r"(?m)^\s+MIG (\S+)\s+Device.*\(UUID: (\S+)\)", below))
        for uuid, below in zip(parts[1::2], parts[2::2])
    ]


def slices_of(cards: list[Card]) -> dict[str, list[str]]:
    """The profiles of each card's slices, sorted, by its bus address."""
    listed = {each.uuid: each.slices for each in listing()} if any(c.is_in_mig_mode for c in cards) else {}
    return {card.bus: sorted(profile for profile, _ in listed.get(card.uuid, ())) for card in cards}


def devices(ignored: list[str]) -> tuple[dict[str, str], list[str]]:
    """The UUID of each whole card and each MIG slice, by a label, and then the UUIDs of the whole cards.

    `ignored` holds the bus addresses of cards to leave out.
    """
    slices = {each.uuid: each.slices for each in listing()}
    cards = {f"/dev/nvidia{card.minor}": card for card in report().cards if card.bus not in ignored}
    whole = {file: card.uuid for file, card in cards.items() if not card.is_in_mig_mode}
    return whole | {
        f"{file}, slice {number}": uuid
        for file, card in cards.items()
        for number, (_, uuid) in enumerate(slices.get(card.uuid, ()))
    }, list(whole.values())

"""A node's detected NVIDIA cards, and the GPU types that Slurm knows them by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from slurmwright._base.grouping import grouped

_BRAND_WORDS = ("nvidia", "geforce", "tesla", "quadro", "grid")
_MODEL_SUFFIXES = {"ti", "super", "ada", "d"}
_DISPLAY_MEMORY_MB = 4096


@dataclass(frozen=True)
class Card:
    minor: int
    name: str
    mig: bool = False
    # The profiles of its MIG slices.
    slices: tuple[str, ...] = ()
    # Its PCI address. nvidia-smi and NVML number the cards in this order.
    bus: str = ""
    memory_mb: int = 0
    # The sockets that it is near, and whether it is near all of their CPUs.
    sockets: tuple[int, ...] = ()
    fills_sockets: bool = False
    # It keeps this for good, since users' scripts and limits name it. See `with_types`.
    given_type: str | None = None
    is_for_display: bool = False

    @classmethod
    def from_data(cls, data: Any) -> "Card":
        """As the probe or the record has it. Older records have only the first three fields."""
        return cls(
            minor=int(data["minor"]),
            name=str(data["name"]),
            mig=bool(data["mig"]),
            slices=tuple(map(str, data.get("slices", ()))),
            bus=str(data.get("bus", "")),
            memory_mb=int(data.get("memory_mb", 0)),
            sockets=tuple(map(int, data.get("sockets", ()))),
            fills_sockets=bool(data.get("fills_sockets")),
            given_type=data.get("given_type"),
            is_for_display=bool(data.get("is_for_display")),
        )

    @property
    def file(self) -> str:
        return f"/dev/nvidia{self.minor}"

    @property
    def type(self) -> str:
        return self.given_type or self.model

    @property
    def model(self) -> str:
        """The name that people would write: 'Tesla V100-SXM2-16GB' gives v100."""
        parts = [part for part in re.findall(r"[a-z0-9]+", self.name.lower()) if part not in _BRAND_WORDS]
        for index, part in enumerate(parts):
            if part[-1].isdigit() or re.search(r"[0-9]{2}", part):
                # A bare number needs its series (gtx1070); a6000 speaks for itself.
                series = parts[:index] if part[0].isdigit() else []
                suffixes = [word for word in parts[index + 1 : index + 3] if word in _MODEL_SUFFIXES]
                return "".join([*series, part, *suffixes])
        return "".join([part for part in parts if part != "gtx"][:2]) or "nvidia"

    @property
    def nvml_name(self) -> str:
        """As Slurm's NVML plugin spells it. The plugin finds a card only by a Type that is part of this."""
        return self.name.lower().replace(" ", "_")

    @property
    def product(self) -> str:
        """Such as a100-sxm4-80gb. Without the brand, which some drivers add and others do not."""
        plain = re.sub(r"[^a-z0-9_.+-]", "", self.nvml_name)
        return re.sub(rf"^(({'|'.join(_BRAND_WORDS)})_)*[_.+-]*", "", plain) or self.model


def types_of(cards: Iterable[Card], known: Iterable[Card]) -> dict[str, str]:
    """The type of each product in a cluster. `known` holds the cards of its record, which keep theirs.

    A new product gets its model's name, such as a100, unless another product is of that model too.
    """
    types = {card.product: card.type for card in known}
    products = {card.product: card for card in (*known, *cards)}
    of_model = grouped((card.model, product) for product, card in products.items())
    for product, card in sorted(products.items()):
        names = [card.model] * (len(of_model[card.model]) == 1) + [product, f"nvidia_{product}"]
        types.setdefault(product, next((name for name in names if name not in types.values()), product))
    return types


def with_types(cards: tuple[Card, ...], recorded: Iterable[Card], types: dict[str, str]) -> tuple[Card, ...]:
    """One node's cards. A display card that Slurm has had so far stays one of its GPUs."""
    in_use = {card.product for card in recorded if not card.is_for_display}
    largest = max((card.memory_mb for card in cards), default=0)

    def is_for_display(card: Card) -> bool:
        is_small = 0 < card.memory_mb <= _DISPLAY_MEMORY_MB and largest > 2 * card.memory_mb
        return card.product not in in_use and ("display" in card.product or is_small)

    return tuple(
        replace(card, given_type=types[card.product], is_for_display=is_for_display(card)) for card in cards
    )

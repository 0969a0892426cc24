"""slurm_mig: the MIG slices that a node's cards are to have."""

import re
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import structure, words
from slurmwright._base.values import BadValue

# The profiles of each card, by nvidia-smi's index or `all`. A card with none is to be whole.
Layout = dict[str, list[str]]

_MOST_SLICES = 7
_EXAMPLE = "Write it like {0: [3g.20gb, 3g.20gb]} or {all: {1g.10gb: 7}}."


def read_layout(value: Any) -> Layout:
    given = structure(value)
    if values.is_off(given) or given == []:
        return {}
    if not isinstance(given, dict):
        raise BadValue("it does not say which card is meant", _EXAMPLE)
    layout: Layout = {}
    for typed, slices in given.items():
        key = str(typed).strip().lower()
        values.like(key, "all|[0-9]{1,3}", "a card's number in nvidia-smi, or all", _EXAMPLE)
        key = key.lstrip("0") or "0"
        if key in layout:
            raise BadValue(f"the card {key} is given twice", "Keep one.")
        layout[key] = _read_slices(slices)
    return layout


def _read_slices(given: Any) -> list[str]:
    if values.is_empty(given) or values.is_off(given):
        return []
    if isinstance(given, dict):
        counts = [(name, values.whole_number(count, high=_MOST_SLICES)) for name, count in given.items()]
        given = [name for name, count in counts for _ in range(count)]
    slices = [_profile(word) for word in words(given) if word.lower() != "mig"]
    if len(slices) > _MOST_SLICES:
        raise BadValue(f"a card takes {_MOST_SLICES} slices at most, not {len(slices)}", "Take some out.")
    return sorted(slices)


def _profile(word: str) -> str:
    if not re.fullmatch(r"[1-8]g\.[0-9]{1,3}gb", word.lower()):
        fix = "Write a name such as 3g.20gb, with no suffix. nvidia-smi mig -lgip lists them."
        raise BadValue(f"{word!r} is not a MIG profile", fix)
    return word.lower()

"""Compares dotted versions, such as those of CUDA and NVIDIA's driver."""

import re

Version = tuple[int, ...]


def parse(text: str) -> Version:
    """The leading numbers: '12.9.1-ucx' gives (12, 9, 1)."""
    match = re.match(r"[0-9]+(\.[0-9]+)*", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def is_within(version: str, oldest: str, newest: str | None) -> bool:
    """Both ends count, and `newest` takes in its own patch releases."""
    own = parse(version)
    return own >= parse(oldest) and (newest is None or own[: len(parse(newest))] <= parse(newest))


def starts_with(version: str, wanted: str) -> bool:
    return parse(version)[: len(parse(wanted))] == parse(wanted)

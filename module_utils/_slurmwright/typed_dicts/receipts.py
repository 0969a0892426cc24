"""What a host keeps of a role that has run."""

from __future__ import annotations

from typing import TypedDict


class Receipt(TypedDict):
    role: str
    digest: str
    # For each kind of item, their names.
    measure: dict[str, list[str]]

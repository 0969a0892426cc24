"""What the import tells the admin, so that nothing is dropped or changed in silence."""

from collections.abc import Iterable
from enum import Enum

from slurmwright._base.faults import name_hosts


class Kind(Enum):
    LEFT = "Left for you"
    UNTIDY = "Untidy, and kept as Slurm reads it"
    TRANSLATED = "Translated"
    DROPPED = "Dropped"
    FILES = "Named but not imported; they stay on the hosts as they are"
    STAYS = "Not in the inventory, which cannot say it; it stays in Slurm as it is"
    DEFAULTS = (
        "Slurmwright's defaults would differ, so the inventory turns them off; remove a line to take one"
    )


class Notes:
    def __init__(self) -> None:
        self._notes: dict[Kind, dict[str, list[str]]] = {kind: {} for kind in Kind}

    def add(self, kind: Kind, text: str, nodes: Iterable[str] = ()) -> None:
        self._notes[kind].setdefault(text if text.isprintable() else ascii(text)[1:-1], []).extend(nodes)

    def lines(self) -> list[str]:
        lines = []
        for kind, notes in self._notes.items():
            lines += [f"{kind.value}:"] * bool(notes)
            lines += [
                f"- {name_hosts(nodes)}: {text}" if nodes else f"- {text}" for text, nodes in notes.items()
            ]
        return lines

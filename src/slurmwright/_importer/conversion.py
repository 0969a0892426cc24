"""Turns a record's values as Slurm reads them into values that the inventory takes."""

import re

from slurmwright._base import passwords, slurm_keys, values
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Statement
from slurmwright._slurm import keys, syntax
from slurmwright._slurm.keys import Settings, number
from slurmwright._slurm.syntax import Pair

_COUNTS = ("number", "short", "memory")
# Slurm stops at a bad value of these kinds. Of the others, we take fewer values than it does.
_STRICT = (*_COUNTS, "switch", "time")
# Slurm ignores the second beside the first.
_OVERRULING = [
    ("DefMemPerNode", "DefMemPerCPU"),
    ("MaxMemPerNode", "MaxMemPerCPU"),
    ("PropagateResourceLimitsExcept", "PropagateResourceLimits"),
    ("AllowAccounts", "DenyAccounts"),
    ("AllowQos", "DenyQos"),
    ("CPUSpecList", "CoreSpecCount"),
]


def convert(section: str, pairs: list[Pair], statement: Statement, notes: Notes) -> Settings:
    settings = {}
    # Of these two spellings on one line, Slurm takes the old.
    for typed, value in sorted(pairs, key=lambda pair: pair[0].lower() == "feature"):
        key = slurm_keys.find(section, typed)
        assert key is not None
        if typed.lower() not in (key.name.lower(), "feature"):
            notes.add(Kind.TRANSLATED, f"{typed} to {key.name}")
        if key.removed and key.removed <= (22, 5):
            notes.add(Kind.DROPPED, f"{key.name}, which Slurm lost in {key.removed}")
        elif passwords.is_password(key.name, value):
            left_out = f"{key.name} holds a password, which every user can read, and was not copied."
            notes.add(Kind.LEFT, f"{left_out} {passwords.ANOTHER_WAY}")
        else:
            try:
                settings[syntax.weak_spelling(typed) or key.name] = _value(key.kind, value)
            except values.BadValue as bad:
                if key.kind in _STRICT:
                    raise statement.fault(f"{key.name}: {bad.cause}", bad.fix) from None
                notes.add(Kind.LEFT, f"{key.name}={value} was not copied: {bad.cause}. {bad.fix}")
    return settings


def _value(kind: str, value: str) -> str:
    if not value.strip() or (kind == "time" and value.upper() == "NONE"):
        return ""
    if kind in _COUNTS:
        found = re.fullmatch(r"(?i)\+?([0-9]{1,18})(k?)|(infinite|unlimited|-1)", value)
        if found is None:
            raise values.BadValue(f"{value!r} is not a number", "Write digits; memory is in megabytes.")
        value = (
            found[3].replace("-1", "INFINITE") if found[3] else str(int(found[1]) * (1024 if found[2] else 1))
        )
    return values.CONVERTERS[kind](value)


def settle(settings: Settings, whose: str, notes: Notes) -> Settings:
    """Takes out what Slurm overrules, and our checks would refuse."""
    kept = keys.without_empty(settings)
    for old, new in syntax.WEAK_SPELLINGS.items():
        if old in kept and kept.get(new, kept[old]) != kept[old]:
            notes.add(Kind.UNTIDY, f"{whose}{old} has no effect beside {new}, and is dropped")
    kept = syntax.without_weak_spellings(kept)
    for winner, loser in _OVERRULING:
        if winner in kept and loser in kept:
            # AllowAccounts=ALL is the same as none.
            winner, loser = (
                (loser, winner)
                if winner.startswith("Allow") and kept[winner].upper() == "ALL"
                else (winner, loser)
            )
            notes.add(Kind.UNTIDY, f"{whose}{loser} has no effect beside {winner}, and is dropped")
            del kept[loser]
    if values.seconds(kept.get("DefaultTime", "0")) > values.seconds(kept.get("MaxTime", "INFINITE")):
        notes.add(Kind.UNTIDY, f"{whose}DefaultTime is longer than MaxTime, which Slurm takes instead")
        del kept["DefaultTime"]
    for low, high in keys.AT_MOST:
        if 0 < (number(kept, high) or 0) < (number(kept, low) or 0):
            notes.add(Kind.LEFT, f"{whose}{low}={kept.pop(low)} is more than {high}, and was not copied")
    return kept

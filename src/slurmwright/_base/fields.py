"""Reads a mapping with a fixed set of fields: any letter case in, our spelling and checked values out."""

from collections.abc import Callable, Iterator
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean

Fields = dict[str, Callable[[Any], Any]]


def read_fields(
    setting: str, entry: Any, fields: Fields, report: Report, aliases: dict[str, str] | None = None
) -> dict[str, Any]:
    """Empty fields are left out."""
    if values.is_empty(entry) or entry == []:
        return {}
    if not isinstance(entry, dict):
        report.refuse(setting, "it is not a mapping", f"Write it as {{{next(iter(fields))}: value, ...}}.")
        return {}
    spellings = {name.lower(): name for name in fields} | {k.lower(): v for k, v in (aliases or {}).items()}
    read: dict[str, Any] = {}
    for typed, value in entry.items():
        key = spellings.get(str(typed).strip().lower(), str(typed))
        with report.refusing(f"{setting}.{key if key.isprintable() else repr(key)}"):
            if key not in fields:
                fix = f"{did_you_mean(key, fields)}The fields are {', '.join(fields)}."
                raise values.BadValue("there is no such field", fix)
            if not values.is_empty(value) and read.setdefault(key, new := fields[key](value)) != new:
                raise values.BadValue("it is given twice, with different values", "Keep one.")
    return read


def named_entries(
    setting: str, given: dict[Any, Any], read_name: Callable[[Any], str], report: Report
) -> Iterator[tuple[str, Any]]:
    """The entries whose names can be used, and are not two spellings of one."""
    typed_as: dict[str, Any] = {}
    for typed, entry in given.items():
        with report.refusing(setting):
            name = read_name(typed)
            if typed_as.setdefault(name, typed) != typed:
                raise values.BadValue(f"{typed_as[name]} and {typed} are one name to Slurm", "Keep one.")
            yield name, entry

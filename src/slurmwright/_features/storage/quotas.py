"""Limits on the space and the number of files that a user or a group has on a file system."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import mapping, structure
from slurmwright._features.accounting.associations import login_name

_MULTIPLES = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}


@dataclass(frozen=True)
class Quota:
    """0 is no limit."""

    megabytes: int = 0
    files: int = 0


@dataclass(frozen=True)
class Quotas:
    default: Quota | None
    by_name: dict[str, Quota]

    def __bool__(self) -> bool:
        return self.default is not None or bool(self.by_name)


def _space(value: Any) -> int:
    text = str(value).strip()
    if re.fullmatch(r"(?i)[0-9]{1,9}(\.[0-9]+)? ?[MGT](I?B)?", text):
        megabytes = int(values.CONVERTERS["memory"](text))
        if megabytes:
            return megabytes
    fix = "Write 1M or more with its unit, such as 50G or 2T, or false for no limit."
    raise values.BadValue(f"{value!r} is not an amount of disk space", fix)


def _files(value: Any) -> int:
    match = re.fullmatch(r"([0-9]{1,12})|([0-9]{1,9}(?:\.[0-9]+)?) ?([KMG])", str(value).strip().upper())
    count = int(Decimal(match[1] or match[2]) * _MULTIPLES[match[3] or ""]) if match else 0
    if not count:
        fix = "Write it like 500000 or 500k, or false for no limit."
        raise values.BadValue(f"{value!r} is not a number of files", fix)
    return count


def limits(value: Any) -> dict[str, int]:
    """Only the limits that are named. One amount alone is the space."""
    value = structure(value)
    if values.is_off(value):
        return {"megabytes": 0, "files": 0}
    found = {}
    for key, amount in (value if isinstance(value, dict) else {"space": value}).items():
        name = str(key).strip().lower()
        if name not in ("space", "files"):
            raise values.BadValue(f"a quota has no field {key!r}", "Write {space: 50G, files: 500k}.")
        if not values.is_empty(amount):
            field, read = ("megabytes", _space) if name == "space" else ("files", _files)
            found[field] = 0 if values.is_off(amount) else read(amount)
    return found


def limits_by_name(value: Any) -> dict[str, dict[str, int]]:
    return {login_name(name): limits(own) for name, own in mapping(value).items() if not values.is_empty(own)}


def join(default: dict[str, int], by_name: dict[str, dict[str, int]]) -> Quotas:
    """A limit that an exception does not name stays the default's."""
    return Quotas(
        Quota(**default) if any(default.values()) else None,
        {name: Quota(**default | own) for name, own in by_name.items()},
    )

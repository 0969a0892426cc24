"""Turns values as people type them into the text that Slurm expects for each kind of key."""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

_TRUTH = dict.fromkeys(["yes", "true", "on", "up", "1"], True) | dict.fromkeys(
    ["no", "false", "off", "down", "0"], False
)
_UNLIMITED = ("INFINITE", "UNLIMITED")
_MEGABYTES = {"K": Decimal(1) / 1024, "M": Decimal(1), "G": Decimal(1024), "T": Decimal(1024**2)}
_TIME = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})")


class BadValue(ValueError):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        # A cause often quotes the value, which may be of any size.
        self.cause = cause if len(cause) < 1000 else f"{cause[:300]} ... {cause[-300:]}"
        self.fix = fix


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_off(value: Any) -> bool:
    """For a setting that takes a value, or false for none."""
    return str(value).strip().lower() in ("false", "no", "off")


def one_line(value: Any) -> str:
    if isinstance(value, bool):
        raise BadValue("YAML read this as a boolean, but it takes text", "Put the value in quotes.")
    if not isinstance(value, str | int | float):
        raise BadValue(
            f"it takes one value, not a {type(value).__name__}", "Write it as one string, in quotes."
        )
    line = str(value).strip()
    if not line.isprintable():
        raise BadValue(
            "the value holds a line break or another invisible character", "Keep it to one plain line."
        )
    return line


def secret(value: Any) -> str:
    """No message shows the value."""
    if not isinstance(value, str):
        raise BadValue("YAML did not read it as text", "Put it in quotes.")
    return one_line(value)


def like(word: str, pattern: str, what: str, fix: str) -> str:
    if not re.fullmatch(pattern, word):
        raise BadValue(f"{word!r} is not {what}", fix)
    return word


def one_of(*choices: str) -> Callable[[Any], str]:
    fix = f"Write {', '.join(choices[:-1])} or {choices[-1]}."
    return lambda value: like(one_line(value).lower(), "|".join(choices), "a choice here", fix)


def local_file(path: str | Path) -> bytes:
    """One on the control machine that the inventory names."""
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        fix = "Name a file on the machine that runs Ansible."
        raise BadValue(f"{path} cannot be read: {error.strerror}", fix) from None


def phrase(value: Any) -> str:
    line = one_line(value)
    if '"' in line:
        raise BadValue("Slurm has no way to write a double quote inside a value", "Take the quote out.")
    return line


def text(value: Any) -> str:
    items = value if isinstance(value, list) else [value]
    joined = ",".join(phrase(item) for item in items if not is_empty(item))
    # Slurm would keep the space in "a, b" as part of the second name.
    return ",".join(item.strip() for item in joined.split(","))


def truth(value: Any) -> bool:
    answer = _TRUTH.get(str(value).strip().lower())
    if answer is None:
        raise BadValue(f"{value!r} is neither yes nor no", "Write true or false.")
    return answer


def whole_number(value: Any, low: int = 0, high: int = 2**32 - 3) -> int:
    digits = str(value).strip().removesuffix(".0")
    if not re.fullmatch(r"[0-9]{1,20}", digits) or not low <= int(digits) <= high:
        raise BadValue(f"{value!r} is not a whole number from {low} to {high}", "Write one, in digits only.")
    return int(digits)


def _number_up_to(high: int) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        word = str(value).strip().upper()
        return word if word in _UNLIMITED else str(whole_number(value, high=high))

    return convert


def _decimal(value: Any) -> str:
    digits = str(value).strip().removesuffix("%")
    return like(digits, r"[0-9]+(\.[0-9]+)?", "a number", "Write one, such as 95 or 97.5.")


def _memory(value: Any) -> str:
    size = str(value).strip().upper()
    if size in _UNLIMITED:
        return size
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) ?(?:([KMGT])(?:I?B)?)?", size)
    # Without a unit, 64.000 could be 64 or 64 thousand.
    if match is None or (not match[2] and "." in size):
        raise BadValue(f"{value!r} is not an amount of memory", "Write megabytes (64000) or a unit (64G).")
    return str(int(Decimal(match[1]) * _MEGABYTES[match[2] or "M"]))


def _time(value: Any) -> str:
    if isinstance(value, int | float) and value >= 60:
        raise BadValue(
            f"the bare number {value} is ambiguous: YAML turns an unquoted 1:00:00 into 3600, "
            "and Slurm would read that as minutes",
            'Put the time in quotes, such as "1:00:00", or "90" for 90 minutes.',
        )
    time = one_line(value).upper()
    if time not in (*_UNLIMITED, "-1") and not _TIME.fullmatch(time):
        raise BadValue(
            f"{value!r} is not in Slurm's time format",
            'Write "MINUTES", "HH:MM:SS", "DAYS-HH:MM:SS" or INFINITE.',
        )
    return time


def seconds(time: str) -> float:
    """The length of a time that has passed `_time`."""
    match = _TIME.fullmatch(time)
    if match is None:
        return float("inf")
    parts = [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    return int(match[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def moment(value: Any) -> str:
    typed = value.isoformat() if isinstance(value, datetime.date) else one_line(value)
    try:
        found = datetime.datetime.fromisoformat(typed)
        if found.tzinfo or not re.match(r"\d{4}-\d\d-\d\d", typed):
            raise ValueError(typed)
    except ValueError:
        fix = 'Write it like "2027-03-01" or "2027-03-01T08:00", in the controller\'s time zone.'
        raise BadValue(f"{typed!r} is not a date and time, or has a time zone", fix) from None
    return found.isoformat(timespec="seconds")


def last_moment(value: Any) -> str:
    """A date alone includes its whole day."""
    found = moment(value)
    return f"{found[:10]}T23:59:59" if len(str(value).strip()) == 10 else found


def path(value: Any) -> str:
    # These paths are also written into logrotate's and systemd's files.
    fix = "Start with /, and use letters, digits and ._-+@%."
    return like(one_line(value), r"/[A-Za-z0-9_@%+./-]*", "a plain absolute path", fix)


def _word(yes: str | None, no: str, allowed: str) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        answer = _TRUTH.get(str(value).strip().lower())
        word = text(value).upper() if answer is None else yes if answer else no
        if word is None or not re.fullmatch(rf"({allowed})(:[0-9]+)?(,({allowed}))*", word):
            raise BadValue(f"{value!r} is not a choice here", f"Write one of {allowed.replace('|', ', ')}.")
        return word

    return convert


CONVERTERS: dict[str, Callable[[Any], str]] = {
    "decimal": _decimal,
    "enforcement": _word("ALL", "NO", "ALL|ANY|NO"),
    "flag": lambda value: "1" if truth(value) else "0",
    "forced": lambda value: ("YES" if value else "NO") if isinstance(value, bool) else text(value),
    "memory": _memory,
    "number": _number_up_to(2**32 - 3),
    "path": path,
    "phrase": phrase,
    "preemption": _word(None, "OFF", "OFF|CANCEL|GANG|REQUEUE|SUSPEND|WITHIN|PRIORITY|CLUSTER"),
    "sharing": _word("YES", "NO", "YES|NO|EXCLUSIVE|FORCE"),
    "short": _number_up_to(2**16 - 1),
    "state": _word("UP", "DOWN", "UP|DOWN|DRAIN|INACTIVE"),
    "switch": lambda value: "YES" if truth(value) else "NO",
    "text": text,
    "time": _time,
}


def escape(value: str) -> str:
    """Write a value so that Slurm reads back exactly this text."""
    escaped = value.replace("\\", "\\\\").replace("#", "\\#")
    return f'"{escaped}"' if " " in value or not value else escaped


def name_time(seconds: int) -> str:
    days, rest = divmod(seconds, 86400)
    return f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"

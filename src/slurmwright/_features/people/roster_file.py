"""Reads a roster as a spreadsheet saves it. What could be read in two ways is refused, with its row."""

import csv
import functools
import io
import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

from slurmwright._base import values
from slurmwright._base.values import BadValue
from slurmwright._features.accounting.associations import login_name
from slurmwright._features.users import settings as users

MOST_ROWS, MOST_BYTES = 50_000, 64 * 2**20

_MOST_ABOVE_THE_HEADER, _MOST_FAULTS = 50, 20
_SAVE_AGAIN = 'Save it as "CSV UTF-8".'
_TOTALS = ("total", "totals", "subtotal", "sum", "count", "average")
_ALIASES = {"sshkeys": "sshkey"}


class Student(NamedTuple):
    # As the spreadsheet numbers it.
    row: int
    uid: int | None
    name: str
    ssh_keys: list[str]


class Sheet(NamedTuple):
    students: dict[str, Student]
    # Each with its row.
    faults: list[tuple[int, BadValue]]


def person_id(value: Any) -> int:
    number = values.whole_number(value, low=1000, high=2**31 - 1)
    if 60000 <= number <= 65535:
        raise BadValue(f"{number} lies in 60000-65535, which systems keep for themselves", "Pick another.")
    return number


def _username(cell: str) -> str:
    if not cell:
        raise BadValue("the row has no username", "Fill it in, or delete the row.")
    if cell.lower().rstrip(":") in _TOTALS:
        raise BadValue(f"{cell!r} looks like a row of totals", "Delete the row.")
    if login_name(cell).lower() in users.RESERVED or not re.search("[A-Za-z]", cell):
        raise BadValue(f"{cell!r} cannot be a person's username", "Correct it, or delete the row.")
    return cell


def _full_name(cell: str) -> str:
    """Less the invisible marks that some scripts join their letters with."""
    visible = "".join(letter for letter in cell if unicodedata.category(letter) != "Cf")
    return users.comment(" ".join(unicodedata.normalize("NFC", visible).split()))


# Each stage of a run reads the inventory again.
@functools.lru_cache(maxsize=256)
def read_sheet(content: bytes) -> Sheet:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        cause = (
            "it is a workbook" if content.startswith((b"PK\3\4", b"\xd0\xcf")) else f"line {row} is not UTF-8"
        )
        raise BadValue(cause, _SAVE_AGAIN) from None
    lines = io.StringIO(text, newline=None).readlines()
    start, delimiter = _find_header(lines)
    rows = _split(lines[start:], start, delimiter)
    if len(rows) > MOST_ROWS + 1:
        raise BadValue(f"it has more than {MOST_ROWS:,} rows", "Split it into several rosters.")
    header, sheet = _columns(rows[0], start + 1), Sheet({}, [])
    is_full = [len(cells) >= len(rows[0]) for cells in rows[1:] if any(cells)]
    if len(is_full) > 1 and is_full.count(False) == 1 and not is_full[-1] and not lines[-1].endswith("\n"):
        raise BadValue(f"it is cut off in row {start + len(rows)}", "Export or copy it again.")
    typed_as: dict[str, str] = {}
    for number, cells in enumerate(rows[1:], start + 2):
        try:
            if any(cells):
                _add(sheet.students, typed_as, number, header, cells)
        except BadValue as fault:
            sheet.faults.append((number, fault))
            if len(sheet.faults) == _MOST_FAULTS:
                break
    return sheet


def _heading(cell: str) -> str:
    word = re.sub(r"[\s_\ufeff\"-]", "", cell).lower()
    return _ALIASES.get(word, word)


def _find_header(lines: list[str]) -> tuple[int, str]:
    """Its place, and the separator that splits it into the most cells."""
    for number, line in enumerate(lines[:_MOST_ABOVE_THE_HEADER]):
        unquoted = re.sub(r'"[^"]*"', "", line)
        if marks := [mark for mark in ",;\t" if "username" in map(_heading, line.split(mark))]:
            return number, max(marks, key=unquoted.count)
    raise BadValue("it has no column named username", "Put that word above the usernames.")


def _split(lines: list[str], start: int, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            rows.append([cell.replace("\u00a0", " ").strip() for cell in cells])
    except csv.Error as error:
        raise BadValue(f"row {start + len(rows) + 1} is no CSV ({error})", "Check its quotes.") from None
    return rows


def _columns(cells: list[str], number: int) -> list[str]:
    header = list(map(_heading, cells))
    for column in ("username", "uid", "name", "sshkey"):
        if header.count(column) > 1:
            raise BadValue(f"row {number} has two columns named {cells[header.index(column)]}", "Keep one.")
    return header


def _add(
    students: dict[str, Student], typed_as: dict[str, str], number: int, header: list[str], cells: list[str]
) -> None:
    if any(cells[len(header) :]):
        raise BadValue("it has more cells than the header", "Put a cell that holds the separator in quotes.")
    given = dict(zip(header, cells, strict=False))

    def read(column: str, convert: Callable[[str], Any], empty: Any) -> Any:
        try:
            return convert(given[column]) if given.get(column) else empty
        except BadValue as bad:
            raise BadValue(
                f"in the column {column.replace('sshkey', 'ssh_key')}, {bad.cause}", bad.fix
            ) from None

    if any(
        cell.startswith(("ssh-", "ecdsa-"))
        for column, cell in given.items()
        if column not in ("sshkey", "username")
    ):
        raise BadValue(
            "an SSH key stands in another column than ssh_key", "Rename the column, or move the key."
        )
    username = _username(given.get("username", ""))
    if _heading(username) == "username":
        raise BadValue("it is a second header", "Keep one table in the file.")
    name = read("name", _full_name, "")
    student = Student(number, read("uid", person_id, None), name, read("sshkey", users.ssh_keys, []))
    first = typed_as.setdefault(username.lower(), username)
    if first != username or students.setdefault(username, student)[1:] != student[1:]:
        raise BadValue(f"row {students[first].row} has {first} too, and the two differ", "Keep one.")

"""The lines of Slurm's files, as Slurm cuts them up."""

import re
from collections.abc import Iterator

Pair = tuple[str, str]

_UP_TO_COMMENT = re.compile(r"(?:[^\\#]++|\\.?)*+")
_PAIR = re.compile(r'[ \t]*+([A-Za-z0-9_.]++)[ \t]*+=[ \t]*+(?:"([^"]*+)"(?![^ \t])|([^ \t]++))')


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and escapes, and joined. Each comes with the number of its first line."""
    parts: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n|[\r\n]", text), ""], 1):
        kept = _UP_TO_COMMENT.match(line)
        content = kept[0].rstrip(" \t\f\v") if kept else ""
        goes_on = (len(content) - len(content.rstrip("\\"))) % 2 == 1
        parts.append(content[:-1] if goes_on else content)
        if not goes_on:
            if (whole := re.sub(r"\\(.)", r"\1", "".join(parts))).strip():
                yield number - len(parts) + 1, whole
            parts = []


def pairs_of(line: str) -> tuple[list[Pair], str]:
    """The pairs at the start of the line, and whatever follows them."""
    pairs, place = [], 0
    while found := _PAIR.match(line, place):
        pairs.append((found[1], found[3] or found[2]))
        place = found.end()
    return pairs, line[place:].strip()


def included_path(line: str) -> str | None:
    found = re.fullmatch(r"(?i)include[ \t]+(\S+)", line)
    return found[1] if found else None


# Old spellings that count only where neither the line nor a DEFAULT has the new one.
WEAK_SPELLINGS = {"Procs": "CPUs", "Shared": "OverSubscribe"}


def weak_spelling(key: str) -> str | None:
    return key.capitalize() if key.capitalize() in WEAK_SPELLINGS else None


def without_weak_spellings(settings: dict[str, str]) -> dict[str, str]:
    renamed = ((WEAK_SPELLINGS.get(key, key), value) for key, value in settings.items())
    return {key: settings.get(key, value) for key, value in renamed}

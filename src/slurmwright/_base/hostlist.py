"""Slurm's hostlist notation, such as gpu[01-04,07].

ClusterShell is not used: it folds into forms that Slurm 22.05 rejects (n[1-2]-ib), and it sorts, which
would part a NodeAddr list from its NodeName list.
"""

import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

MAX_NODES = 65_536

# Slurm keeps a range's numbers in a C long, so longer runs of digits stay part of the name.
_MAX_DIGITS = 9
_ITEM = re.compile(r"(?:\[[^\[\]]*\]|[^\s,\[\]])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(rf"([0-9]{{1,{_MAX_DIGITS}}})(?:-([0-9]{{1,{_MAX_DIGITS}}}))?")


class HostlistError(ValueError):
    pass


@dataclass
class _Range:
    first: int
    last: int
    width: int

    def __len__(self) -> int:
        return self.last - self.first + 1

    def __str__(self) -> str:
        return self.pad(self.first) + (f"-{self.pad(self.last)}" if len(self) > 1 else "")

    def pad(self, number: int) -> str:
        return str(number).zfill(self.width)


def expand(hostlist: str) -> list[str]:
    """List the names in order. The size is checked before any name is made."""
    if _ITEM.sub("", hostlist).strip(", \t"):
        raise HostlistError("its brackets do not pair up")
    items = [_BRACKETS.split(item) for item in _ITEM.findall(hostlist)]
    parsed = [(parts[::2], [_ranges(inner) for inner in parts[1::2]]) for parts in items]
    size = sum(math.prod(sum(map(len, ranges)) for ranges in brackets) for _, brackets in parsed)
    if size > MAX_NODES:
        raise HostlistError(f"it expands past Slurm's limit of {MAX_NODES:,} names")
    names = []
    for texts, brackets in parsed:
        choices = [[r.pad(n) for r in ranges for n in range(r.first, r.last + 1)] for ranges in brackets]
        for numbers in itertools.product(*choices):
            names.append("".join(text + number for text, number in zip(texts, (*numbers, ""), strict=True)))
    return names


def _ranges(inner: str) -> list[_Range]:
    ranges = []
    for text in inner.split(","):
        match = _RANGE.fullmatch(text.strip())
        if match is None:
            hint = " (Slurm writes [1-4] where Ansible writes [1:4])" if ":" in text else ""
            raise HostlistError(f"{text!r} is not a number or a range{hint}")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise HostlistError(f"the range {text} runs backwards")
        ranges.append(_Range(first, last, len(match[1])))
    return ranges


def fold(names: Iterable[str]) -> str:
    """Fold a set of names, in natural order."""
    return fold_in_order(sorted(set(names), key=natural_order))


def fold_in_order(names: Iterable[str]) -> str:
    """Fold so that expanding gives back exactly this sequence. Only trailing numbers fold."""
    items = []
    for prefix, run in itertools.groupby(names, key=_prefix):
        members = list(run)
        if prefix is None or len(members) == 1:
            items += members
            continue
        ranges: list[_Range] = []
        for digits in (name[len(prefix) :] for name in members):
            if ranges and digits == ranges[-1].pad(ranges[-1].last + 1):
                ranges[-1].last += 1
            else:
                ranges.append(_Range(int(digits), int(digits), len(digits)))
        items.append(f"{prefix}[{','.join(map(str, ranges))}]")
    return ",".join(items)


def _prefix(name: str) -> str | None:
    prefix = name.rstrip("0123456789")
    return prefix if prefix and 0 < len(name) - len(prefix) <= _MAX_DIGITS else None


def natural_order(name: str) -> list[tuple[int, str]]:
    """Sort key that puts node9 before node10."""
    return [(len(part) if index % 2 else 0, part) for index, part in enumerate(re.split(r"([0-9]+)", name))]

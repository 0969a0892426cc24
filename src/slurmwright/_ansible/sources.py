"""Looks over inventory files before Ansible reads them, for faults that it would hide or choke on."""

import codecs
import math
import os
import re
import string
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ansible.inventory.manager import IGNORED

from slurmwright._base import yaml_size
from slurmwright._base.faults import Report
from slurmwright._base.hostlist import MAX_NODES
from slurmwright._base.values import BadValue
from slurmwright._features.site_files.settings import NO_INVENTORY

START_HERE = "List your hosts in inventory.yml, as inventories/minimal.yml does, or pass -i INVENTORY."

_YAML_SUFFIXES = (".yml", ".yaml", ".json")
_YAML_GROUP = re.compile(rb"(?m)^ +(hosts|children):(\s|$)")
_MOST_BYTES = 64 * 2**20
_RANGE = re.compile(r"\[([0-9_]{0,99}|[A-Za-z]):([0-9_]{1,99}|[A-Za-z])(?::0*([1-9][0-9]{0,9}))?\]")
_HOST_PATTERN = re.compile(r"""(?m)^[ \t"']*([\w.\[\]:-]+)|[{,][ \t"']*([\w.\[\]:-]+)["']?:""")


def inventory_files(source: str) -> Iterator[Path]:
    path = Path(source)
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not IGNORED.search(os.fsencode(child.name)) and not (
            (child / NO_INVENTORY).exists() or _is_roster(child)
        ):
            yield from inventory_files(str(child))


def _is_roster(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def is_set_apart(path: Path) -> bool:
    return _is_roster(path) or any((folder / NO_INVENTORY).exists() for folder in path.parents)


def variable_files(folder: Path, names: Container[str] | None = None) -> Iterator[Path]:
    """Those in group_vars and host_vars. With `names`, only the ones for these groups and hosts."""
    for entry in sorted([*folder.glob("group_vars/[!.]*"), *folder.glob("host_vars/[!.]*")]):
        name = entry.stem if entry.suffix in _YAML_SUFFIXES else entry.name
        if names is not None and name not in names:
            continue
        if entry.is_dir():
            inside = (path for path in entry.rglob("[!.]*[!~]") if path.suffix in ("", *_YAML_SUFFIXES))
            yield from sorted(path for path in inside if path.is_file())
        elif entry.is_file():
            yield entry


def is_host_list(source: str) -> bool:
    return "," in source and not Path(source).exists()


def is_program(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.read_bytes().startswith((b"#!", b"\x7fELF"))


def is_yaml(path: Path) -> bool:
    return path.suffix in _YAML_SUFFIXES or bool(_YAML_GROUP.search(path.read_bytes()))


def check_files(files: Iterable[Path], report: Report) -> None:
    for path in files:
        try:
            _check_file(path)
        except OSError as error:
            report.refuse(str(path), f"the inventory cannot be read: {error.strerror}", START_HERE)
        except BadValue as bad:
            report.refuse(str(path), bad.cause, bad.fix)


def check_variable_files(files: Iterable[Path], report: Report) -> None:
    for path in files:
        # Ansible says that a file cannot be read, if any host needs it.
        with report.refusing(str(path)), suppress(OSError):
            yaml_size.check(_content(path))


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise BadValue(f"it is larger than the limit of {_MOST_BYTES >> 20} MB", "Name another, or split it.")
    return content


def _check_file(path: Path) -> None:
    content = _content(path)
    if is_program(path):
        return
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content:
        raise BadValue("it is saved as UTF-16, or is not text", "Save it as UTF-8.")
    if content.startswith(codecs.BOM_UTF8) and not is_yaml(path):
        raise BadValue(
            "it starts with a byte order mark (BOM), which Ansible cannot read in an INI file",
            "Save it as UTF-8 without a BOM.",
        )
    if path.suffix not in ("", *_YAML_SUFFIXES) and is_yaml(path):
        raise BadValue(
            f"it is YAML, but Ansible reads a {path.suffix} file as INI", "End its name with .yml."
        )
    yaml_size.check(content)
    _check_ranges(content.decode(errors="replace"))


def _position(end: str) -> int:
    return string.ascii_letters.index(end) if end.isalpha() else int(end.replace("_", "") or 0)


def _check_ranges(text: str) -> None:
    """Count the names in host ranges without making them. A range listed twice counts once."""
    numbers: dict[str, set[int]] = defaultdict(set)
    others = 0
    for pattern in sorted({(first or second).rstrip(":") for first, second in _HOST_PATTERN.findall(text)}):
        spans = [
            (_position(low), _position(high), int(step or 1)) for low, high, step in _RANGE.findall(pattern)
        ]
        if any(high < low for low, high, _ in spans):
            raise BadValue(
                f"{pattern} runs backwards, so Ansible finds no host in it", "Put the lower number first."
            )
        size = math.prod((high - low) // step + 1 for low, high, step in spans)
        if len(spans) == 1 and size <= MAX_NODES:
            numbers[_RANGE.sub("[]", pattern)].update(range(spans[0][0], spans[0][1] + 1, spans[0][2]))
        elif spans:
            others += size
        if spans and others + sum(map(len, numbers.values())) > MAX_NODES:
            raise BadValue(
                f"with {pattern}, its host ranges expand past Slurm's limit of {MAX_NODES:,} nodes",
                "Correct the ranges.",
            )

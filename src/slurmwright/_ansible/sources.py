"""Looks over inventory files before Ansible reads them, for faults that it would hide or choke on."""

import codecs
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ansible.inventory.manager import IGNORED

from slurmwright._model.faults import Report
from slurmwright._model.hostlist import MAX_NODES

START_HERE = "Copy inventories/minimal.yml to inventory.yml and list your hosts there, or pass -i INVENTORY."
YAML_SUFFIXES = (".yml", ".yaml", ".json")

_RANGE = re.compile(r"\[([0-9]{0,30}):([0-9]{1,30})(?::([1-9][0-9]{0,9}))?\]")
_HOST_PATTERN = re.compile(r"""(?m)^[ \t"']*([\w.\[\]:-]+)|[{,][ \t"']*([\w.\[\]:-]+)["']?:""")


def inventory_files(source: str) -> Iterator[Path]:
    path = Path(source)
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not IGNORED.search(os.fsencode(child.name)):
            yield from inventory_files(str(child))


def is_host_list(source: str) -> bool:
    return "," in source and not Path(source).exists()


def check_files(files: Iterable[Path], report: Report) -> None:
    for path in files:
        try:
            content = path.read_bytes()
        except OSError as error:
            report.refuse(str(path), f"the inventory cannot be read: {error.strerror}", START_HERE)
            continue
        if os.access(path, os.X_OK) and content.startswith((b"#!", b"\x7fELF")):
            continue
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content:
            report.refuse(str(path), "it is saved as UTF-16, or is not text", "Save it as UTF-8.")
        elif content.startswith(codecs.BOM_UTF8) and _is_ini(path, content):
            cause = "it starts with a byte order mark (BOM), which Ansible cannot read in an INI file"
            report.refuse(str(path), cause, "Save it as UTF-8 without a BOM.")
        elif (count := _count_hosts(content.decode(errors="replace"))) > MAX_NODES:
            fix = f"Check the ranges: Slurm's limit is {MAX_NODES:,} nodes."
            report.refuse(str(path), f"its host ranges expand to at least {count:,} names", fix)


def _is_ini(path: Path, content: bytes) -> bool:
    return path.suffix not in YAML_SUFFIXES and bool(re.search(rb"(?m)^(\xef\xbb\xbf)?\s*\[", content))


def _count_hosts(text: str) -> int:
    """Count the names in host ranges without making them. A range listed twice counts once."""
    numbers: dict[str, set[int]] = defaultdict(set)
    others = 0
    for pattern in {(first or second).rstrip(":") for first, second in _HOST_PATTERN.findall(text)}:
        spans = [(int(low or 0), int(high), int(step or 1)) for low, high, step in _RANGE.findall(pattern)]
        size = math.prod(max((high - low) // step + 1, 0) for low, high, step in spans)
        if len(spans) == 1 and size <= MAX_NODES:
            numbers[_RANGE.sub("[]", pattern)].update(range(spans[0][0], spans[0][1] + 1, spans[0][2]))
        elif spans:
            others += size
        if others + sum(map(len, numbers.values())) > MAX_NODES:
            break
    return others + sum(map(len, numbers.values()))

"""Reads a file and its includes into statements, and rejects what Slurm would."""

import filecmp
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from slurmwright._base import hostlist, slurm_keys
from slurmwright._base.faults import Refusal, did_you_mean
from slurmwright._slurm import syntax

MOST_BYTES = 16 * 2**20
MOST_FILES = 4096
DEEPEST = 16
# Over all the lists of one cluster.
_MOST_NAMES = 4_000_000

# For each key that starts a record, the keys that belong to it: a section of slurm_keys.yml, and others.
_RECORDS: dict[str, dict[str, tuple[str | None, tuple[str, ...]]]] = {
    "slurm": {
        "nodename": ("node", ()),
        "partitionname": ("partition", ()),
        "nodeset": (None, ("Nodes", "Feature")),
        "downnodes": (None, ("State", "Reason")),
        "frontendname": (
            None,
            (
                "AllowGroups",
                "AllowUsers",
                "DenyGroups",
                "DenyUsers",
                "FrontendAddr",
                "Port",
                "Reason",
                "State",
            ),
        ),
    },
    "gres": dict.fromkeys(["nodename", "name"], ("gres", ("AutoDetect",))),
    "cgroup": {},
    "dbd": {},
}
# The keys of slurmdbd.conf that no inventory holds. The password stays on the controller.
SET_BY_THE_RUN = (
    "AuthType",
    "DbdAddr",
    "DbdBackupHost",
    "DbdHost",
    "PidFile",
    "SlurmUser",
    "StoragePass",
    "StorageType",
)
_ALONE = {
    "slurm": ("ControlMachine", "ControlAddr", "BackupController", "BackupAddr"),
    "gres": ("AutoDetect",),
    "cgroup": (),
    "dbd": SET_BY_THE_RUN,
}


@dataclass(frozen=True)
class Statement:
    """A key on its own, or one that starts a record."""

    # FILE:LINE
    place: str
    key: str
    value: str
    # A record's other keys, as they were typed.
    pairs: list[syntax.Pair]

    def fault(self, cause: str, fix: str) -> Refusal:
        return fault(self.place, cause, fix)


def fault(place: str, cause: str, fix: str) -> Refusal:
    shown = cause if cause.isprintable() else ascii(cause)[1:-1]
    return Refusal(f"Nothing was imported.\n- {place}: {shown[:600]}.\n  Fix: {fix}")


class Source:
    """The files of one cluster. It counts what they ask for, so that no input takes long."""

    def __init__(self, main: Path) -> None:
        self.folder = main.parent
        self.includes: list[Path] = []
        self.remarks: list[str] = []
        self._bytes = self._names = 0
        self._cluster_name = ""

    def read(self, path: Path, section: str) -> list[Statement]:
        return list(self._statements(path, section, str(path), ()))

    def expand(self, text: str, statement: Statement) -> list[str]:
        try:
            names = hostlist.expand(text)
        except hostlist.HostlistError as error:
            raise statement.fault(f"{text[:80]} is not a usable list: {error}", "Correct it.") from None
        self.count(len(names), statement)
        return names

    def count(self, names: int, statement: Statement) -> None:
        self._names += names
        if self._names > _MOST_NAMES:
            raise statement.fault(f"the lists come to more than {_MOST_NAMES:,} names", "Shorten them.")

    def text(self, path: Path, named_at: str) -> str:
        try:
            if path.exists() and not path.is_file():
                raise fault(named_at, f"{path} is not a plain file", "Name the file itself.")
            with path.open("rb") as file:
                data = file.read(MOST_BYTES + 1)
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", error)
            raise fault(named_at, f"{path} cannot be read: {why}", "Copy it beside slurm.conf.") from None
        self._bytes += len(data)
        if self._bytes > MOST_BYTES:
            raise fault(named_at, f"the files come to more than {MOST_BYTES >> 20} MB", "Name Slurm's own.")
        if b"\0" in data:
            line = data.count(b"\n", 0, data.index(b"\0")) + 1
            raise fault(f"{path}:{line}", "it is UTF-16, or no text at all", "Save it as UTF-8.")
        return data.decode("utf-8-sig", errors="replace")

    def _statements(
        self, path: Path, section: str, named_at: str, outer: tuple[Path, ...]
    ) -> Iterator[Statement]:
        text = self.text(path, named_at)
        if path.resolve() in outer:
            raise fault(named_at, f"{path} includes itself", "Take one Include out.")
        if len(outer) > DEEPEST or len(self.includes) > MOST_FILES:
            cause = f"the includes go more than {DEEPEST} deep, or name more than {MOST_FILES:,} files"
            raise fault(named_at, cause, "Join some of them.")
        for number, line in syntax.logical_lines(text):
            place = f"{path}:{number}"
            if "\ufffd" in line:
                raise fault(place, "it holds a byte that is not UTF-8", "Save it as UTF-8.")
            if written := syntax.included_path(line):
                if "*" in written:
                    fix = "Write an Include for each file, in the cluster's own slurm.conf too."
                    raise fault(
                        place, f"Slurm does not expand * in an Include, so it cannot read {written}", fix
                    )
                self.includes.append(self._locate(written, path, place))
                yield from self._statements(self.includes[-1], section, place, (*outer, path.resolve()))
                continue
            for statement in _split(line, section, place):
                if statement.key.lower() == "clustername":
                    self._cluster_name = statement.value.lower()
                yield statement

    def _locate(self, written: str, including: Path, place: str) -> Path:
        """Files that were copied off the controller lie beside slurm.conf, with or without their folders."""
        path = PurePosixPath(written.replace("%c", self._cluster_name))
        tails = [PurePosixPath(*path.parts[start:]) for start in range(1, len(path.parts))]
        named = [folder / path for folder in (self.folder, including.parent)]
        copies = [folder / tail for tail in tails[:64] for folder in (self.folder, including.parent)]
        # The file of that very name is this machine's own, unless slurm.conf is read where it lives.
        is_at_home = not path.is_absolute() or Path(path).is_relative_to(self.folder.absolute())
        found = list(filter(_exists, [*named, *copies] if is_at_home else [*copies, *named]))
        if not is_at_home and found and _exists(named[0]) and _differ(found[0], named[0]):
            self.remarks.append(f"{place}: {found[0]} was read, and {path} on this machine differs from it")
        return next(iter(found), named[0])


def _differ(one: Path, other: Path) -> bool:
    try:
        return not filecmp.cmp(one, other, shallow=False)
    except OSError:
        return True


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _split(line: str, section: str, place: str) -> Iterator[Statement]:
    pairs, rest = syntax.pairs_of(line)
    # The rest of the line is not shown, since it may be a password.
    if rest.lower().startswith("include") and not pairs:
        raise fault(place, "Include must start its line, and take one path", "Correct the line.")
    if rest:
        after = f" after {pairs[-1][0]}" if pairs else ""
        fix = 'Put a value with spaces in double quotes, and write an empty one as "".'
        raise fault(place, f"Slurm cannot read what stands here{after}, which is not Key=value", fix)
    record = None
    for key, value in pairs:
        if record and _belongs(key, record, section):
            record.pairs.append((key, value))
            continue
        if record:
            yield record
        if key.lower() in _RECORDS[section]:
            record = Statement(place, key, value, [])
        elif _has(key, section if section != "gres" else None, _ALONE[section]):
            record = None
            yield Statement(place, key, value, [])
        else:
            table = (_RECORDS[section][record.key.lower()][0] if record else None) or section
            fix = did_you_mean(key, slurm_keys.key_names(table)) + "Correct it, or take it out of your copy."
            raise fault(place, f"no Slurm from 14.03 to 26.05 has a key {key} here", fix)
    if record:
        yield record


def _belongs(key: str, record: Statement, section: str) -> bool:
    return _has(key, *_RECORDS[section][record.key.lower()])


def _has(key: str, table: str | None, others: tuple[str, ...]) -> bool:
    return key.lower() in map(str.lower, others) or (
        table is not None and slurm_keys.find(table, key) is not None
    )

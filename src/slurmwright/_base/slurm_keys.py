"""Looks a key up in slurm_keys.yml: its spelling, its kind of value and the releases that have it."""

import functools
from dataclasses import dataclass
from importlib import resources

import yaml

from slurmwright._base.release import Release


@dataclass
class Key:
    name: str
    kind: str = "text"
    added: Release | None = None
    removed: Release | None = None
    instead: str = "Remove it."


@functools.cache
def _tables() -> dict[str, dict[str, Key]]:
    tables = {}
    text = (resources.files(__package__) / "slurm_keys.yml").read_text()
    for section, data in yaml.safe_load(text).items():
        table = {name.lower(): Key(name, kind) for kind, names in data["kinds"].items() for name in names}
        for event in ("added", "removed"):
            for release, names in data.get(event, {}).items():
                for name in names:
                    setattr(table.setdefault(name.lower(), Key(name)), event, Release.parse(release))
        for name, advice in data.get("instead", {}).items():
            table[name.lower()].instead = advice
        aliases = {old.lower(): table[new.lower()] for old, new in data.get("aliases", {}).items()}
        tables[section] = table | aliases
    return tables


def find(section: str, name: str) -> Key | None:
    return _tables()[section].get(name.lower())


def kinds_of(name: str) -> set[str]:
    """The kinds of value that a key of this name takes, in any of the files."""
    return {key.kind for section in _tables() if (key := find(section, name))}


def key_names(section: str) -> list[str]:
    return [key.name for key in _tables()[section].values()]


def spelling(section: str, name: str) -> str:
    key = find(section, name)
    return key.name if key else name

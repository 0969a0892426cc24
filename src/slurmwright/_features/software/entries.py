"""Reads slurm_software: which modules the site wants, at which versions and from where."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from slurmwright._base import values, versions
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.inventory import mapping, structure, words
from slurmwright._features.downloads import settings as downloads
from slurmwright._features.software import components
from slurmwright._features.software.components import Component

_PACKAGE = r"[a-z0-9][a-z0-9_.+-]{0,63}"
_FULL_NAME = re.compile(rf"({_PACKAGE})(?:/([0-9][a-z0-9_.]{{0,31}}(?:-[a-z0-9_.-]{{1,32}})?))?")
_RESERVED = ("httpproxy", "modulefiles")
# A module that sets one of these replaces what the user and the other modules have put there.
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "MODULEPATH")
_EXAMPLE = "Write a list, such as [all] or [cuda/12.9, cudnn, openmpi]."


@dataclass(frozen=True)
class Entry:
    name: str
    # The module's version, which may end in a suffix of the admin's. None stands for the newest.
    label: str | None = None
    cuda: str | None = None
    path: str | None = None
    source: str | None = None
    sha256: str | None = None
    configure: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    minimal: bool = False
    env: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.name}/{self.label}" if self.label else self.name

    @property
    def version(self) -> str:
        return (self.label or "").partition("-")[0]

    @property
    def origin(self) -> str:
        return "site" if self.path else "source" if self.sha256 else "conda"

    @property
    def component(self) -> Component:
        return components.component(self.name)


def listed_items(value: Any) -> list[Any]:
    value = structure(value)
    if isinstance(value, dict):
        raise values.BadValue("it is a mapping", _EXAMPLE)
    if isinstance(value, list):
        return [item for item in value if not values.is_empty(item)]
    try:
        return ["all"] if values.truth(value) else []
    except values.BadValue:
        return words(value)


def read_entries(items: list[Any], report: Report) -> list[Entry]:
    """In the inventory's order, so the first of a name is its default."""
    entries: list[Entry] = []
    implied = []
    for item in items:
        with report.refusing("slurm_software"):
            if (entry := _read_entry(item)).name == "all":
                named = {earlier.name for earlier in entries}
                implied += [Entry(name) for name in components.NAMES if name not in named]
                entries += [Entry(name) for name in components.NAMES if name not in named]
            else:
                entries.append(entry)
    if any(map(_needs_cuda, entries)) and not any(entry.name == "cuda" for entry in entries):
        entries.append(Entry("cuda"))
    toolkits = [_with_version(entry, None) for entry in entries if entry.name == "cuda"]
    complete = []
    for entry in entries:
        try:
            complete.append(_complete(entry, toolkits))
        except values.BadValue as bad:
            if entry in implied:
                report.warn("slurm_software", f"{bad.cause}, so `all` leaves it out.")
            else:
                report.refuse("slurm_software", bad.cause, bad.fix)
    return _without_repeats(complete, report)


def _read_entry(item: Any) -> Entry:
    given = (
        {str(key).lower(): value for key, value in item.items()} if isinstance(item, dict) else {"name": item}
    )
    if values.is_empty(given.get("name")):
        raise values.BadValue(
            f"the entry with {', '.join(given)} has no name",
            "Write NAME/VERSION, or {name: NAME/VERSION, ...}.",
        )
    full_name = values.one_line(given.pop("name")).lower()
    match = _FULL_NAME.fullmatch(full_name)
    if match is None or match[1] in _RESERVED or (match[1] == "all" and (match[2] or given)):
        raise values.BadValue(f"{full_name!r} cannot be a module's name", "Write NAME or NAME/VERSION.")
    fields: dict[str, Any] = {}
    for key, value in given.items():
        if key not in _FIELDS:
            fix = f"{did_you_mean(key, _FIELDS)}The version goes in the name, as in {match[1]}/1.2."
            raise values.BadValue(f"{full_name} has no field {key!r}", fix)
        try:
            fields |= {} if values.is_empty(value) else {key: _FIELDS[key](value)}
        except values.BadValue as bad:
            raise values.BadValue(f"{key} of {full_name}: {bad.cause}", bad.fix) from None
    entry = Entry(match[1], match[2], **fields)
    _check_fields(entry)
    return entry


def _check_fields(entry: Entry) -> None:
    is_built = bool(entry.source or entry.sha256 or entry.configure)
    needs_version = entry.path or is_built
    has_short_version = (
        entry.label and entry.name in components.NAMES and len(versions.parse(entry.label)) < 2
    )
    problems = (
        (needs_version and not entry.label, "has no version", f"Name it {entry.name}/VERSION."),
        (has_short_version, "has too short a version", "Give at least MAJOR.MINOR."),
        (
            entry.path and (is_built or entry.packages or entry.minimal),
            "has a path, so nothing is installed for it",
            "Keep either path or the other fields.",
        ),
        (is_built and not entry.component.source_url, "cannot be built from source", "Only openmpi can."),
        (
            is_built and not entry.sha256,
            "is built from source and has no sha256",
            "Add the tarball's checksum.",
        ),
        (is_built and entry.packages, "is built from source", "Move packages to slurm_build_packages."),
        (entry.minimal and not entry.component.minimal_specs, "has no minimal form", "Only cuda has."),
        (entry.cuda and entry.name == "cuda", "is a CUDA toolkit itself", "Remove the field cuda."),
        (
            entry.name == "cuda" and entry.label and not entry.path and versions.parse(entry.label) < (12,),
            "is not on conda-forge, whose compiler starts at CUDA 12",
            f"Install NVIDIA's toolkit, and publish it: "
            f"{{name: {entry}, path: /usr/local/cuda-{entry.version}}}",
        ),
    )
    for is_wrong, cause, fix in problems:
        if is_wrong:
            raise values.BadValue(f"{entry} {cause}", fix)


def _needs_cuda(entry: Entry) -> bool:
    return entry.origin == "source" or (entry.origin == "conda" and entry.component.cuda == "needed")


def _with_version(entry: Entry, cuda: str | None) -> Entry:
    label = entry.label or entry.component.pinned_for(cuda)
    if label is None and entry.component.pinned:
        raise values.BadValue(
            f"no version of {entry.name} is known to work with CUDA {cuda}",
            f"Name a version, or build it for another toolkit: {{name: {entry.name}, cuda: VERSION}}.",
        )
    return replace(entry, label=label)


def _complete(entry: Entry, toolkits: list[Entry]) -> Entry:
    """Fill in the version, and the label of the toolkit that the entry is for."""
    if entry.cuda:
        toolkit = next((t for t in toolkits if entry.cuda in (t.label, t.version)), None)
        if toolkit is None:
            raise values.BadValue(f"{entry} is for cuda/{entry.cuda}, which is not listed", "List that too.")
    else:
        toolkit = toolkits[0] if toolkits and entry.component.cuda and not entry.path else None
    if toolkit is None:
        return _with_version(entry, None)
    entry = _with_version(replace(entry, cuda=toolkit.label), toolkit.version)
    if toolkit.minimal and entry.component.needs_cublas and not entry.path:
        raise values.BadValue(f"{entry} needs cuBLAS, which the minimal {toolkit} lacks", "Remove minimal.")
    return entry


def _without_repeats(entries: list[Entry], report: Report) -> list[Entry]:
    unique: dict[str, Entry] = {}
    for entry in entries:
        if unique.setdefault(str(entry), entry) != entry:
            fix = f"List it before `all`, or give one of the two a suffix, as in {entry}-other."
            report.refuse("slurm_software", f"{entry} is listed twice, with different fields", fix)
    for entry in unique.values():
        if entry.label and entry.name in unique:
            cause = f"{entry.name} is listed both with and without a version"
            report.refuse("slurm_software", cause, "Give each a version.")
    return list(unique.values())


def _source(value: Any) -> str:
    return values.path(value) if str(value).strip().startswith("/") else downloads.url(value)


def _flags(value: Any) -> list[str]:
    value = structure(value)
    flags = (
        [values.one_line(flag) for flag in value]
        if isinstance(value, list)
        else values.one_line(value).split()
    )
    fix = "List --with-X or VAR=value, and no --prefix."
    return [values.like(flag, r"(--(?!prefix)[a-z]|[A-Za-z_]+=).*", "a flag to pass", fix) for flag in flags]


def _packages(value: Any) -> list[str]:
    specs = []
    for word in words(value):
        match = re.fullmatch(rf"({_PACKAGE})(?:(?:/|==?)([0-9][a-z0-9_.]*))?", word.lower())
        if match is None:
            raise values.BadValue(f"{word!r} is not a package", "Write NAME or NAME/VERSION.")
        specs.append(f"{match[1]} {match[2]}.*" if match[2] else match[1])
    return specs


def _env(value: Any) -> dict[str, str]:
    for name in mapping(value):
        values.like(str(name), r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name", "Use letters, digits and _.")
        if name in _SEARCH_PATHS:
            raise values.BadValue(
                f"it would replace all of {name}", "Remove it: the module extends it by itself."
            )
    return {name: values.one_line(text) for name, text in mapping(value).items()}


_FIELDS: dict[str, Callable[[Any], Any]] = {
    "cuda": lambda value: values.one_line(value).lower().removeprefix("cuda/"),
    "path": lambda value: values.path(value).rstrip("/") or "/",
    "source": _source,
    "sha256": downloads.sha256,
    "configure": _flags,
    "packages": _packages,
    "minimal": values.truth,
    "env": _env,
}

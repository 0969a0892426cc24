"""Finds the site's further files and scripts, to bring them into the inventory's folder."""

import re
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from slurmwright._base import passwords
from slurmwright._base.values import BadValue
from slurmwright._cluster import rehearsal_conf
from slurmwright._features.site_files.settings import FOLDER, destination, read_text
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.settings import Config
from slurmwright._slurm import config

_PROGRAMS = (
    *rehearsal_conf.NODE_SCRIPTS,
    *(key for key in rehearsal_conf.CONTROLLER_SCRIPTS if key != "JobSubmitPlugins"),
    *("SrunProlog", "SrunEpilog", "RebootProgram"),
)
_NEIGHBOURS = (
    *("topology.conf", "topology.yaml", "job_submit.lua", "cli_filter.lua", "oci.conf"),
    *("acct_gather.conf", "job_container.conf", "mpi.conf", "burst_buffer.conf", "helpers.conf"),
)
# The key that makes Slurm read each, and what its value then holds.
_READERS = {
    "topology.conf": ("TopologyPlugin", "tree|block|torus"),
    "job_submit.lua": ("JobSubmitPlugins", "lua"),
    "cli_filter.lua": ("CliFilterPlugins", "lua"),
    "job_container.conf": ("JobContainerType", "tmpfs"),
}


def find_files(settings: Config, folder: Path, notes: Notes) -> dict[str, Path]:
    """Each one's place on this machine, by its name in slurm_files."""
    found = {}
    for named, is_program in _named(settings, folder):
        copies = _copies_of(named, folder)
        if not copies:
            notes.add(Kind.FILES, f"{named}: no copy of it lies beside slurm.conf")
        for name, copy in copies.items():
            try:
                _check(name, copy, is_program)
            except BadValue as bad:
                notes.add(Kind.FILES, f"{name}: {bad.cause}")
            else:
                found[name.removeprefix(FOLDER)] = copy
    for name in found:
        notes.add(Kind.TRANSLATED, f"{name} to slurm_files, with a copy in files/")
    return found


def _named(settings: Config, folder: Path) -> Iterator[tuple[str, bool]]:
    """Paths and patterns as Slurm has them, each with whether Slurm runs it."""
    for key in _PROGRAMS:
        if (value := settings.get(key)) and value != config.HEALTH_PROGRAM:
            yield value, True
    for name in _NEIGHBOURS:
        key, pattern = _READERS.get(name, ("", ""))
        if (folder / name).exists() or (key and re.search(pattern, settings.get(key) or "")):
            yield name, False
    yield from (
        (name, False) for name in _plugin_stack(settings.get("PlugStackConfig") or "plugstack.conf", folder)
    )


def _plugin_stack(main: str, folder: Path) -> list[str]:
    """With the files that it includes. Nothing if they name no plugin, like those that Debian ships."""
    texts = {name: copy.read_text(errors="replace") for name, copy in _copies_of(main, folder).items()}
    for pattern in re.findall(r"(?im)^\s*include\s+(\S+)", "".join(texts.values())):
        texts |= {
            name: copy.read_text(errors="replace") for name, copy in _copies_of(pattern, folder).items()
        }
    return list(texts) if re.search(r"(?m)^\s*(required|optional)\s", "\n".join(texts.values())) else []


def _copies_of(named: str, folder: Path) -> dict[str, Path]:
    """Beside slurm.conf, with or without their folders, or else at their own place on this machine."""
    path = PurePosixPath(named)
    is_pattern = bool(re.search(r"[*?\[]", path.name))
    if ".." in path.parts or not path.name or re.search(r"[*?\[]", str(path.parent)) or "**" in path.name:
        return {}
    # A pattern keeps its last folder, or it would match Slurm's own files.
    starts = range(path.is_absolute(), len(path.parts) - is_pattern)
    places = [folder.joinpath(*path.parts[start:-1]) for start in starts]
    for place in [*places, Path(path.parent)] if path.is_absolute() else places:
        if copies := sorted(filter(Path.is_file, place.glob(path.name))):
            return {str(path.with_name(copy.name)): copy for copy in copies if not copy.name.startswith(".")}
    return {}


def _check(name: str, copy: Path, is_program: bool) -> None:
    try:
        destination(name)
    except BadValue:
        raise BadValue("slurm_files writes only in /etc/slurm, /usr/local and /opt", "") from None
    # Its place in files/ goes into a template.
    if not re.fullmatch(r"[\w./+@-]+", name):
        raise BadValue("its name holds more than letters, digits and ._+@-", "")
    text = read_text(copy)
    if passwords.holds_password(text) or not copy.stat().st_mode & stat.S_IROTH:
        raise BadValue("it holds a password or is not for everyone to read. Vault a copy for slurm_files", "")
    if is_program and not text.startswith("#!"):
        raise BadValue("it does not start with #!, so slurm_files would not make it a program", "")

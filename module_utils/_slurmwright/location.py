"""Where a host's Slurm has its programs and its configuration. A build from source may have them anywhere."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

RECORD = Path("/var/lib/slurmwright/slurm-location.json")
# Set while new packages are laid over /usr.
TRYING_PACKAGES = "SLURMWRIGHT_TRIES_PACKAGES"

_USUAL_PREFIXES = ("usr/local", "usr/local/slurm*", "usr/local/slurm*/*", "opt/slurm*", "opt/slurm*/*")
_UNIT_FOLDERS = ("/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system")
# From the take-over on, it is a link to a build's own folder.
_CONFIG = "/etc/slurm"


class Location(NamedTuple):
    prefix: str
    config: str

    def program(self, name: str) -> str:
        return f"{self.prefix}/{'sbin' if name.startswith('slurm') else 'bin'}/{name}"


PACKAGED = Location("/usr", _CONFIG)


def recorded() -> Location | None:
    """The record only spares the search, so a damaged one counts as missing."""
    try:
        kept = json.loads(RECORD.read_text())
        return Location(kept["prefix"], kept["config"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def find() -> Location:
    if TRYING_PACKAGES in os.environ:
        return PACKAGED
    if kept := recorded():
        return kept
    has_usr = Path("/usr/bin/sinfo").exists()
    if has_usr and Path(_CONFIG).is_dir():
        return PACKAGED
    prefix = "/usr" if has_usr else next(iter(other_prefixes()), None)
    return Location(prefix, _built_in_config(prefix)) if prefix else PACKAGED


def config_folder() -> Path:
    return Path(_CONFIG if Path(_CONFIG).is_symlink() else find().config)


def search_path() -> list[str]:
    """The folders to put ahead of PATH, in which /usr/local may hold another Slurm."""
    found = find()
    is_plain = found.prefix == "/usr" and not RECORD.exists() and TRYING_PACKAGES not in os.environ
    return [] if is_plain else [f"{found.prefix}/sbin", f"{found.prefix}/bin"]


def other_prefixes() -> list[str]:
    """Those outside /usr that hold a Slurm. The one that the units or the users' PATH name comes first."""
    units = [path for folder in _UNIT_FOLDERS for path in Path(folder).glob("slurm*d.service")]
    profiles = [Path("/etc/environment"), *Path("/etc/profile.d").glob("*.sh")]
    named = re.findall(r"(?m)^ExecStart=(/\S+)/sbin/slurm", _text_of(units))
    named += re.findall(r"(/[\w./+-]+)/bin\b", _text_of(profiles))
    usual = [str(path) for glob in _USUAL_PREFIXES for path in sorted(Path("/").glob(glob), reverse=True)]
    found = []
    for prefix in (*named, *usual):
        # A site may have linked a build's commands into /usr/local/bin.
        is_build = Path(prefix, "bin/sinfo").is_file() and not Path(prefix, "bin/sinfo").is_symlink()
        found += [prefix] * (is_build and prefix != "/usr")
    return list(dict.fromkeys(found))


def _text_of(paths: list[Path]) -> str:
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file())


def plugin_folders(prefix: Path) -> list[Path]:
    return [path for glob in ("lib*/slurm", "lib/*/slurm", "lib/*/slurm-wlm") for path in prefix.glob(glob)]


def _built_in_config(prefix: str) -> str:
    """No command prints it without a controller, so it is read from the library."""
    for folder in plugin_folders(Path(prefix)):
        for library in folder.glob("libslurmfull.so"):
            if found := re.search(rb"\0(?!/run/)(/[\w./+-]+)/slurm\.conf\0", library.read_bytes()):
                return os.path.normpath(found[1].decode())
    return _CONFIG if prefix == "/usr" else f"{prefix}/etc"


def read_only_config() -> list[str]:
    """The folder, if this host mounts it so. A package's files for it must then be left out."""
    return [_CONFIG] if Path(_CONFIG).exists() and not os.access(_CONFIG, os.W_OK) else []

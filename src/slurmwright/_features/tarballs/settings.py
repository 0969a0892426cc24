"""slurm_build, and the other tarballs that packages are built from."""

import functools
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slurmwright._base import release, values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure
from slurmwright._base.release import Release
from slurmwright._base.systems import System
from slurmwright._features.downloads import settings as downloads

SETTING = "slurm_build"
FOLDER = "/var/cache/slurmwright/builds"
ALIASES = {"url": "source", "path": "source", "checksum": "sha256"}
_SCHEDMD = "https://download.schedmd.com/slurm"
# The first whose tarball holds SchedMD's recipe for .deb packages.
_OLDEST = Release(23, 11)


@dataclass(frozen=True)
class SlurmTarball:
    version: str
    # A web address, or a file on the control machine.
    source: str
    sha256: str

    def package_version(self, system: System) -> str:
        """Another tarball or system gives other packages, and so is an upgrade."""
        return f"{self.version}-1.{system.name}.{self.sha256[:8]}"

    def key(self, system: System, machine: str) -> str:
        return f"slurm-{self.package_version(system)}-{machine}"


def source(value: Any) -> str:
    text = values.one_line(value)
    return downloads.url(text) if "://" in text else str(Path(text).expanduser().absolute())


def is_tarball(path: str) -> bool:
    return bool(re.search(r"\.(tar(\.\w+)?|tgz)$", path))


@functools.cache
def fault_of_file(path: str, sha256: str) -> str | None:
    try:
        found = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    return None if found == sha256 else f"has the checksum {found}, not the given one"


def _version(value: Any) -> str:
    fix = 'Write all three numbers in quotes, like "25.11.5".'
    version = values.like(values.one_line(value), r"[0-9]{2}\.[0-9]{2}\.[0-9]{1,2}", "a Slurm version", fix)
    if Release.parse(version) not in (can := [each for each in release.KNOWN if each >= _OLDEST]):
        raise values.BadValue(f"Slurm {version} cannot be built", f"Use one of {', '.join(map(str, can))}.")
    return version


_FIELDS: Fields = {"version": _version, "sha256": downloads.sha256, "source": source}


def read_build(variables: Variables, report: Report) -> SlurmTarball | None:
    faults = report.fault_count
    given = read_fields(SETTING, variables.of_cluster(SETTING, structure, None), _FIELDS, report, ALIASES)
    if not given or report.fault_count > faults:
        return None
    if missing := [name for name in ("version", "sha256") if name not in given]:
        fix = 'Write {version: "25.11.5", sha256: WHAT_SHA256SUM_PRINTS_FOR_THE_TARBALL}.'
        report.refuse(SETTING, f"it has no {' and no '.join(missing)}", fix)
        return None
    place = given.get("source", f"{_SCHEDMD}/slurm-{given['version']}.tar.bz2")
    if "://" not in place and (fault := fault_of_file(place, given["sha256"])):
        fix = "Name the tarball on the machine that runs Ansible, from the folder that you run it in."
        report.refuse(f"{SETTING}.source", f"{place} {fault}", fix)
    return SlurmTarball(given["version"], place, given["sha256"])

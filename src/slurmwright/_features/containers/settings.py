"""The packages of enroot and pyxis, which the site names."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure
from slurmwright._features.downloads import settings as downloads

_ENROOT_RELEASE = "https://github.com/NVIDIA/enroot/releases/download/v4.1.2"
_DEFAULT_SOURCES = {
    "enroot": f"{_ENROOT_RELEASE}/enroot_4.1.2-1_amd64.deb",
    "enroot_caps": f"{_ENROOT_RELEASE}/enroot+caps_4.1.2-1_amd64.deb",
    "pyxis": None,
}
_NVIDIAS_REPOSITORY = "https://nvidia.github.io/libnvidia-container"


@dataclass(frozen=True)
class Package:
    name: str
    # A web address, or a file on the control machine.
    source: str
    sha256: str


@dataclass(frozen=True)
class Containers:
    packages: list[Package]
    # Where libnvidia-container-tools comes from. Empty if the site installs that itself.
    nvidia_repository: str
    nvidia_key_sha256: str | None


def _source(value: Any) -> str:
    text = values.one_line(value)
    return downloads.url(text) if "://" in text else str(Path(text).expanduser().absolute())


def _repository(value: Any) -> str:
    return "" if values.is_off(value) else downloads.url(value)


_FIELDS: Fields = {"source": _source, "sha256": downloads.sha256}


def read_containers(variables: Variables, report: Report) -> Containers | None:
    setting = variables.of_cluster
    named = [name for name in _DEFAULT_SOURCES if variables.is_set(f"slurm_{name}_package")]
    if not named:
        return None
    packages = []
    for name in dict.fromkeys(["enroot", *named, "pyxis"]):
        variable = f"slurm_{name}_package"
        given = setting(variable, structure, None)
        fields = read_fields(
            variable, given, _FIELDS, report, {"url": "source", "path": "source", "checksum": "sha256"}
        )
        source = fields.get("source", _DEFAULT_SOURCES[name])
        if not source or "sha256" not in fields:
            fix = f"Write {{source: {source or 'PATH_OR_URL'}, sha256: WHAT_SHA256SUM_PRINTS}}."
            report.refuse(variable, "job containers need this package, with its checksum", fix)
        elif "://" not in source and (fault := _fault_of_file(source, fields["sha256"])):
            report.refuse(variable, f"{source} {fault}", "Name the .deb on the machine that runs Ansible.")
        else:
            packages.append(Package(name, source, fields["sha256"]))
    containers = Containers(
        packages,
        setting("slurm_nvidia_container_mirror", _repository, _NVIDIAS_REPOSITORY),
        setting("slurm_nvidia_container_key_sha256", downloads.sha256, None),
    )
    downloads.check_mirror(
        "slurm_nvidia_container", containers.nvidia_repository, containers.nvidia_key_sha256, report
    )
    return containers


@functools.cache
def _fault_of_file(path: str, sha256: str) -> str | None:
    try:
        found = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    return None if found == sha256 else f"has the checksum {found}, not the given one"

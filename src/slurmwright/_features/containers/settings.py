"""The packages of enroot and pyxis, which the site names."""

from dataclasses import dataclass
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure
from slurmwright._base.release import Release
from slurmwright._base.systems import System
from slurmwright._features.downloads import settings as downloads
from slurmwright._features.tarballs import settings as tarballs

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

    @property
    def is_built(self) -> bool:
        return tarballs.is_tarball(self.source)

    def key(self, system: System, machine: str, release: Release) -> str:
        """Of its build. Both of enroot's packages come from one, and pyxis fits one Slurm release."""
        name = f"pyxis-for-{release}" if self.name == "pyxis" else "enroot"
        return f"{name}-{system.name}.{self.sha256[:8]}-{machine}"


@dataclass(frozen=True)
class Containers:
    packages: list[Package]
    # Where libnvidia-container-tools comes from. Empty if the site installs that itself.
    nvidia_repository: str
    nvidia_key_sha256: str | None


def _repository(value: Any) -> str:
    return "" if values.is_off(value) else downloads.url(value)


_FIELDS: Fields = {"source": tarballs.source, "sha256": downloads.sha256}


def read_containers(variables: Variables, report: Report) -> Containers | None:
    setting = variables.of_cluster
    named = [name for name in _DEFAULT_SOURCES if variables.is_set(f"slurm_{name}_package")]
    if not named:
        return None
    packages = []
    for name in dict.fromkeys(["enroot", *named, "pyxis"]):
        variable = f"slurm_{name}_package"
        given = setting(variable, structure, None)
        fields = read_fields(variable, given, _FIELDS, report, tarballs.ALIASES)
        source = fields.get("source", _DEFAULT_SOURCES[name])
        if not source or "sha256" not in fields:
            fix = f"Write {{source: {source or 'PATH_OR_URL'}, sha256: WHAT_SHA256SUM_PRINTS}}."
            report.refuse(variable, "job containers need this package, with its checksum", fix)
        elif "://" not in source and (fault := tarballs.fault_of_file(source, fields["sha256"])):
            report.refuse(variable, f"{source} {fault}", "Name the file on the machine that runs Ansible.")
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

"""The software that the site asks for, and the settings around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.inventory import Variables, mapping, words, words_like
from slurmwright._features.downloads.settings import LICENSES, Downloads
from slurmwright._features.software.entries import Entry, listed_items, read_entries

BUILD_PACKAGES = [
    *("build-essential", "gfortran", "cmake", "ccache", "git", "pkg-config"),
    *("libgflags-dev", "libgoogle-glog-dev", "liblmdb-dev", "libleveldb-dev", "libsnappy-dev"),
]
_SYSTEM_FOLDER = re.compile(r"/+(bin|boot|etc|home|lib|root|tmp|usr(/(local|lib|bin|share))?|var(/lib)?)?")


@dataclass(frozen=True)
class Software:
    entries: list[Entry]
    root: str
    default_modules: list[str]
    build_packages: list[str]
    # An empty value drops a default.
    mca_params: dict[str, str]
    nccl_config: dict[str, str]

    def named(self, name: str) -> list[Entry]:
        """The first is the default."""
        return [entry for entry in self.entries if entry.name == name]

    def toolkit_of(self, entry: Entry) -> Entry | None:
        return next((toolkit for toolkit in self.named("cuda") if toolkit.label == entry.cuda), None)


def read_software(variables: Variables, downloads: Downloads, report: Report) -> Software:
    setting = variables.of_cluster
    entries = read_entries(setting("slurm_software", listed_items, []), report)
    software = Software(
        entries=entries,
        root=setting("slurm_software_root", _root, "/opt/software"),
        default_modules=setting("slurm_default_modules", lambda value: [w.lower() for w in words(value)], []),
        build_packages=setting("slurm_build_packages", _packages, BUILD_PACKAGES if entries else []),
        mca_params=setting("slurm_mca_params", _parameters(str.lower, r"[a-z][a-z0-9_]*"), {}),
        nccl_config=setting("slurm_nccl_config", _parameters(str.upper, r"NCCL_[A-Z0-9_]+"), {}),
    )
    for entry in entries:
        if entry.origin == "conda" and entry.component.license:
            check_license(entry.component.license, "slurm_software", downloads, report)
    _check_default_modules(software, downloads, report)
    if software.mca_params and all(entry.path for entry in software.named("openmpi")):
        report.refuse("slurm_mca_params", "slurm_software installs no openmpi", "Add it, or remove these.")
    for kind in ("btl_tcp", "oob_tcp", "prte"):
        if software.mca_params.get(f"{kind}_if_include") and software.mca_params.get(f"{kind}_if_exclude"):
            cause = f"{kind}_if_include and {kind}_if_exclude exclude each other"
            report.refuse("slurm_mca_params", cause, "Keep one of the two.")
    return software


def check_license(name: str, needed_by: str, downloads: Downloads, report: Report) -> None:
    if name not in downloads.accepted_licenses:
        cause = f"{needed_by} installs software under {LICENSES[name]}, which you have not accepted"
        report.refuse("slurm_accept_licenses", cause, f"Read them, and add {name} to this list.")


def _check_default_modules(software: Software, downloads: Downloads, report: Report) -> None:
    known = [name for entry in software.entries for name in (entry.name, str(entry))]
    known += ["httpproxy"] if software.entries and downloads.proxy else []
    for module in software.default_modules:
        if module not in known:
            fix = f"{did_you_mean(module, known)}Name a module of slurm_software."
            report.refuse("slurm_default_modules", f"there is no module {module!r}", fix)
    names = [module.partition("/")[0] for module in dict.fromkeys(software.default_modules)]
    for name in sorted({name for name in names if names.count(name) > 1}):
        report.refuse("slurm_default_modules", f"only one {name} can be loaded at a time", "Keep one.")


def _root(value: Any) -> str:
    folder = PurePosixPath(values.path(value))
    if ".." in folder.parts or _SYSTEM_FOLDER.fullmatch(str(folder)):
        raise values.BadValue(f"{folder} is not a folder of its own", "Write one such as /opt/software.")
    return str(folder)


def _packages(value: Any) -> list[str]:
    names = words_like(
        value, r"[A-Za-z0-9][A-Za-z0-9_.+-]*[A-Za-z0-9+]", "the name of a package", "List plain names."
    )
    # `default` lets a site add to the list without repeating it.
    return [package for name in names for package in (BUILD_PACKAGES if name == "default" else [name])]


def _parameters(spelling: Callable[[str], str], pattern: str) -> Callable[[Any], dict[str, str]]:
    def convert(value: Any) -> dict[str, str]:
        found: dict[str, str] = {}
        for key, given in mapping(value).items():
            name = spelling(str(key).strip().removeprefix("OMPI_MCA_"))
            if not re.fullmatch(pattern, name) or name in found:
                fix = "Write it once, like btl_tcp_if_include or NCCL_SOCKET_IFNAME."
                raise values.BadValue(f"{key!r} is not the name of a parameter here", fix)
            found[name] = (
                "" if given is None else values.text(int(given) if isinstance(given, bool) else given)
            )
        return found

    return convert

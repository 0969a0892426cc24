"""The software that we know how to install, as roles/software/components/ describes it."""

import functools
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import Any

import yaml

from slurmwright._base import versions
from slurmwright._base.typed_dicts.software import InstallCheck

# In the order of installation.
NAMES = ("cuda", "cudnn", "nccl", "mkl", "onednn", "magma", "openmpi", "python", "conda", "apptainer")


@dataclass(frozen=True)
class Component:
    """Text may hold {name}, {version} and {series}; that of a module also {prefix} and {lib}."""

    summary: str
    # The packages to ask conda-forge for. The first gives the version.
    specs: list[str]
    # The packages whose files appear in the prefix. What they depend on stays out of sight.
    shown: list[str]
    minimal_specs: list[str] = field(default_factory=list)
    # Default versions, each for a range of CUDA versions.
    pinned: list[dict[str, str]] = field(default_factory=list)
    license: str | None = None
    # "needed" or "optional", if it is built for a CUDA version.
    cuda: str | None = None
    needs_cublas: bool = False
    # Dependencies that are not installed at all.
    left_out: list[str] = field(default_factory=list)
    # If given, only these files of the shown packages appear.
    only: list[str] = field(default_factory=list)
    # Single files of dependencies that appear too.
    borrowed: dict[str, list[str]] = field(default_factory=dict)
    needs_new_libstdcxx: bool = False
    # Point the shown libraries at their hidden dependencies.
    relink: bool = False
    links: dict[str, str] = field(default_factory=dict)
    edits: list[dict[str, str]] = field(default_factory=list)
    # Files that every probe looks for, and a command that must succeed once after the install.
    key_files: list[str] = field(default_factory=list)
    check: InstallCheck | None = None
    # Other systems' names for them are in systems.yml.
    debian_packages: list[str] = field(default_factory=list)
    source_url: str | None = None
    configure: list[str] = field(default_factory=list)
    # The search paths that the module extends; see templates/module.lua.j2.
    search: list[str] = field(default_factory=lambda: ["programs", "builds", "libraries"])
    env: dict[str, str] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)
    # Additions to the fields above, each under `when`: systems, an origin, and versions from and below.
    cases: list[dict[str, Any]] = field(default_factory=list)

    def pinned_for(self, cuda: str | None) -> str | None:
        for pin in self.pinned:
            if "from_cuda" not in pin or (cuda and _in_range(cuda, pin["from_cuda"], pin["below_cuda"])):
                return pin["version"]
        return None

    def adapted(self, system: str, origin: str, version: str) -> "Component":
        result = self
        for case in self.cases:
            when = case["when"]
            if system not in when.get("system", system).split() or when.get("origin", origin) != origin:
                continue
            if _in_range(version, when.get("from", ""), when.get("below")):
                fields = case.keys() - {"when"}
                result = replace(result, **{key: _add(getattr(result, key), case[key]) for key in fields})
        return result


def _in_range(version: str, start: str, end: str | None) -> bool:
    own = versions.parse(version)
    return own >= versions.parse(start) and (end is None or own < versions.parse(end))


def _add(old: Any, new: Any) -> Any:
    if isinstance(old, list):
        return old + new
    return old | new if isinstance(old, dict) else new


@functools.cache
def component(name: str) -> Component:
    file = resources.files(__package__) / "components" / f"{name if name in NAMES else '_other'}.yml"
    return Component(**yaml.safe_load(file.read_text()))

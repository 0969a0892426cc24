"""Downloads and unpacks a host's new packages, and checks that they fit the host."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ansible.module_utils._slurmwright import installation, location, slurm, spank
from ansible.module_utils._slurmwright.apt import debs
from ansible.module_utils._slurmwright.apt.private import PrivateApt, Transaction, private_apt
from ansible.module_utils._slurmwright.dnf import private as private_dnf
from ansible.module_utils._slurmwright.dnf import rpms
from ansible.module_utils._slurmwright.files import empty_folder
from ansible.module_utils._slurmwright.package_tools import package_tools
from ansible.module_utils._slurmwright.system import (
    STATE,
    Failed,
    has_rpm,
    installed_packages,
    read_text,
    run,
)
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile
from ansible.module_utils._slurmwright.typed_dicts.upgrade import FetchedPackages, PackagesToFetch
from ansible.module_utils._slurmwright.upgrade import overlay
from ansible.module_utils._slurmwright.upgrade.record import NEW_PACKAGES, NEW_PROGRAMS

# For the new packages, packed and unpacked, and the old ones. Slurm's take about 60 MB.
_ROOM_MB = 300
# A configless node's own comes first.
_CONFIG_FOLDERS = (Path("/run/slurm/conf"), Path("/etc/slurm"))


def fetch(wanted: PackagesToFetch, sources: list[ManagedFile], is_controller: bool) -> FetchedPackages:
    packages = installed_packages()
    installed = {name: package.version for name, package in packages.items()}
    found: FetchedPackages = {
        "version": installation.slurm_version(packages) or "",
        "installs": {},
        "removes": [],
        "plugins": installation.plugins_in(Path(location.find().prefix)),
        "old_steps": _jobs_on_replaced_slurm(),
        "node_versions": _node_versions() if is_controller else {},
        "faults": list(_lack_of_room()),
    }
    if found["faults"]:
        return found
    try:
        replaced = _debians_packages() if wanted["replaces_debians"] else []
        if has_rpm():
            installs, removes = _download_rpms(wanted, sources, installed)
        else:
            with private_apt(sources) as apt:
                installs, removes = _download(apt, wanted, installed, replaced)
    except Failed as failure:
        command = "dnf makecache" if has_rpm() else "apt-get update"
        fix = f"Check the version in the inventory, and that `{command}` works there."
        return {**found, "faults": [[f"the new packages cannot be fetched: {failure.complaint}", fix]]}
    if installs:
        package_tools().unpack(package_tools().files_in(NEW_PACKAGES), NEW_PROGRAMS)
        found["installs"], found["removes"] = installs, removes
        found["faults"] = [*_unasked_removals(removes, replaced), *_misfit_plugins()]
        if base := installation.slurm_package(installs):
            found["version"], found["plugins"] = installs[base], installation.plugins_in(NEW_PROGRAMS / "usr")
    return found


def _download(
    apt: PrivateApt, wanted: PackagesToFetch, installed: dict[str, str], replaced: list[str]
) -> Transaction:
    # Such as slurmrestd, which the site has installed itself.
    further = [f"slurm-smd-{name}" for name in replaced if apt.offers(f"slurm-smd-{name}")]
    if not replaced:
        further = [name for name in installed if name.startswith("slurm-smd") and apt.offers(name)]
    version = f"={wanted['version']}" if wanted["version"] else ""
    requests = [name + version for name in dict.fromkeys([*wanted["held"], *further])]
    requests += [name for name in wanted["others"] if name not in installed]
    requests += [f"{name}-" for name in replaced]
    planned = apt.simulate(*requests)
    if not planned.installs:
        return planned
    empty_folder(NEW_PACKAGES)
    given = {debs.name_of(path): path for path in wanted["plugins"]}
    # A host that has no such plugin yet gets it from site.yml, with all that it needs.
    given = {name: path for name, path in given.items() if name in installed}
    for name, path in given.items():
        shutil.copy(path, NEW_PACKAGES / f"{name}.deb")
    installs, removes = apt.simulate(*requests, *given.values()) if given else planned
    apt.download([f"{name}={own}" for name, own in installs.items() if name not in given], NEW_PACKAGES)
    return Transaction({name: installed[name] for name in given} | installs, removes)


def _download_rpms(
    wanted: PackagesToFetch, sources: list[ManagedFile], installed: dict[str, str]
) -> Transaction:
    """dnf adds the other parts that are installed, since each needs Slurm in its own version."""
    requests = [f"{name}-{wanted['version']}*" for name in wanted["held"]]
    requests += [name for name in wanted["others"] if name not in installed]
    empty_folder(NEW_PACKAGES)
    private_dnf.download(requests, sources, wanted["further_repositories"], NEW_PACKAGES)
    return Transaction(rpms.versions_in(NEW_PACKAGES), [])


def _debians_packages() -> list[str]:
    listing = run("dpkg-query", "--show", "--showformat=${Package} ${source:Package} ${db:Status-Status}\n")
    return re.findall(r"(?m)^(\S+) slurm-(?:wlm|llnl)\S* installed$", listing)


def _unasked_removals(removes: list[str], replaced: list[str]) -> Iterator[list[str]]:
    if others := sorted(set(removes).difference(replaced)):
        cause = f"the new Slurm would remove {', '.join(others)}"
        yield [cause, "Remove those packages yourself, or give the repository new builds of them."]


def _lack_of_room() -> Iterator[list[str]]:
    for folder in ("/usr", "/var/cache", str(STATE)):
        if (free := shutil.disk_usage(folder).free // 2**20) < _ROOM_MB:
            yield [f"{folder} has {free} MB free, and the packages need {_ROOM_MB} MB", "Make room there."]


def _misfit_plugins() -> Iterator[list[str]]:
    """A SPANK plugin that is built for another release stops every srun, sbatch and slurmd."""
    confs = [text for folder in _CONFIG_FOLDERS if (text := read_text(folder / "slurm.conf"))]
    named = re.findall(r"(?im)^PlugStackConfig=(\S+)", "".join(confs))
    stacks = [*map(Path, named), *(folder / "plugstack.conf" for folder in _CONFIG_FOLDERS)]
    for stack in dict.fromkeys(path for path in stacks if path.exists()):
        try:
            spank.srun_help(stack, overlay.with_programs_of(NEW_PROGRAMS))
        except Failed as failure:
            cause = f"the new srun does not run with the SPANK plugins of {stack}: {failure.complaint}"
            fix = "Name a new build in slurm_pyxis_package. Take any other plugin out during the upgrade."
            yield [cause, fix]
            return


def _jobs_on_replaced_slurm() -> list[str]:
    listing = run("ps", "--no-headers", "-ww", "--User=root", "--format=pid,args")
    jobs = set()
    for process, job in re.findall(r"(?m)^ *(\d+) slurmstepd: \[(\d+)\.", listing):
        # The step may have ended since.
        with suppress(FileNotFoundError):
            if Path(f"/proc/{process}/exe").readlink().name.endswith(" (deleted)"):
                jobs.add(job)
    return sorted(jobs, key=int)


def _node_versions() -> dict[str, str]:
    listing = slurm.ask("scontrol", "--all", "--oneliner", "show", "nodes")
    return dict(re.findall(r"(?m)^NodeName=(\S+) .*? Version=(\d\d\.\d\d\S*)", listing))

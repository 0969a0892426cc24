"""Plans which packages are built, on which host, and which hosts get them from there."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from slurmwright._base.faults import name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._base.systems import System
from slurmwright._base.typed_dicts.build import Build
from slurmwright._cluster import slurm_versions
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.system_checks import system_of
from slurmwright._features.containers.settings import Package
from slurmwright._features.tarballs.settings import SETTING, SlurmTarball

# In the order of building: pyxis needs Slurm's headers.
_TOOLS = {
    "slurm": ["bzip2"],
    "enroot": ["dh-apparmor", "dh-make", "libbsd-dev", "makeself", "xz-utils"],
    "pyxis": [],
}
_SHARED_TOOLS = ["build-essential", "ca-certificates", "debhelper", "fakeroot"]


def _slurm(tarball: SlurmTarball, system: System, machine: str) -> Build:
    is_ubuntu = system.name.startswith("ubuntu")
    return {
        "name": "slurm",
        "setting": SETTING,
        "key": tarball.key(system, machine),
        "source": tarball.source,
        "is_remote": "://" in tarball.source,
        "sha256": tarball.sha256,
        "version": tarball.package_version(system),
        "headers": ["libnvidia-ml-dev"],
        "component": "multiverse" if is_ubuntu else "non-free",
        "origin": "Ubuntu" if is_ubuntu else "Debian",
    }


def _for_containers(run: Run, host: str, package: Package) -> Build:
    probe = run.survey.probes[host]
    system, installed = system_of(probe), probe["slurm"]
    packaging = slurm_versions.wanted_packaging(run.site, probe, system)
    headers = {"debian": "libslurm-dev", "smd": "slurm-smd-dev"}
    # While an upgrade is owed, the pins point to the new release.
    is_staying = installed["packaging"] and run.release_to_serve(host) != slurm_versions.wanted_release(
        run.site, probe, system
    )
    wanted = (
        f"{headers[installed['packaging'] or '']}={installed['version']}"
        if is_staying
        else headers[packaging]
    )
    return {
        "name": "pyxis" if package.name == "pyxis" else "enroot",
        "setting": f"slurm_{package.name}_package",
        "key": package.key(system, probe["system"]["machine"], run.release_to_serve(host)),
        "source": package.source,
        "is_remote": "://" in package.source,
        "sha256": package.sha256,
        "version": "",
        "headers": [wanted] if package.name == "pyxis" else [],
        "component": None,
        "origin": "",
    }


def _builds_for(run: Run, host: str) -> Iterator[Build]:
    site, probe = run.site, run.survey.probes[host]
    if site.repository and site.repository.tarball:
        yield _slurm(site.repository.tarball, system_of(probe), probe["system"]["machine"])
    if site.containers and (host in site.nodes or host in site.submit_hosts):
        built = (package for package in site.containers.packages if package.is_built)
        yield from (_for_containers(run, host, package) for package in built)


def _choose_builder(run: Run, among: list[str]) -> str:
    """One that runs no jobs, and then one that the queue does not depend on."""
    site, probes = run.site, run.survey.probes
    return min(
        among,
        key=lambda host: (bool(probes[host]["running_jobs"]), host in site.nodes, host in site.controllers),
    )


@lru_cache(maxsize=1)
def _plan_builds(run: Run) -> list[dict[str, Any]]:
    survey, probes = run.survey, run.survey.probes
    # A host whose system or Slurm is refused has no release.
    hosts = [host for host in survey.prepared if host in run.releases]
    needs = [(build, host) for host in hosts for build in _builds_for(run, host)]
    builds = {build["key"]: build for build, _ in needs}
    lacking = grouped(
        (build["key"], host) for build, host in needs if build["key"] not in probes[host]["builds"]
    )
    planned = []
    for key, without in sorted(lacking.items(), key=lambda item: list(_TOOLS).index(builds[item[0]]["name"])):
        holder = next((host for host, probe in probes.items() if key in probe["builds"]), None)
        first = probes[without[0]]["system"]
        alike = [
            host
            for host in hosts
            if (probes[host]["system"]["id"], probes[host]["system"]["machine"])
            == (first["id"], first["machine"])
        ]
        origin = holder or _choose_builder(run, alike)
        planned.append(
            {
                "build": builds[key],
                "is_due": holder is None,
                "origin": origin,
                "tools": [*_SHARED_TOOLS, *_TOOLS[builds[key]["name"]]],
                "receivers": dict.fromkeys((host for host in without if host != origin), True),
            }
        )
    return planned


def _describe(run: Run) -> Iterator[str]:
    for each in _plan_builds(run):
        verb = f"Build {each['build']['key']} on" if each["is_due"] else f"Take {each['build']['key']} from"
        others = f", and give it to {name_hosts(each['receivers'])}" if each["receivers"] else ""
        yield f"{verb} {each['origin']}{others}."


FEATURE = Feature(
    describe_changes=_describe,
    plan=lambda run: {
        "builds": [] if run.survey.request.playbook in ("maintain", "burn_in") else _plan_builds(run)
    },
)

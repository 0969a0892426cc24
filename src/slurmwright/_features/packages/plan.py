"""The packages that one host needs, and where Slurm's come from."""

from typing import Any

from slurmwright._base.faults import lines_with_hosts
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster import slurm_versions, system_checks
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import TaskResult
from slurmwright._features.tarballs.settings import FOLDER

# On cgroup v2, slurmd asks systemd for its scope over dbus.
_EVERYWHERE = ["dbus", "logrotate"]


def _parts_of_slurm(run: Run, host: str) -> list[str]:
    site = run.site
    return [
        *("slurm-client", "slurm-wlm-basic-plugins"),
        *["slurmctld"] * (host in site.controllers),
        *["slurmd"] * (host in site.listed_nodes),
        *(name for feature in site.features for name in feature.held_packages(run, host)),
    ]


def _check_hosts(run: Run) -> None:
    for host in [] if run.survey.is_upgrading else run.releases:
        for part in set(_parts_of_slurm(run, host)).intersection(
            run.survey.probes[host]["slurm"]["lacking_parts"]
        ):
            fix = "Build that part too, or leave out the setting that needs it."
            run.report.refuse("Slurm", f"the inventory needs {part}, which its build lacks", fix, [host])


def plan_packages(run: Run, host: str) -> dict[str, Any]:
    """Those in `held` are part of Slurm, and must keep its version."""
    site, probe = run.site, run.survey.probes[host]
    system = system_checks.system_of(probe)
    packaging = slurm_versions.wanted_packaging(site, probe, system)
    if not run.survey.is_upgrading:
        packaging = probe["slurm"]["packaging"] or packaging
    # Until 23.11, Slurm opens libpmix.so, which only the development package has.
    pmix = ["libpmix-dev" if run.release_to_serve(host) < (23, 11) else "libpmix2t64"]
    # These were built against a PMIx of their own.
    pmix = [] if packaging in ("source", "ohpc") else pmix
    others = [
        *_EVERYWHERE,
        *pmix,
        *(name for feature in site.features for name in feature.packages(run, host)),
    ]
    held = system.packages(_parts_of_slurm(run, host), packaging)
    return {
        "all": list(dict.fromkeys(held + system.packages(others, packaging) + system.also_needs)),
        "held": held,
        "libraries": system.packages(pmix, packaging),
        "repository": _plan_repository(site, probe),
    }


def describe_stopped(stopped: dict[str, TaskResult]) -> str:
    """Of the hosts that the run has left at a broken package source."""
    lines = lines_with_hosts(
        (f"{result['msg']} The run has left HOSTS out.", host) for host, result in stopped.items()
    )
    fix = "  Fix: Correct that source or remove it, and run again. The other hosts are up to date."
    return "\n".join([*lines, fix]) if lines else ""


def _plan_repository(site: Site, probe: Probe) -> dict[str, Any] | None:
    if (repository := site.repository) is None:
        return None
    url = repository.url
    if repository.tarball:
        key = repository.tarball.key(system_checks.system_of(probe), probe["system"]["machine"])
        url = f"file://{FOLDER}/{key}"
    return {
        "release": str(repository.release),
        "url": url,
        "key": repository.key,
        "suite": repository.suite,
        "components": repository.components,
        "proxy": site.downloads.proxy_for(url or ""),
    }


FEATURE = Feature(
    check_hosts=_check_hosts, plan_host=lambda run, host: {"packages": plan_packages(run, host)}
)

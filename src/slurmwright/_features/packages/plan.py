"""The packages that one host needs, and where Slurm's come from."""

from typing import Any

from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster import slurm_versions, system_checks
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._features.tarballs.settings import FOLDER

# On cgroup v2, slurmd asks systemd for its scope over dbus.
_EVERYWHERE = ["dbus", "logrotate"]


def _plan_packages(run: Run, host: str) -> dict[str, Any]:
    """Those in `held` are part of Slurm, and must keep its version."""
    site, probe = run.site, run.survey.probes[host]
    system, installed = system_checks.system_of(probe), probe["slurm"]
    of_slurm = [
        *("slurm-client", "slurm-wlm-basic-plugins"),
        *["slurmctld"] * (host in site.controllers),
        *["slurmd"] * (host in site.listed_nodes),
        *(name for feature in site.features for name in feature.held_packages(run, host)),
    ]
    # Until 23.11, Slurm opens libpmix.so, which only the development package has.
    pmix = "libpmix-dev" if run.release_to_serve(host) < (23, 11) else "libpmix2t64"
    others = [
        *_EVERYWHERE,
        pmix,
        *(name for feature in site.features for name in feature.packages(run, host)),
    ]
    packaging = slurm_versions.wanted_packaging(site, system)
    if not run.survey.is_upgrading:
        packaging = installed["packaging"] or packaging
    held = system.packages(of_slurm, packaging)
    return {
        "all": list(dict.fromkeys(held + system.packages(others, packaging) + system.also_needs)),
        "held": held,
        "libraries": system.packages([pmix], packaging),
        "repository": _plan_repository(site, probe),
    }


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


FEATURE = Feature(plan_host=lambda run, host: {"packages": _plan_packages(run, host)})

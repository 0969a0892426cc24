"""The packages that one host needs, and where Slurm's come from."""

from dataclasses import asdict
from typing import Any

from slurmwright._cluster import system_checks
from slurmwright._cluster.feature import Feature, Run

# On cgroup v2, slurmd asks systemd for its scope over dbus.
_EVERYWHERE = ["dbus", "logrotate"]


def _plan_packages(run: Run, host: str) -> dict[str, Any]:
    """Those in `held` are part of Slurm, and must keep its version."""
    site, system = run.site, system_checks.system_of(run.survey.probes[host])
    of_slurm = [
        *("slurm-client", "slurm-wlm-basic-plugins"),
        *["slurmctld"] * (host in site.controllers),
        *["slurmd"] * (host in site.listed_nodes),
        *(name for feature in site.features for name in feature.held_packages(run, host)),
    ]
    # Slurm 22.05 opens libpmix.so, which only the development package has.
    pmix = "libpmix-dev" if run.releases[host] < (23, 2) else "libpmix2t64"
    others = [
        *_EVERYWHERE,
        pmix,
        *(name for feature in site.features for name in feature.packages(run, host)),
    ]
    packaging = system_checks.packaging_of(site, system)
    held = system.packages(of_slurm, packaging)
    repository = site.repository
    return {
        "all": list(dict.fromkeys(held + system.packages(others, packaging) + system.also_needs)),
        "held": held,
        "repository": repository
        and asdict(repository)
        | {"release": str(repository.release), "proxy": site.downloads.proxy_for(repository.url or "")},
    }


FEATURE = Feature(plan_host=lambda run, host: {"packages": _plan_packages(run, host)})

"""The packages that one host needs, and where Slurm's come from."""

from dataclasses import asdict
from typing import Any

from slurmwright._cluster import system_checks
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Probe
from slurmwright._features.login.plan.access import adopts_on
from slurmwright._features.software import plan as software
from slurmwright._features.storage.plan import mounts as storage

# On cgroup v2, slurmd asks systemd for its scope over dbus.
_EVERYWHERE = ["munge", "dbus", "logrotate"]
# pam_systemd puts each person's sessions into the slice that carries their caps.
_ON_LOGIN_HOSTS = ["libpam-systemd", "screen", "tmux", "git", "rsync", "less"]


def plan_packages(site: Site, host: str, probe: Probe, time: dict[str, Any] | None) -> dict[str, Any]:
    """Those in `held` are part of Slurm, and must keep its version."""
    system = system_checks.system_of(probe)
    packaging = system_checks.packaging_of(site, system)
    # Slurm 22.05 opens libpmix.so, which only the development package has.
    pmix = "libpmix-dev" if system_checks.release_of(site, probe) < (23, 2) else "libpmix2t64"
    others = [*_EVERYWHERE, pmix, *([time["daemon"]] if time else []), *_for_features(site, host)]
    others += software.debian_packages(site, system.name)
    held = system.packages(_of_slurm(site, host), packaging)
    repository = site.repository
    return {
        "all": list(dict.fromkeys(held + system.packages(others, packaging) + system.also_needs)),
        "held": held,
        "repository": repository
        and asdict(repository)
        | {"release": str(repository.release), "proxy": site.downloads.proxy_for(repository.url or "")},
    }


def _of_slurm(site: Site, host: str) -> list[str]:
    return [
        *("slurm-client", "slurm-wlm-basic-plugins"),
        *["slurmctld"] * (host in site.controllers),
        *["slurmd"] * (host in site.listed_nodes),
        *["slurmdbd", "slurm-wlm-mysql-plugin"] * (bool(site.accounting) and host == site.controller),
        *["libpam-slurm-adopt"] * adopts_on(site, host),
    ]


def _for_features(site: Site, host: str) -> list[str]:
    needed = []
    is_for_people = host in site.submit_hosts
    if site.accounting and host == site.controller:
        # The core has no service. The rehearsal runs a private server from it.
        needed += [
            "mariadb-client",
            "mariadb-server" if site.accounting.has_local_database else "mariadb-server-core",
        ]
    if site.access.adopts_ssh and is_for_people:
        needed += ["openssh-client"]
    if site.access.manages_login:
        needed += _ON_LOGIN_HOSTS * is_for_people + ["parallel"] * (is_for_people or host in site.nodes)
    if site.containers:
        needed += ["ca-certificates"]
    needed += ["nfs-kernel-server"] * bool(storage.served_by(site, host))
    needed += ["nfs-common"] * any(system.is_ours_to_mount for system in site.storage)
    return needed + ["quota"] * bool(site.storage)

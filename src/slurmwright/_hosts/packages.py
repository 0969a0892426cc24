"""The Debian packages that the optional features need on one host."""

from slurmwright._hosts.access import adopts_on
from slurmwright._model.site import Site

# pam_systemd puts each person's sessions into the slice that carries their caps.
_ON_LOGIN_HOSTS = ["libpam-systemd", "screen", "tmux", "git", "rsync", "less"]


def for_features(site: Site, host: str) -> dict[str, list[str]]:
    """Those in `held` are part of Slurm, and must keep its version."""
    held, others = [], []
    is_for_people = host in site.submit_hosts
    if site.accounting and host == site.controller:
        held += ["slurmdbd", "slurm-wlm-mysql-plugin"]
        others += ["mariadb-client", *["mariadb-server"] * site.accounting.has_local_database]
    if adopts_on(site, host):
        held += ["libpam-slurm-adopt"]
    if site.access.adopts_ssh and is_for_people:
        others += ["openssh-client"]
    if site.access.manages_login:
        others += _ON_LOGIN_HOSTS * is_for_people + ["parallel"] * (is_for_people or host in site.nodes)
    if site.containers:
        others += ["ca-certificates"]
    return {"held": held, "others": others}

"""Login hosts, their guide, and SSH into jobs."""

from collections.abc import Iterator

from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.system_checks import system_of
from slurmwright._features.login.plan import access, guide
from slurmwright._slurm.keys import Settings, with_items
from slurmwright._slurm.nodes import Node

# pam_systemd puts each person's sessions into the slice that carries their caps.
_ON_LOGIN_HOSTS = ["libpam-systemd", "screen", "tmux", "git", "rsync", "less"]


def _plan_host(run: Run, host: str) -> Plan:
    site, probe = run.site, run.survey.probes[host]
    return {
        "admins": access.plan_admins(site, system_of(probe), probe),
        "sshd_digest": probe["sshd_digest"],
        "ssh_side": access.ssh_side(site, host),
        "caps": access.plan_caps(site, host, probe),
    }


def _packages(run: Run, host: str) -> Iterator[str]:
    is_for_people = host in run.site.submit_hosts
    if run.site.access.adopts_ssh and is_for_people:
        yield "openssh-client"
    if run.site.access.manages_login and is_for_people:
        yield from _ON_LOGIN_HOSTS
    if run.site.access.manages_login and (is_for_people or host in run.site.nodes):
        yield "parallel"


def _slurm_keys(site: Site, slurm: Settings, nodes: list[Node]) -> Settings:
    return with_items(slurm, "PrologFlags", ["Contain"]) if site.access.adopts_ssh else {}


def _switched_on(site: Site) -> list[str]:
    return ["SSH into jobs"] * site.access.adopts_ssh + [
        "login caps and cluster-guide"
    ] * site.access.manages_login


FEATURE = Feature(
    plan=lambda run: {"trusted_by": access.plan_trust(run.site, run.survey, run.addresses)},
    plan_host=_plan_host,
    packages=_packages,
    held_packages=lambda run, host: ["libpam-slurm-adopt"] * run.site.adopts_ssh_on(host),
    ports=lambda site, host: {"tcp": ["22"] * site.adopts_ssh_on(host)},
    slurm_keys=_slurm_keys,
    plan_cluster=lambda site, survey, model: {"guide": guide.plan_guide(site, model.cluster)},
    switched_on=_switched_on,
)

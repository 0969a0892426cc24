"""Plans SSH into jobs, and the caps on a login host."""

from dataclasses import replace

from slurmwright._base.release import KNOWN
from slurmwright._base.systems import System
from slurmwright._base.typed_dicts.login import Admins, TrustedHost
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster import change_checks
from slurmwright._cluster.members import short_name
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm.queue import UnknownQueue

ADOPTION_WAITS = (
    "this new default waits, since {why}. Until a whole site.yml finds no job running, any user can log in "
    "to any node. To turn it on under running jobs, set slurm_ssh_adopt: true."
)


def ssh_side(site: Site, host: str) -> str | None:
    """The host's part in SSH into jobs, if it has one."""
    if site.adopts_ssh_on(host):
        return "node"
    is_in_use = host in site.submit_hosts and any(site.adopts_ssh_on(node) for node in site.nodes)
    return "login" if is_in_use else None


def why_adoption_waits(site: Site, survey: Survey, tags: list[str]) -> str | None:
    """A job that is older than PrologFlags=Contain can take no session in, and may fail its first srun."""
    files = change_checks.live_files(survey)
    if not site.access.adopts_by_default or "slurm.conf" not in files:
        return None
    if "contain" in read_files(files, KNOWN[0]).settings.get("PrologFlags", "").lower():
        return None
    if isinstance(survey.running_jobs, UnknownQueue) or survey.running_jobs:
        return "jobs are running"
    is_whole = survey.request.playbook == "site" and "all" in tags and not survey.outside_limit
    return None if is_whole else "this run is only for a part of the cluster"


def without_adoption(site: Site) -> Site:
    return replace(site, access=replace(site.access, adopts_ssh=False))


def plan_admins(site: Site, system: System, probe: Probe) -> Admins:
    """Whoever runs Ansible is one, until someone else does."""
    groups = [system.admin_group] if site.access.admin_groups is None else site.access.admin_groups
    operators = [name for name, own in probe["operators"].items() if set(own).isdisjoint(groups)]
    return {"users": list(dict.fromkeys([*site.access.admin_users, *operators])), "groups": groups}


def plan_trust(
    site: Site, survey: Survey, addresses: dict[str, str]
) -> dict[str, dict[str, TrustedHost | None]]:
    """The hosts that each side knows by their keys. For one that was not seen, the line that it has stays."""

    def entry(host: str, names: list[str]) -> TrustedHost | None:
        network = survey.probes[host]["network"] if host in survey.probes else None
        return {"names": list(dict.fromkeys(names)), "keys": network["host_keys"]} if network else None

    if not site.access.adopts_ssh:
        return {}
    return {
        # sshd does not look a client's name up, and the client may come from any of its addresses.
        "node": {
            host: entry(host, survey.probes[host]["network"]["addresses"] if host in survey.probes else [])
            for host in site.submit_hosts
        },
        "login": {
            host: entry(host, [host, short_name(host), addresses.get(host, host)])
            for host in site.nodes
            if site.adopts_ssh_on(host)
        },
    }


def plan_caps(site: Site, host: str, probe: Probe) -> dict[str, object] | None:
    if not site.access.manages_login or host not in site.submit_hosts:
        return None
    limits = site.access.login_limits
    cpus = limits.cpus or max(probe["system"]["cpus"] // 4, 1)
    return {"CPUQuota": f"{round(cpus * 100)}%", "MemoryMax": limits.memory, "TasksMax": limits.processes}

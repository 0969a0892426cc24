"""The ports that each host must open to the other members, and to nobody else."""

import ipaddress
from collections.abc import Iterable, Iterator

from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.site import Site
from slurmwright._features.firewall import settings
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings

# The host fills in the range from which its kernel hands out ports.
_EPHEMERAL = "ephemeral"
# MPI, NCCL and torchrun pick their own.
_FOR_JOBS = "1024-65535"


def networks(addresses: Iterable[str]) -> list[str]:
    """Exactly these addresses, in as few rules as can be."""
    found = (ipaddress.ip_network(address) for address in addresses)
    exact = ipaddress.collapse_addresses(net for net in found if isinstance(net, ipaddress.IPv4Network))
    return [str(net).removesuffix("/32") for net in exact]


def _ports_of(site: Site, host: str, slurm: Settings) -> dict[str, list[str]]:
    ports: dict[str, list[str]] = {"tcp": [], "udp": []}
    if host in site.controllers:
        ports["tcp"].append(slurm.get("SlurmctldPort") or str(config.port({}, "slurmctld")))
    if host in site.nodes:
        ports["tcp"] += [
            site.nodes[host].settings.get("Port") or str(config.port(slurm, "slurmd")),
            _FOR_JOBS,
        ]
    # The nodes call srun and salloc back.
    if host in site.controllers or host in site.logins:
        ports["tcp"].append(slurm.get("SrunPortRange") or _EPHEMERAL)
    for feature in site.features:
        for kind, own in feature.ports(site, host).items():
            ports[kind] += own
    return ports


def _plan(run: Run) -> Plan:
    """A bystander is not probed, so it is asked only if a host that was probed has a firewall."""
    site, survey, live = run.site, run.survey, run.live.settings if run.live else {}
    managed = settings.managed_hosts(site.variables).intersection(site.members)
    guarded = [host for host in survey.reached if host in managed and survey.probes[host]["firewall"]]
    asked = guarded + [
        host for host in survey.bystanders if guarded and host in managed and host in survey.record
    ]
    ports = {host: _ports_of(site, host, site.config) for host in asked}
    # The daemons are on the live ports until a change has held, and again if it is rolled back.
    earlier = {
        host: _ports_of(site, host, live if live.get("SlurmctldHost") else site.config) for host in asked
    }
    meanwhile = {
        host: {kind: list(dict.fromkeys(own[kind] + earlier[host][kind])) for kind in own}
        for host, own in ports.items()
    }
    return {
        "firewalls": {"members": networks(run.addresses.values()), "ports": meanwhile, "final_ports": ports}
    }


def _find_faults(case: Case) -> Iterator[Finding]:
    for host, exam in case.exams.items():
        ports = case.ports_to_try(host) if exam["closed"] else {}
        for target, why in exam["closed"].items():
            daemon, other = target.split()
            port = ports[target][1]
            # A daemon that does not listen, or a name that does not resolve, is a finding of its own.
            if (
                other in case.exams
                and port in case.exams[other]["listening"]
                and "name" not in why.partition(", ")[2]
            ):
                cause = f"{daemon} listens on {other}, but cannot be reached from there: {why}"
                fix = f"Open TCP port {port} between the members, in every firewall and route."
                yield Finding("blocked_port", host, cause, fix)


FEATURE = Feature(
    read_settings=settings.managed_hosts,
    plan=_plan,
    plan_host=lambda run, host: {"firewall": run.survey.probes[host]["firewall"]},
    find_faults=_find_faults,
)

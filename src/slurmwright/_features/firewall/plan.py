"""The ports that each host must open to the other members, and to nobody else."""

import ipaddress
from collections.abc import Iterable
from typing import Any

from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.login.plan import access
from slurmwright._features.storage.plan import mounts as storage
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings

# The host fills in the range from which its kernel hands out ports.
_EPHEMERAL = "ephemeral"
# MPI, NCCL and torchrun pick their own.
_FOR_JOBS = "1024-65535"
_RPCBIND, _RQUOTAD = "111", "875"


def networks(addresses: Iterable[str]) -> list[str]:
    """Exactly these addresses, in as few rules as can be."""
    found = (ipaddress.ip_network(address) for address in addresses)
    exact = ipaddress.collapse_addresses(net for net in found if isinstance(net, ipaddress.IPv4Network))
    return [str(net).removesuffix("/32") for net in exact]


def ports_of(site: Site, host: str, settings: Settings) -> dict[str, list[str]]:
    tcp, udp = [], []
    if host in site.controllers:
        tcp.append(settings.get("SlurmctldPort") or str(config.port({}, "slurmctld")))
    if site.accounting and host == site.controller:
        tcp.append(site.accounting.dbd_settings["DbdPort"])
    if host in site.nodes:
        tcp += [site.nodes[host].settings.get("Port") or str(config.port(settings, "slurmd")), _FOR_JOBS]
    if access.adopts_on(site, host):
        tcp.append("22")
    # The nodes call srun and salloc back.
    if host in site.controllers or host in site.logins:
        tcp.append(settings.get("SrunPortRange") or _EPHEMERAL)
    if site.manage_time and host in site.time_servers:
        udp.append("123")
    if served := storage.served_by(site, host):
        for_quotas = [_RPCBIND, _RQUOTAD] * any(system.quota_kinds for system in served)
        tcp += ["2049", *for_quotas]
        udp += for_quotas
    return {"tcp": tcp, "udp": udp}


def plan_firewalls(site: Site, survey: Survey, addresses: dict[str, str], live: Settings) -> dict[str, Any]:
    """A bystander is not probed, so it is asked only if a host that was probed has a firewall."""
    managed = set(site.members) - site.with_own_firewall
    guarded = [host for host in survey.reached if host in managed and survey.probes[host]["firewall"]]
    asked = guarded + [
        host for host in survey.bystanders if guarded and host in managed and host in survey.record
    ]
    ports = {host: ports_of(site, host, site.config) for host in asked}
    # The daemons are on the live ports until a change has held, and again if it is rolled back.
    earlier = {
        host: ports_of(site, host, live if live.get("SlurmctldHost") else site.config) for host in asked
    }
    meanwhile = {
        host: {kind: list(dict.fromkeys(own[kind] + earlier[host][kind])) for kind in own}
        for host, own in ports.items()
    }
    return {"members": networks(addresses.values()), "ports": meanwhile, "final_ports": ports}

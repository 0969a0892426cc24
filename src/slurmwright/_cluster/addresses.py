"""Picks each host's address in the cluster."""

import ipaddress

from slurmwright._base.faults import Report
from slurmwright._base.grouping import grouped
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.members import LOCALHOST
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey


def choose_addresses(site: Site, survey: Survey, report: Report) -> dict[str, str]:
    addresses = {}
    for host in site.members:
        address = _declared_address(site, host)
        if address is None and host in survey.probes:
            address = _detected_address(site, host, survey.probes[host], report)
        elif address is None and host in survey.record:
            address = survey.record[host].address
        if address:
            addresses[host] = address
    for address, hosts in grouped((address, host) for host, address in addresses.items()).items():
        if len(hosts) > 1:
            fix = "Check ansible_host, and set slurm_network to the network that joins the hosts."
            report.refuse("slurm_network", f"these hosts share the address {address}", fix, hosts)
    return addresses


def _declared_address(site: Site, host: str) -> str | None:
    if host == LOCALHOST:
        return "127.0.0.1"
    try:
        return str(ipaddress.ip_address(site.nodes[host].settings["NodeAddr"]))
    except (KeyError, ValueError):
        return None


def _detected_address(site: Site, host: str, probe: Probe, report: Report) -> str | None:
    own: list[str] = probe["network"]["addresses"]
    candidates = [a for a in own if site.network is None or ipaddress.ip_address(a) in site.network]
    routed: str | None = probe["network"]["default_address"]
    if routed in candidates:
        return routed
    if len(candidates) == 1 or (candidates and site.network):
        return candidates[0]
    problem = f"no address in {site.network}" if site.network else "no default route to pick an address by"
    report.refuse(
        "slurm_network",
        f"the host has {problem} (it has {', '.join(own) or 'no IPv4 address'})",
        "Set slurm_network to the network that joins the cluster.",
        [host],
    )
    return None

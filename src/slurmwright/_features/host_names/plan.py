"""Checks hostnames and name resolution, and picks each host's address in the cluster."""

import ipaddress
from collections import Counter, defaultdict

from slurmwright._base.faults import Report, name_hosts
from slurmwright._cluster.members import short_name
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Probe, Survey


def has_right_hostname(site: Site, host: str, probe: Probe) -> bool:
    hostname = probe["network"]["hostname"]
    names = {host, site.nodes[host].settings.get("NodeHostname", host) if host in site.nodes else host}
    return any(hostname in (name, short_name(name)) or short_name(hostname) == name for name in names)


def to_resolve(site: Site) -> list[str]:
    """The members that Slurm finds by their names, the controller first."""
    pinned = {
        name for name, node in site.nodes.items() if node.settings.keys() & {"NodeAddr", "NodeHostname"}
    }
    pinned -= set(site.controllers)
    pinned |= {site.controller} if "(" in site.config.get("SlurmctldHost", "") else set()
    return [host for host in dict.fromkeys([site.controller, *site.members]) if host not in pinned]


def check_names(site: Site, probes: dict[str, Probe], report: Report) -> None:
    for host, probe in probes.items():
        if not has_right_hostname(site, host, probe) and host not in site.may_set_hostname:
            report.refuse(
                "hostname",
                f"it is {probe['network']['hostname']}, but the inventory calls the host {host}",
                "Use that name in the inventory, or set slurm_set_hostname: true to rename the host.",
                [host],
            )
        if unresolved := set(probe["network"]["unresolved"]) - {host} - site.removed:
            report.refuse(
                "slurm_manage_hosts_file",
                f"it is off, but {name_hosts(unresolved)} does not resolve to a network address",
                "Add the name to the site's DNS, or set slurm_manage_hosts_file: true.",
                [host],
            )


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
    users = defaultdict(list)
    for host, address in addresses.items():
        users[address].append(host)
    for address, hosts in users.items():
        if len(hosts) > 1:
            fix = "Check ansible_host, and set slurm_network to the network that joins the hosts."
            report.refuse("slurm_network", f"these hosts share the address {address}", fix, hosts)
    return addresses


def _declared_address(site: Site, host: str) -> str | None:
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


def hosts_block(addresses: dict[str, str], probes: dict[str, Probe], report: Report) -> str:
    """The managed block of /etc/hosts. A short form is listed only where it is unambiguous."""
    for host, probe in probes.items():
        listed = probe["network"]["hosts_file"]
        if shadowed := [name for name, address in listed.items() if addresses.get(name, address) != address]:
            message = (
                f"a line of the site's own gives {name_hosts(shadowed)} another address than Slurm uses."
            )
            report.warn("/etc/hosts", message, [host])
    uses = Counter(map(short_name, addresses))
    return "".join(
        f"{address} {host} {short_name(host)}\n"
        if "." in host and uses[short_name(host)] == 1
        else f"{address} {host}\n"
        for host, address in addresses.items()
    )

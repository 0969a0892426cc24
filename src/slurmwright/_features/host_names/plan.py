"""Checks hostnames and name resolution, and plans /etc/hosts."""

from collections import Counter
from collections.abc import Iterator

from slurmwright._base.faults import name_hosts
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.examination import NAMES_PER_NODE, Case, Finding
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.members import LOCALHOST, short_name
from slurmwright._cluster.site import Site
from slurmwright._features.host_names import settings


def _has_right_hostname(site: Site, host: str, probe: Probe) -> bool:
    hostname = probe["network"]["hostname"]
    names = {host, site.nodes[host].settings.get("NodeHostname", host) if host in site.nodes else host}
    return host == LOCALHOST or any(
        hostname in (name, short_name(name)) or short_name(hostname) == name for name in names
    )


def _plan_probe(site: Site) -> Plan:
    """The members that Slurm finds by their names, the controller first."""
    pinned = {
        name for name, node in site.nodes.items() if node.settings.keys() & {"NodeAddr", "NodeHostname"}
    }
    pinned -= set(site.controllers)
    pinned |= {site.controller} if "(" in site.config.get("SlurmctldHost", "") else set()
    members = [] if site.manage_hosts_file else dict.fromkeys([site.controller, *site.members])
    names = [host for host in members if host not in pinned and host != LOCALHOST]
    return {"all_names": names, "some_names": names[:NAMES_PER_NODE]}


def _check_names(run: Run) -> None:
    site, report, to_rename = run.site, run.report, settings.hosts_to_rename(run.site.variables)
    for host, probe in run.survey.probes.items():
        if not _has_right_hostname(site, host, probe) and host not in to_rename:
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


def _hosts_block(run: Run) -> str:
    """The managed block of /etc/hosts. A short form is listed only where it is unambiguous."""
    addresses = run.addresses
    for host, probe in run.survey.probes.items():
        listed = probe["network"]["hosts_file"]
        if shadowed := [name for name, address in listed.items() if addresses.get(name, address) != address]:
            message = (
                f"a line of the site's own gives {name_hosts(shadowed)} another address than Slurm uses."
            )
            run.report.warn("/etc/hosts", message, [host])
    uses = Counter(map(short_name, addresses))
    return "".join(
        f"{address} {host} {short_name(host)}\n"
        if "." in host and uses[short_name(host)] == 1
        else f"{address} {host}\n"
        for host, address in addresses.items()
    )


def _find_faults(case: Case) -> Iterator[Finding]:
    is_ours = case.site.manage_hosts_file
    fix = (
        "Run site.yml, and check /etc/hosts and /etc/nsswitch.conf." if is_ours else "Correct the site's DNS."
    )
    for host, exam in case.exams.items():
        if unknown := [
            name for name, address in exam["addresses"].items() if address is None and name != LOCALHOST
        ]:
            yield Finding("name_resolution", host, f"{name_hosts(unknown)} does not resolve there", fix)
        for name, address in exam["addresses"].items():
            own = case.probes[name]["network"]["addresses"] if name in case.probes else None
            if address and own and address not in (*own, case.known[name].address):
                yield Finding(
                    "name_resolution", host, f"{name} resolves to {address}, which is not its address", fix
                )


FEATURE = Feature(
    read_settings=settings.hosts_to_rename,
    plan_probe=_plan_probe,
    check_hosts=_check_names,
    plan=lambda run: {"hosts_block": _hosts_block(run) if run.site.manage_hosts_file else None},
    plan_host=lambda run, host: {
        "needs_hostname": not _has_right_hostname(run.site, host, run.survey.probes[host]),
        "hosts_template": run.survey.probes[host]["network"]["hosts_template"],
    },
    find_faults=_find_faults,
)

"""The checks that run before any change, and the plan for the roles that prepare the hosts."""

from dataclasses import asdict
from typing import Any

from slurmwright._hosts import clocks, driver, identity, munge, names, software, systems
from slurmwright._hosts.survey import Survey
from slurmwright._model.faults import Report
from slurmwright._model.inventory import Inventory
from slurmwright._model.site import Site, read_site

# Every node asking DNS for every other would grow with the square of the cluster.
_NAMES_PER_NODE = 64


def plan_probe(site: Site) -> dict[str, Any]:
    to_resolve = [] if site.manage_hosts_file else list(dict.fromkeys([site.controller, *site.members]))
    return {
        "controller": site.controller,
        "accounts": identity.what_to_look_up(site),
        "folders": software.paths_to_probe(site),
        "all_names": to_resolve,
        "some_names": to_resolve[:_NAMES_PER_NODE],
    }


def plan_hosts(inventory: Inventory, site: Site, survey: Survey, report: Report) -> dict[str, Any]:
    probes = survey.probes
    clocks.check_clocks(probes, site.controller, report)
    releases = systems.check_systems(probes, site.controller, report)
    for release in set(releases.values()):
        # Read again, now against the keys that this Slurm has.
        read_site(inventory, release, report)
    names.check_names(site, probes, report)
    addresses = names.choose_addresses(site, survey, report)
    accounts = identity.plan_accounts(site, probes, report)
    key = munge.plan_key(site, survey, report)
    drivers = driver.plan_drivers(site, survey, report) if len(releases) == len(probes) else {}
    software.check_software(site, survey, drivers, report)
    strangers = [host for host in survey.reached if host not in survey.record]
    if strangers and site.controller in survey.outside_limit:
        fix = f"Add {site.controller} to --limit."
        report.refuse("--limit", "the controller does not know these hosts yet", fix, strangers)
    if not survey.reached:
        report.refuse(
            "--limit", "none of its hosts can be reached", "Check them with ssh.", survey.unreachable
        )
    elif survey.unreachable:
        report.warn("unreachable", "left as it is; run again when it is back.", survey.unreachable)
    report.raise_if_refused()
    # Two Debian releases cannot be in one cluster.
    system = probes[site.controller]["system"]["id"]
    return {
        "controller": site.controller,
        "may_change_controller": site.controller in survey.reached,
        "downloads": software.plan_downloads(site),
        "software": software.plan_software(site, system),
        "software_packages": software.debian_packages(site, system),
        "default_modules": site.software.default_modules,
        "accounts": asdict(accounts),
        "hosts_block": names.hosts_block(addresses, probes, report) if site.manage_hosts_file else None,
        "addresses": list(addresses.values()),
        "munge": {"source": key.source, "holder": key.holder},
        "hosts": {
            host: {
                "system": probes[host]["system"]["id"],
                "settled": {} if host in site.never_skipped else probes[host]["settled"],
                "address": addresses.get(host),
                "needs_hostname": not names.has_right_hostname(host, probes[host]),
                "needs_munge_key": key.fingerprint is None or key.fingerprint != probes[host]["munge_key"],
                "driver": driver.for_role(drivers[host], site, probes[host]) if host in drivers else None,
                "nccl_config": software.nccl_config(site, probes[host], addresses.get(host)),
                "time": clocks.plan_time(site, host, probes[host], report),
            }
            for host in survey.reached
        },
    }

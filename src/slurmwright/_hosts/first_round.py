"""The checks that run before any change, and the plan for the roles that prepare the hosts."""

from dataclasses import asdict
from typing import Any

from slurmwright._hosts import clocks, identity, munge, names, systems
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
        "all_names": to_resolve,
        "some_names": to_resolve[:_NAMES_PER_NODE],
    }


def plan_hosts(inventory: Inventory, site: Site, survey: Survey, report: Report) -> dict[str, Any]:
    probes = survey.probes
    clocks.check_clocks(probes, site.controller, report)
    for release in set(systems.check_systems(probes, site.controller, report).values()):
        # Read again, now against the keys that this Slurm has.
        read_site(inventory, release, report)
    names.check_names(site, probes, report)
    addresses = names.choose_addresses(site, survey, report)
    accounts = identity.plan_accounts(site, probes, report)
    key = munge.plan_key(site, survey, report)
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
    return {
        "controller": site.controller,
        "accounts": asdict(accounts),
        "hosts_block": names.hosts_block(addresses, probes, report) if site.manage_hosts_file else None,
        "addresses": list(addresses.values()),
        "munge": {"source": key.source, "holder": key.holder},
        "hosts": {
            host: {
                "system": probes[host]["system"]["id"],
                "settled": {} if host in site.never_skipped else probes[host]["settled"],
                "needs_hostname": not names.has_right_hostname(host, probes[host]),
                "needs_munge_key": key.fingerprint is None or key.fingerprint != probes[host]["munge_key"],
                "time": clocks.plan_time(site, host, probes[host], report),
            }
            for host in survey.reached
        },
    }

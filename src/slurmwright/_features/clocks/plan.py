"""Checks clocks, and plans how each host keeps time."""

from collections import defaultdict
from typing import Any

from slurmwright._base.faults import Report, describe_sides
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Probe

# munge allows 300 s between any two hosts, and two hosts can be off in opposite directions.
_MOST_SKEW_SECONDS = 120


def skewed_hosts(probes: dict[str, Probe], controller: str) -> dict[str, list[str]]:
    skewed = defaultdict(list)
    for host, probe in probes.items():
        skew = probe["clock"]["offset"] - probes[controller]["clock"]["offset"]
        if abs(skew) > _MOST_SKEW_SECONDS:
            skewed[f"{abs(skew) / 60:.0f} minutes {'ahead' if skew > 0 else 'behind'}"].append(host)
    return skewed


def check_clocks(probes: dict[str, Probe], controller: str, report: Report) -> None:
    if skewed := skewed_hosts(probes, controller):
        report.refuse(
            "clock skew",
            f"against the controller {controller}, the clock is {describe_sides(skewed)}, "
            "and munge rejects credentials from 5 minutes away",
            "Set the wrong clock (chronyc makestep, or date -s), and run again.",
        )


def plan_time(site: Site, host: str, probe: Probe, report: Report) -> dict[str, Any] | None:
    """A host keeps the time daemon that it has, unless the admin names servers."""
    if not site.manage_time:
        return None
    daemon = probe["clock"]["daemon"]
    if not site.time_servers:
        if daemon and probe["clock"]["is_synchronised"] is False:
            advice = "Check its time servers, or set slurm_time_servers."
            report.warn("time", f"{daemon} is installed, but the clock is not synchronised. {advice}", [host])
        return {"daemon": daemon or "chrony", "is_configured": False}
    serves = host in site.time_servers
    members = set(site.members) if serves else set()
    return {
        "daemon": "chrony",
        "is_configured": True,
        "serves": serves,
        "servers": [server for server in site.time_servers if server not in members],
    }

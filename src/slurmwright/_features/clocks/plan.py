"""Checks clocks, and plans how each host keeps time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from slurmwright._base.faults import describe_sides
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._features.clocks import settings

# munge allows 300 s between any two hosts, and two hosts can be off in opposite directions.
_MOST_SKEW_SECONDS = 120


def _skewed_hosts(probes: dict[str, Probe], controller: str) -> dict[str, list[str]]:
    skewed = defaultdict(list)
    for host, probe in probes.items():
        skew = probe["clock"]["offset"] - probes[controller]["clock"]["offset"]
        if abs(skew) > _MOST_SKEW_SECONDS:
            skewed[f"{abs(skew) / 60:.0f} minutes {'ahead' if skew > 0 else 'behind'}"].append(host)
    return skewed


def _check_clocks(run: Run) -> None:
    if skewed := _skewed_hosts(run.survey.probes, run.site.controller):
        run.report.refuse(
            "clock skew",
            f"against the controller {run.site.controller}, the clock is {describe_sides(skewed)}, "
            "and munge rejects credentials from 5 minutes away",
            "Set the wrong clock (chronyc makestep, or date -s), and run again.",
        )


def _plan_time(run: Run, host: str) -> dict[str, Any] | None:
    """A host keeps the time daemon that it has, unless the admin names servers."""
    clocks, probe = settings.read_clocks(run.site.variables), run.survey.probes[host]
    if not clocks.is_managed:
        return None
    daemon = probe["clock"]["daemon"]
    if not clocks.servers:
        if daemon and probe["clock"]["is_synchronised"] is False:
            advice = "Check its time servers, or set slurm_time_servers."
            run.report.warn(
                "time", f"{daemon} is installed, but the clock is not synchronised. {advice}", [host]
            )
        return {"daemon": daemon or "chrony", "is_configured": False}
    serves = host in clocks.servers
    members = set(run.site.members) if serves else set()
    return {
        "daemon": "chrony",
        "is_configured": True,
        "serves": serves,
        "servers": [server for server in clocks.servers if server not in members],
    }


def _ports(site: Site, host: str) -> dict[str, list[str]]:
    return {"udp": ["123"]} if host in settings.read_clocks(site.variables).servers else {}


def _find_faults(case: Case) -> Iterator[Finding]:
    if case.site.controller in case.probes:
        for skew, hosts in _skewed_hosts(case.probes, case.site.controller).items():
            cause = f"against the controller, its clock is {skew}; munge allows 5 minutes"
            fix = "Set the wrong clock (chronyc makestep, or date -s), and check its time servers."
            yield from (Finding("clock_skew", host, cause, fix) for host in hosts)


FEATURE = Feature(
    read_settings=settings.read_clocks,
    check_hosts=_check_clocks,
    plan_host=lambda run, host: {"time": _plan_time(run, host)},
    packages=lambda run, host: [time["daemon"]] if (time := _plan_time(run, host)) else [],
    ports=_ports,
    find_faults=_find_faults,
)

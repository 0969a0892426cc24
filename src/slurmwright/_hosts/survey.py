"""What the probe saw on each host (see library/_slurm_probe.py), and which hosts it did not see."""

from dataclasses import dataclass
from typing import Any

from slurmwright._model import record
from slurmwright._model.faults import Report
from slurmwright._model.site import Site
from slurmwright._model.values import BadValue

Probe = dict[str, Any]


@dataclass(frozen=True)
class Survey:
    # The controller is probed even when --limit leaves it out, since it holds the record.
    probes: dict[str, Probe]
    unreachable: list[str]
    outside_limit: list[str]
    record: record.Record

    @property
    def reached(self) -> list[str]:
        """The hosts that this run may change."""
        excluded = set(self.outside_limit)
        return [host for host in self.probes if host not in excluded]

    @property
    def unseen(self) -> list[str]:
        return [host for host in self.unreachable + self.outside_limit if host not in self.probes]


def take_survey(site: Site, results: dict[str, Probe], limit: set[str], report: Report) -> Survey:
    probes = {host: results[host] for host in site.members if "system" in results.get(host, {})}
    unreachable = [host for host in site.members if host in limit and host not in probes]
    for host, result in results.items():
        if host not in probes and not result.get("unreachable"):
            fix = "See that the host has python3, and that ansible_user is root or may use sudo."
            report.refuse("probe", f"it failed: {_reason(result)}", fix, [host])
    known: record.Record = {}
    if site.controller not in probes:
        reason = _reason(results.get(site.controller, {}))
        fix = "Check ansible_host and ansible_user, and that ssh gets in with no question asked."
        report.refuse(
            "slurm_controller", f"the controller cannot be reached: {reason}", fix, [site.controller]
        )
    else:
        try:
            known = record.load(probes[site.controller]["controller"]["record"])
        except BadValue as bad:
            report.refuse(record.PATH, bad.cause, bad.fix, [site.controller])
    report.raise_if_refused()
    return Survey(probes, unreachable, [host for host in site.members if host not in limit], known)


def _reason(result: Probe) -> str:
    return " ".join(str(result.get("msg", "no answer")).removeprefix("Task failed: ").split()).rstrip(".")

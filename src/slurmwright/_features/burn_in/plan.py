"""What burn_in.yml runs on the nodes that it names."""

from dataclasses import asdict

from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._features.burn_in.settings import read_burn_in
from slurmwright._slurm import drain_reasons
from slurmwright._slurm.cards import Card


def _cards(run: Run, host: str) -> tuple[Card, ...]:
    hardware = run.survey.record[host].hardware if host in run.survey.record else None
    return hardware.gpus if hardware else ()


def _check_hosts(run: Run) -> None:
    named = run.survey.request.nodes_if("burn_in").intersection(run.survey.record)
    if without := [host for host in named if not _cards(run, host)]:
        run.report.refuse("nodes", "it has no NVIDIA GPU to load", "Name only GPU nodes.", without)


def _plan(run: Run) -> Plan:
    named = run.survey.request.nodes_if("burn_in")
    return {
        "burn_in": asdict(read_burn_in(run.site.variables))
        | {
            "ignored_cards": {host: [c.bus for c in _cards(run, host) if c.is_for_display] for host in named},
            "reason": drain_reasons.BURN_IN,
        }
    }


FEATURE = Feature(read_settings=read_burn_in, check_hosts=_check_hosts, plan=_plan)

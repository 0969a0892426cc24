"""Decides what Slurm is told of each node's cards: their types, MIG slices and cores."""

from dataclasses import replace

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._base.values import BadValue
from slurmwright._cluster.host_record import KnownHost, Record
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._cluster.system_checks import system_of
from slurmwright._slurm import cards, gres_lines
from slurmwright._slurm.hardware import Affinity, Hardware

_GET_THE_PLUGIN = (
    "Use Debian 13's Slurm, slurm_build, or packages that were built with NVML. "
    "Or turn MIG off, or declare each slice in slurm_gpus with MultipleFiles."
)


def gets_nvml_plugin(site: Site, host: str, probe: Probe) -> bool:
    """Whether this run tries to install the system's package of it."""
    is_the_systems = site.repository is None and probe["slurm"]["packaging"] in (None, "debian")
    may_use_it = host in site.nodes and not site.nodes[host].is_written_by_hand
    has_cards = bool(probe["nvidia"]["cards"])
    is_offered = is_the_systems and system_of(probe).nvml_plugin_component is not None
    return may_use_it and has_cards and is_offered and not probe["slurm"]["has_nvml_plugin"]


def check_nvml_plugin(site: Site, host: str, probe: Probe, is_early: bool) -> None:
    """For a node that is to have MIG slices."""
    is_to_come = gets_nvml_plugin(site, host, probe) or (site.repository and not probe["slurm"]["version"])
    if not (probe["slurm"]["has_nvml_plugin"] or (is_early and is_to_come)):
        raise BadValue("MIG needs Slurm's NVML plugin, which this node's Slurm lacks", _GET_THE_PLUGIN)


def is_mig_due(probe: Probe) -> bool:
    return "mig" in probe and probe["mig"]["is_due"]


def may_slice_now(survey: Survey, host: str) -> bool:
    return host in survey.prepared and host not in survey.busy_nodes and not survey.is_maintenance


def with_planned_slices(hardware: Hardware, probe: Probe) -> Hardware:
    """As the node will be once it has its new MIG layout."""
    wanted = probe["mig"]["wanted"]
    planned = (
        replace(card, mig=bool(wanted[card.bus]), slices=tuple(wanted[card.bus]))
        if card.bus in wanted
        else card
        for card in hardware.gpus
    )
    return replace(hardware, gpus=tuple(planned))


def describe_cards(
    site: Site, survey: Survey, known: Record, fresh: list[str], is_early: bool, report: Report
) -> Record:
    """`fresh` holds the nodes whose hardware in `known` has just been detected."""
    recorded = {host: kept.hardware for host, kept in survey.record.items() if kept.hardware}
    detected = {host: hardware for host in fresh if (hardware := known[host].hardware)}
    types = cards.types_of(
        {card for hardware in detected.values() for card in hardware.gpus},
        list(dict.fromkeys(card for hardware in recorded.values() for card in hardware.gpus)),
    )
    described: Record = {}
    for host, hardware in detected.items():
        before = recorded.get(host)
        hardware = replace(
            hardware, gpus=cards.with_types(hardware.gpus, before.gpus if before else (), types)
        )
        with report.refusing("slurm_gpus", [host]):
            best = _best_affinity(site, host, survey.probes[host], hardware, is_early)
            hardware = replace(hardware, affinity=_affinity_for_now(survey, host, hardware, best, report))
        _name_display_cards(site, host, hardware, before, report)
        described[host] = replace(known.get(host, KnownHost()), hardware=hardware)
    return known | described


def _best_affinity(site: Site, host: str, probe: Probe, hardware: Hardware, is_early: bool) -> Affinity:
    declared, parameters = site.nodes[host], site.config.get("SlurmdParameters", "")
    if not hardware.gpus or declared.is_written_by_hand:
        return Affinity.NONE
    if gres_lines.sliced_cards(declared, hardware.gpus):
        check_nvml_plugin(site, host, probe, is_early)
    elif not (probe["slurm"]["has_nvml_plugin"] or (is_early and gets_nvml_plugin(site, host, probe))):
        return Affinity.NONE
    return gres_lines.best_affinity(declared, hardware, parameters)


def _affinity_for_now(
    survey: Survey, host: str, hardware: Hardware, best: Affinity, report: Report
) -> Affinity:
    """NVML may number the cards anew, and Slurm would then give a running job's card to another job."""
    before = survey.record.get(host, KnownHost()).hardware
    so_far = before.affinity if before else Affinity.NONE
    is_new = before is None and host not in survey.busy_nodes
    if is_new or so_far is best or any(card.mig for card in hardware.gpus):
        return best
    if survey.is_maintenance:
        return so_far
    is_renumbered = best is Affinity.NVML and sorted(hardware.gpus, key=lambda card: card.bus) != list(
        hardware.gpus
    )
    # A job that started during the run would get the whole change refused.
    may_get_job = is_renumbered and survey.do_jobs_wait and host not in survey.live["drained"]
    if host in survey.busy_nodes or (may_get_job and so_far is Affinity.NONE):
        message = "the lines for their cores and NVML wait for a run that finds the node drained or idle."
        report.warn("GPUs", message, [host])
        return so_far
    return best


def _name_display_cards(
    site: Site, host: str, hardware: Hardware, before: Hardware | None, report: Report
) -> None:
    """Once, when the node is new."""
    for card in hardware.gpus if before is None and site.nodes[host].gpus is None else ():
        if card.is_for_display:
            report.warn(
                "GPUs", f"{card.name} is taken for a display card. To use it, list it in slurm_gpus.", [host]
            )

"""MIG: which nodes get a new layout in this run, and the NVML plugin that Slurm finds their slices with."""

from collections.abc import Iterator

from slurmwright._base.faults import lines_with_hosts
from slurmwright._cluster import gpu_model, lost_hardware
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.model import detected_hardware
from slurmwright._cluster.system_checks import system_of
from slurmwright._slurm import drain_reasons


def _check_hosts(run: Run) -> None:
    site, survey, report = run.site, run.survey, run.report
    for host in (host for host in survey.prepared if host in site.nodes and host in run.releases):
        probe, layout = survey.probes[host], site.nodes[host].mig
        if survey.is_maintenance or _is_sick(run, host):
            continue
        if "mig" in probe and (refusal := probe["mig"]["refusal"]):
            report.refuse("slurm_mig", refusal, "Correct the layout.", [host])
        elif any(layout.values()) and not probe["nvidia"]["cards"]:
            report.refuse("slurm_mig", "the node has no NVIDIA card", "Set it for GPU nodes only.", [host])
        if any(layout.values()) and probe["nvidia"]["cards"]:
            with report.refusing("slurm_mig", [host]):
                gpu_model.check_nvml_plugin(site, host, probe, is_early=True)


def _is_sick(run: Run, host: str) -> bool:
    """With a card missing, the others have other numbers."""
    probe, known = run.survey.probes[host], run.survey.record.get(host)
    if not (known and known.hardware and probe["hardware"]) or host in run.site.operations.accepted_hardware:
        return False
    has_fewer = len(detected_hardware(probe).gpus) < len(known.hardware.gpus)
    return has_fewer or bool(lost_hardware.driver_fault(run.site.nodes[host], probe))


def _is_to_slice(run: Run, host: str) -> bool:
    """If the driver is yet to come, the role looks for itself."""
    probe = run.survey.probes[host]
    if host not in run.site.nodes or _is_sick(run, host) or not gpu_model.may_slice_now(run.survey, host):
        return False
    return gpu_model.is_mig_due(probe) or (any(run.site.nodes[host].mig.values()) and "mig" not in probe)


def _is_waiting(run: Run, host: str) -> bool:
    is_due = gpu_model.is_mig_due(run.survey.probes[host])
    return is_due and host in run.survey.busy_nodes and not (run.survey.is_maintenance or _is_sick(run, host))


def _describe_changes(run: Run) -> Iterator[str]:
    def lines(host: str) -> Iterator[str]:
        probe = run.survey.probes[host]
        for bus, slices in probe["mig"]["wanted"].items() if "mig" in probe else ():
            step = f"the card {bus} {', '.join(slices) or 'whole'}"
            if _is_waiting(run, host):
                yield f"Drain HOSTS. A run after the last job there makes {step} (slurm_mig)."
            else:
                yield f"Make {step} on HOSTS (slurm_mig)."

    hosts = [host for host in run.survey.prepared if _is_to_slice(run, host) or _is_waiting(run, host)]
    yield from lines_with_hosts((line, host) for host in hosts for line in lines(host))


def _plan(run: Run) -> Plan:
    in_slurm = run.live.node_names if run.live else frozenset()
    to_drain = [host for host in run.survey.prepared if host in in_slurm and _is_to_slice(run, host)]
    return {
        "mig_drains": {
            "reasons": dict.fromkeys(to_drain, drain_reasons.MIG),
            "takes_over": [drain_reasons.HEALTH, drain_reasons.HARDWARE],
        }
    }


def _plan_host(run: Run, host: str) -> Plan:
    site, probe = run.site, run.survey.probes[host]
    layout = site.nodes[host].mig if host in site.nodes else {}
    gets_plugin = gpu_model.gets_nvml_plugin(site, host, probe)
    return {
        "nvml_plugin": {
            "component": system_of(probe).nvml_plugin_component,
            "is_needed": any(layout.values()),
        }
        if gets_plugin
        else None,
        "mig": {"layout": layout, "is_due": _is_to_slice(run, host)}
        if (any(layout.values()) or "mig" in probe) and host in site.nodes and not _is_sick(run, host)
        else None,
    }


FEATURE = Feature(
    plan_probe=lambda site: {"mig": {host: node.mig for host, node in site.nodes.items() if node.mig}},
    check_hosts=_check_hosts,
    describe_changes=_describe_changes,
    plan=_plan,
    plan_host=_plan_host,
)

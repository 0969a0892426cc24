"""Joins the site, the probes and the controller's record into the cluster that is to go live."""

from dataclasses import dataclass, replace

from slurmwright._base.faults import Report
from slurmwright._base.release import Release
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster import gpu_model, lost_hardware
from slurmwright._cluster.addresses import choose_addresses
from slurmwright._cluster.cluster import Cluster, build_cluster
from slurmwright._cluster.host_record import KnownHost, Record
from slurmwright._cluster.render_conf import render_files
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm.hardware import Hardware

_INSTALL = "Install a driver, as slurm_manage_nvidia_driver: true does"


@dataclass(frozen=True)
class Model:
    cluster: Cluster
    files: dict[str, str]
    record: Record
    left_out: frozenset[str]
    # For each node that keeps its line but must take no jobs, the reason.
    unfit: dict[str, str]
    # Those that keep their lines and take no new jobs, until a run finds them empty and makes their slices.
    awaiting_mig: frozenset[str]


def model_cluster(site: Site, survey: Survey, release: Release, is_early: bool, report: Report) -> Model:
    """With `is_early`, slurmd and the driver may still be missing."""
    known, unfit, awaiting_mig = _update_record(site, survey, is_early, report)
    left_out = _never_seen(site, survey, known, report)
    cluster = build_cluster(site, release, known, report, left_out)
    return Model(cluster, render_files(cluster), known, left_out, unfit, awaiting_mig)


def has_readable_hardware(site: Site, host: str, probe: Probe, is_early: bool) -> bool:
    may_get_driver = host in site.drivers.wishes or host in site.site_roles
    awaits_driver = is_early and may_get_driver and probe["nvidia"].get("has_smi") is False
    return bool(probe["hardware"]) and not awaits_driver


def detected_hardware(probe: Probe) -> Hardware:
    """For a node that has passed `has_readable_hardware`."""
    assert probe["hardware"] is not None
    return Hardware.from_data(probe["hardware"])


def _update_record(
    site: Site, survey: Survey, is_early: bool, report: Report
) -> tuple[Record, dict[str, str], frozenset[str]]:
    addresses = choose_addresses(site, survey, report)
    known, unfit, fresh, awaiting_mig = {}, {}, [], set()
    for host in site.members:
        if host not in survey.probes and host not in survey.record:
            continue
        hardware = survey.record.get(host, KnownHost()).hardware if host in site.nodes else None
        probe = survey.probes.get(host)
        if probe and host in site.nodes:
            if not has_readable_hardware(site, host, probe, is_early):
                _report_unreadable(host, probe, hardware, is_early, report)
            elif fault := _fault(site, host, probe, hardware, report):
                unfit[host] = fault
            elif not gpu_model.is_mig_due(probe):
                hardware = detected_hardware(probe).steadied_by(hardware)
                fresh.append(host)
            elif is_early and gpu_model.may_slice_now(survey, host):
                hardware = gpu_model.with_planned_slices(
                    detected_hardware(probe).steadied_by(hardware), probe
                )
                fresh.append(host)
            elif fault := _why_not_sliced(host, probe, hardware, report):
                unfit[host] = fault
            else:
                awaiting_mig.add(host)
        identity = probe["identity"] if probe else survey.record[host].identity
        known[host] = KnownHost(addresses.get(host), hardware, identity=identity)
    # This outlasts the node's place in the inventory, since another checkout may still list it.
    for host in site.removed:
        known[host] = replace(known.get(host, KnownHost()), is_removed=True)
    return (
        gpu_model.describe_cards(site, survey, known, fresh, is_early, report),
        unfit,
        frozenset(awaiting_mig),
    )


def _why_not_sliced(host: str, probe: Probe, recorded: Hardware | None, report: Report) -> str | None:
    """Of a node that lacks its MIG layout. None if it only waits for its jobs."""
    failure, fix = probe["mig"]["failure"], "Reboot the node, which makes them, and run site.yml again."
    fault = failure and f"its MIG slices could not be made: {failure.rstrip('.')}"
    if recorded is None:
        report.refuse(
            "slurm_mig", fault or "its slices are not made yet", fix if fault else "Run site.yml.", [host]
        )
    elif fault:
        report.warn("drained", f"{fault}. {fix}", [host])
    else:
        message = (
            "it is drained, and keeps its layout while it has jobs. Run site.yml again when they have ended."
        )
        report.warn("slurm_mig", message, [host])
    return fault


def _report_unreadable(
    host: str, probe: Probe, recorded: Hardware | None, is_early: bool, report: Report
) -> None:
    if not is_early:
        cause = f"it cannot be read: {probe['hardware_error']}"
        report.refuse("hardware", cause, "Run site.yml without --tags, and check `slurmd -C`.", [host])
    elif recorded is None:
        report.warn("hardware", "not known yet; it is read once slurmd and the driver are installed.", [host])


def _fault(site: Site, host: str, probe: Probe, recorded: Hardware | None, report: Report) -> str | None:
    """A fault keeps a new node out by a refusal, and a known one by a drain."""
    if fault := lost_hardware.driver_fault(site.nodes[host], probe):
        mend = "Mend the node's NVIDIA driver" if probe["nvidia"].get("has_smi", True) else _INSTALL
        fix = f"{mend}, or declare its GPUs in slurm_gpus ([] for none)."
        if probe["nvidia"].get("reboot_reason"):
            fix = "Reboot the node when it suits you, and run site.yml again."
        if recorded is None:
            report.refuse("GPUs", fault, fix, [host])
    elif recorded and host not in site.operations.accepted_hardware:
        checks_size = "config_overrides" not in site.config.get("SlurmdParameters", "").lower()
        found = detected_hardware(probe)
        found = gpu_model.with_planned_slices(found, probe) if gpu_model.is_mig_due(probe) else found
        fault = lost_hardware.find_loss(site.nodes[host], found, recorded, checks_size)
        fix = f"Repair it and run site.yml, or take it as it is with -e slurm_accept_hardware={host}."
    if fault and recorded:
        report.warn("drained", f"{fault}. {fix}", [host])
    return fault


def _never_seen(site: Site, survey: Survey, known: Record, report: Report) -> frozenset[str]:
    left_out = frozenset(
        host
        for host in survey.unseen
        if host in site.nodes
        and not site.nodes[host].has_hardware
        and known.get(host, KnownHost()).hardware is None
    )
    if len(left_out) == len(site.nodes):
        cause = "no compute node would be left" if site.removed else "no compute node has ever been reached"
        report.refuse("slurm_compute", cause, "Run with at least one.", left_out)
    elif left_out:
        report.warn("hardware", "never seen and not declared, so left out of slurm.conf.", left_out)
    return left_out

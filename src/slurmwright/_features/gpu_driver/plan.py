"""Decides for each host whether NVIDIA's driver is installed, kept or replaced."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from slurmwright._base import versions
from slurmwright._base.faults import lines_with_hosts
from slurmwright._base.typed_dicts.probe import Nvidia, Probe
from slurmwright._base.values import BadValue
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._cluster.system_checks import require_x86_64, system_of
from slurmwright._features.gpu_driver import settings
from slurmwright._features.gpu_driver.settings import Choice, Wish
from slurmwright._features.software import compatibility
from slurmwright._features.software.compatibility import Gpu
from slurmwright._slurm import gpu_generations
from slurmwright._slurm.cards import Card
from slurmwright._slurm.gpu_generations import Generation

_SETTING = "slurm_manage_nvidia_driver"


@dataclass(frozen=True)
class DriverPlan:
    # None for a driver that someone else installed, and that stays.
    choice: Choice | None
    must_hold: bool


def _generations_of(site: Site, survey: Survey, host: str) -> set[Generation] | None:
    """Of the cards that the host is to use. None if nothing is known of them."""
    declared = compatibility.declared_generations(site.nodes[host]) if host in site.nodes else None
    if host in survey.probes:
        on_bus = {gpu_generations.of_pci_id(card) for card in survey.probes[host]["nvidia"]["cards"]}
        # A display card that the inventory leaves out has no say.
        return on_bus & declared if declared is not None and declared <= on_bus else on_bus
    known = survey.record.get(host)
    if declared is None and known and known.hardware:
        cards: tuple[Card, ...] = known.hardware.gpus
        return set(filter(None, (gpu_generations.of_type(card.model) for card in cards)))
    return declared


def _present_version(probe: Probe) -> str | None:
    return probe.get("driver_version") or probe["nvidia"].get("installed")


@lru_cache(maxsize=1)
def _plan_drivers(run: Run) -> dict[str, DriverPlan]:
    site, survey, report = run.site, run.survey, run.report
    if len(run.releases) < len(survey.probes):
        return {}
    plans = {}
    listed, maintained = survey.live["in_service"], survey.request.nodes_if("maintain")
    # Jobs go on while the controller is down, so every node that it knew may have some.
    in_service = set(survey.record if listed is None else listed) - maintained
    for host in (host for host in survey.prepared if not maintained or host in maintained):
        cards = _generations_of(site, survey, host)
        if cards and host in site.drivers.wishes:
            with report.refusing(_SETTING, [host]):
                plans[host] = _plan(
                    site, site.drivers.wishes[host], survey.probes[host], cards, host in in_service
                )
        elif cards and host in site.nodes and _has_working_driver(survey.probes[host]):
            # It gets only the unit that keeps the cards initialised.
            plans[host] = DriverPlan(None, must_hold=False)
    return plans


def _has_working_driver(probe: Probe) -> bool:
    return bool(probe.get("driver_version")) and not probe["nvidia"]["reboot_reason"]


def _plan(site: Site, wish: Wish, probe: Probe, cards: set[Generation], is_in_service: bool) -> DriverPlan:
    found, present = probe["nvidia"], _present_version(probe)
    ours = Choice(**found["our_choice"]) if found["our_choice"] else None
    has_version = bool(present and wish.version and versions.starts_with(present, wish.version))
    if ours is None and (present or found["has_smi"]) and (wish.version is None or has_version):
        return DriverPlan(None, must_hold=True)
    if found["is_from_runfile"]:
        cause = f"driver {present} came from NVIDIA's .run installer, which packages cannot replace"
        raise BadValue(cause, "Drain the node, run nvidia-uninstall there, and run site.yml again.")
    if (
        ours
        and wish.source in (None, ours.source)
        and wish.module in (None, ours.module)
        and (has_version or not wish.version)
    ):
        # A later change of our defaults, or of CUDA, does not move a driver that is in place.
        is_replaced = False
        choice = Choice(ours.source, wish.version or ours.version, ours.module)
    else:
        is_replaced = True
        source = wish.source or ("nvidia" if site.drivers.mirror else None)
        wanted = compatibility.driver_wanted(site.software, cards)
        system = system_of(probe).name
        choice = settings.choose(
            Wish(source, wish.version, wish.module), system, cards, found["has_switches"], wanted
        )
    is_working = bool(found["loaded"] or probe.get("driver_version"))
    if is_replaced and is_working and is_in_service:
        raise BadValue(
            f"driver {present} would be replaced on a node in service, whose jobs would then fail",
            "Use playbooks/maintain.yml, which drains it and waits until it is empty.",
        )
    if is_replaced or not is_working:
        _check_kernel(found)
    return DriverPlan(choice, must_hold=True)


def _check_kernel(found: Nvidia) -> None:
    if found["secure_boot_rejects"]:
        raise BadValue(
            "Secure Boot is on, and the key that DKMS signs the module with is not enrolled",
            "Turn Secure Boot off, or enrol a key as docs/nvidia-driver.md shows.",
        )
    if not found["has_kernel"]:
        cause = "the host has neither a kernel package nor headers to build the module against"
        raise BadValue(
            cause, "Install the system's kernel, such as linux-image-amd64, or your own kernel's headers."
        )


def _for_role(plan: DriverPlan, site: Site, probe: Probe) -> dict[str, Any]:
    found, choice = probe["nvidia"], plan.choice
    role: dict[str, Any] = {
        "must_hold": plan.must_hold,
        "has_switches": found["has_switches"],
        "has_switch_bridge": found["has_switch_bridge"],
        "install": None,
    }
    if choice:
        system = system_of(probe).name
        repository = site.drivers.repository(system)
        repository["proxy"] = site.downloads.proxy_for(repository["url"] or "")
        # apt refuses a second entry for a repository that the site has already set up.
        # The probe lists none for dnf, which needs our entry to see the driver with no module stream.
        is_nvidias = choice.source == "nvidia"
        needs_repository = is_nvidias and repository["url"] not in found["other_repositories"]
        role["install"] = asdict(choice) | {
            "packages": choice.packages(found["has_switches"], system),
            "companions": choice.companions(found["has_switches"], found["has_switch_bridge"]),
            "repository": repository if needs_repository else None,
            "origin": repository["url"] if is_nvidias else "",
            "record": json.dumps({"format": 1, **asdict(choice)}) + "\n",
        }
    return role


def _gpus_of_nodes(site: Site, survey: Survey, drivers: dict[str, DriverPlan]) -> dict[str, set[Gpu]]:
    """With the driver that each will have after this run. A node that nothing is known of is left out."""
    gpus = {}
    for host in site.nodes:
        choice = drivers[host].choice if host in drivers else None
        present = _present_version(survey.probes[host]) if host in survey.probes else None
        if (cards := _generations_of(site, survey, host)) is not None:
            gpus[host] = {Gpu(card, choice.version if choice else present) for card in cards}
    return gpus


def _check_hosts(run: Run) -> None:
    require_x86_64(_plan_drivers(run).keys() & run.site.drivers.wishes, run.survey.probes, run.report)
    for host, plan in _plan_drivers(run).items():
        found = run.survey.probes[host]["nvidia"]
        if plan.choice is None and found["has_switches"] and not found["has_fabric_manager"]:
            message = "the board has NVSwitch, so CUDA needs Fabric Manager. Install it for this driver."
            run.report.warn("NVIDIA's driver", message, [host])
        if (
            found["is_unheld"]
            and not plan.must_hold
            and run.survey.probes[host]["system"]["has_unattended_upgrades"]
        ):
            message = (
                "an unattended upgrade may replace it, and no GPU job would then start until a reboot. "
                f"Set {_SETTING}: true, which keeps this driver and holds it."
            )
            run.report.warn("NVIDIA's driver", message, [host])
    if run.site.software.entries:
        gpus = _gpus_of_nodes(run.site, run.survey, _plan_drivers(run))
        compatibility.check(run.site.software, gpus, len(gpus) == len(run.site.nodes), run.report)


def _describe_changes(run: Run) -> list[str]:
    lines = []
    for host, plan in _plan_drivers(run).items():
        found = run.survey.probes[host]["nvidia"]
        if plan.choice is None and plan.must_hold and found["is_unheld"]:
            kernel = ", and the kernel that its module is built for," * found["is_prebuilt"]
            lines.append((f"Hold NVIDIA's driver{kernel} on HOSTS.", host))
    return lines_with_hosts(lines)


def _plan_host(run: Run, host: str) -> Plan:
    plan, probe = _plan_drivers(run).get(host), run.survey.probes[host]
    return {
        "driver": plan and _for_role(plan, run.site, probe),
        "has_nvidia_cards": bool(probe["nvidia"]["cards"]),
    }


def _summary(site: Site, survey: Survey) -> Iterator[str]:
    if site.software.entries and (
        note := compatibility.ptx_note(site.software, _gpus_of_nodes(site, survey, {}))
    ):
        yield note


FEATURE = Feature(
    check_hosts=_check_hosts,
    describe_changes=_describe_changes,
    plan_host=_plan_host,
    packages=lambda run, host: ["ca-certificates"] if run.site.drivers.wishes else [],
    summary=_summary,
)

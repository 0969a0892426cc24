"""The automatic repair: its settings on the controller, and the keys that let Slurm reboot a node."""

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.health import RepairSettings
from slurmwright._cluster.feature import Feature
from slurmwright._cluster.site import Site
from slurmwright._features.auto_repair.settings import repairs_at_a_time
from slurmwright._slurm import config, drain_reasons
from slurmwright._slurm.keys import Settings


def _is_on(site: Site) -> bool:
    return repairs_at_a_time(site.variables) > 0


def _check_inventory(site: Site, report: Report) -> None:
    if not _is_on(site):
        return
    is_ours = site.config.get("HealthCheckProgram", config.HEALTH_PROGRAM) == config.HEALTH_PROGRAM
    if not is_ours or site.config.get("HealthCheckInterval") in ("", "0"):
        cause = "it works through Slurmwright's health check, which slurm_config replaces or turns off"
        report.refuse("slurm_auto_repair", cause, "Remove HealthCheckProgram and a HealthCheckInterval of 0.")
    if site.config.get("RebootProgram") == "":
        report.refuse(
            "slurm_auto_repair", "Slurm needs a RebootProgram", "Remove that key from slurm_config."
        )


def _slurm_defaults(site: Site, _address: str) -> Settings:
    return {"RebootProgram": "/usr/sbin/reboot"} if _is_on(site) else {}


def _settings(site: Site) -> RepairSettings:
    return {
        "format": 1,
        "health_reason": drain_reasons.HEALTH,
        "at_a_time": repairs_at_a_time(site.variables),
        "never_rebooted": sorted(site.service_hosts.intersection(site.nodes)),
        "test_jobs": site.test_jobs,
    }


FEATURE = Feature(
    check_inventory=_check_inventory,
    plan_host=lambda run, host: {
        "auto_repair": _settings(run.site) if host == run.site.controller and _is_on(run.site) else None
    },
    slurm_defaults=_slurm_defaults,
    switched_on=lambda site: ["automatic repair"] * _is_on(site),
)

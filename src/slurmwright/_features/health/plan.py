"""What each node's health check expects."""

from slurmwright._base.typed_dicts.health import Checks, HealthSettings
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.feature import Feature
from slurmwright._cluster.model import Model
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.health import settings
from slurmwright._features.storage.settings import sites_own_mounts
from slurmwright._slurm import config, drain_reasons, gpus, gres_lines
from slurmwright._slurm.nodes import Node


def _plan_health(site: Site, survey: Survey, model: Model) -> dict[str, HealthSettings]:
    prepared = set(survey.prepared)
    is_on = model.cluster.settings.get("HealthCheckProgram") == config.HEALTH_PROGRAM
    return {
        node.name: {
            "format": 2,
            "node": node.name,
            "reason": drain_reasons.HEALTH,
            "may_return": "ReturnToService" not in site.config,
            "checks": _checks(site, model, node, survey.probes[node.name]) if is_on else None,
        }
        for node in model.cluster.nodes
        if node.name in prepared
    }


def _checks(site: Site, model: Model, node: Node, probe: Probe) -> Checks:
    cluster, mounts = model.cluster, sites_own_mounts(site.storage, probe["storage"]["paths"])
    limits = settings.read_health_limits(node.name, site.variables)
    devices = {file for line in node.gpus for file in gpus.device_files(line)}
    detected = model.record[node.name].hardware
    cards = detected.gpus if detected else ()
    sliced = gres_lines.sliced_cards(site.nodes[node.name], cards)
    in_use = [card for card in cards if card.file in devices or card in sliced]
    # An automounter's own folder says nothing of the server behind it.
    shared = [point for point, kind in mounts.items() if kind != "autofs"]
    return {
        "devices": sorted(devices),
        "cards": [{"file": card.file, "bus": card.bus, "slices": len(card.slices)} for card in in_use],
        "ignored_cards": [card.bus for card in cards if card not in in_use],
        "mounts": limits.mounts + shared,
        "disks": ["/", *(cluster.path_on(node.name, key) for key in ("TmpFS", "SlurmdSpoolDir"))],
        "disk_percent": limits.disk_percent,
    }


FEATURE = Feature(
    check_inventory=lambda site, report: [settings.read_health_limits(n, site.variables) for n in site.nodes],
    plan_cluster=lambda site, survey, model: {"health": _plan_health(site, survey, model)},
)

"""Checks the modelled cluster against what its hosts really have."""

import re

from slurmwright._base import hostlist
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.model import detected_hardware
from slurmwright._slurm import gpus
from slurmwright._slurm.hardware import Hardware, cpu_count
from slurmwright._slurm.keys import number
from slurmwright._slurm.nodes import Node

# The exceptions still take values for which newer releases have no plugin file.
_PLUGIN_KEYS = re.compile(r"(?!CredType|LaunchType|RoutePlugin)\w+(Type|Plugin)")
# With more, the kernel's log of the device filter outgrows Slurm's buffer, and the job gets no filter.
_MOST_DEVICES_BEFORE_23_02 = 28


def check_node(cluster: Cluster, node: Node, probe: Probe, report: Report) -> None:
    files = {file for line in node.gpus for file in gpus.device_files(line) if file.startswith("/dev/nvidia")}
    if missing := files - set(probe["nvidia_devices"]):
        cause = f"{hostlist.fold(missing)} does not exist"
        report.refuse("slurm_gpus", cause, "Correct File, or check the node's NVIDIA driver.", [node.name])
    if cluster.release < (23, 2) and len(files) > _MOST_DEVICES_BEFORE_23_02:
        message = (
            f"with more than {_MOST_DEVICES_BEFORE_23_02} device files on cgroup v2, Slurm {cluster.release} "
            "may let a job open every GPU. Upgrade to 23.02.4 or later."
        )
        report.warn("ConstrainDevices", message, [node.name])
    real = detected_hardware(probe)
    _warn_of_cards_left_out(node, real, files, report)
    if "config_overrides" in cluster.settings.get("SlurmdParameters", "").lower():
        return
    for key, claimed, measured in (
        ("CPUs", cpu_count(node.settings), real.cpus),
        ("RealMemory", number(node.settings, "RealMemory"), real.memory_mb),
    ):
        if claimed and claimed > measured:
            cause = f"it comes to {claimed}, but the node has {measured}, so Slurm would drain it"
            report.refuse(f"slurm_node.{key}", cause, "Lower it, or leave it to detection.", [node.name])


def _warn_of_cards_left_out(node: Node, real: Hardware, files: set[str], report: Report) -> None:
    """Slurm hides only the cards that it knows, so CUDA may count another ahead of a job's own."""
    own = [card for card in real.gpus if card.file in files]
    ahead = [
        card.file
        for card in real.gpus
        if card not in own and not card.mig and any(card.model == c.model and card.bus < c.bus for c in own)
    ]
    if ahead:
        message = f"it leaves out {hostlist.fold(ahead)}, which jobs may then use in place of their own."
        report.warn(
            "slurm_gpus", f"{message} Leave out the last cards of nvidia-smi -L instead.", [node.name]
        )


def check_plugins(cluster: Cluster, host: str, probe: Probe, report: Report) -> None:
    installed = {name.lower() for name in probe["slurm"]["plugins"]}
    if not installed or "PluginDir" in cluster.settings:
        return
    for variable, settings in (
        ("slurm_config", cluster.settings),
        ("slurm_cgroup_config", cluster.cgroup_settings),
    ):
        for key, value in settings.items():
            if key == "MpiDefault":
                value = f"mpi/{value}"
            elif not _PLUGIN_KEYS.fullmatch(key):
                continue
            for kind, _, name in (item.partition("/") for item in value.lower().split(",")):
                # Newer releases have the `none` plugins built in.
                if name not in ("", "none") and f"{kind}_{name}" not in installed:
                    known = [
                        f"{kind}/{p.removeprefix(kind + '_')}"
                        for p in sorted(installed)
                        if p.startswith(kind + "_")
                    ]
                    fix = f"{did_you_mean(f'{kind}/{name}', known)}Correct the name, or install its package."
                    report.refuse(
                        f"{variable}.{key}", f"the plugin {kind}/{name} is not installed", fix, [host]
                    )

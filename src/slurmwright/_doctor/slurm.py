"""Faults in Slurm itself: its daemons, its files, and nodes that have less than they are given."""

import hashlib
from collections.abc import Iterator

from slurmwright._base.typed_dicts.probe import DetectedHardware
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.restarts import announcement
from slurmwright._slurm import drain_reasons, gpus
from slurmwright._slurm.keys import number
from slurmwright._slurm.nodes import Node

_FETCHED = "/run/slurm/conf"
_LOCAL = "/etc/slurm"


def find_faults(case: Case) -> Iterator[Finding]:
    yield from _daemons(case)
    yield from _files(case)
    for node in case.cluster.nodes:
        if node.name in case.exams and (hardware := case.probes[node.name].get("hardware")):
            found = [*_memory(case, node, hardware), *_gpus(case, node, hardware)]
            yield from found
            if not found and (health := case.exams[node.name]["health"]):
                drained = case.live["drained"].get(node.name, "") if case.live else ""
                is_held = drained.startswith((*drain_reasons.LIFTED_BY_A_RUN, drain_reasons.FAILED_BURN_IN))
                fix = drain_reasons.how_to_lift(drained if is_held else drain_reasons.HEALTH + health)
                yield Finding("unhealthy", node.name, health, fix)


def _daemons(case: Case) -> Iterator[Finding]:
    accounting = case.site.accounting
    of_accounting = ["slurmdbd", *["mariadb"] * accounting.has_local_database] if accounting else []
    for host, exam in case.exams.items():
        needed = [
            "munge",
            *of_accounting * (host == case.site.controller),
            *["slurmctld"] * (host in case.site.controllers),
            *["slurmd"] * (host in case.site.nodes),
        ]
        for name in needed:
            if not exam["daemons"][name]["is_active"]:
                fix = f"Run site.yml, which starts it or shows why it fails, as does journalctl -u {name}."
                yield Finding("stopped_daemon", host, f"{name} is not running", fix)
            elif exam["daemons"][name]["is_behind"]:
                yield Finding("stale_config", host, f"{name} still needs a restart", "Run site.yml.")


def _files(case: Case) -> Iterator[Finding]:
    if not case.live or not (files := case.live["files"]):
        return
    if case.live["unfinished"]:
        yield Finding(
            "stale_config", case.site.controller, "a run did not finish its change", "Run site.yml."
        )
    elif case.live["announced"] != announcement(files):
        cause = f"the files in {_LOCAL} are not those that the last run gave the nodes"
        yield Finding(
            "stale_config", case.site.controller, cause, "Put the edit in the inventory, and run site.yml."
        )
    # An edit on the controller is one fault, not one for every node.
    sets = [files, *filter(None, [case.live["last_good"]] * (case.live["announced"] != announcement(files)))]
    right = [
        {name: hashlib.sha256(text.encode()).hexdigest() for name, text in each.items()} for each in sets
    ]
    for host, exam in case.exams.items():
        fetches = case.cluster.is_configless and host in case.site.nodes and host not in case.site.controllers
        for folder in (_LOCAL, *[_FETCHED] * fetches):
            if folder in exam["config"] and exam["config"][folder] not in right:
                fix = "Run site.yml." if folder == _LOCAL else "Run systemctl restart slurmd there."
                yield Finding(
                    "stale_config", host, f"the files in {folder} differ from the controller's", fix
                )


def _memory(case: Case, node: Node, hardware: DetectedHardware) -> Iterator[Finding]:
    given, real = number(node.settings, "RealMemory") or 0, hardware["memory_mb"]
    if real < given and "config_overrides" not in case.cluster.settings.get("SlurmdParameters", "").lower():
        cause = f"slurm.conf gives it RealMemory={given}, but it has {real} MB"
        yield Finding("low_memory", node.name, cause, f"Check its memory, or {_accept(node)}")


def _gpus(case: Case, node: Node, hardware: DetectedHardware) -> Iterator[Finding]:
    probe = case.probes[node.name]
    devices = {
        file for line in node.gpus for file in gpus.listed_files(line) if file.startswith("/dev/nvidia")
    }
    if not devices:
        return
    error, reboot_reason = probe["gpu_error"] or "", probe["nvidia"].get("reboot_reason")
    recorded = case.known[node.name].hardware if node.name in case.known else None
    cards = devices.intersection(card.file for card in (recorded.gpus if recorded else ()))
    shown = {f"/dev/nvidia{card['minor']}" for card in hardware["gpus"]}
    if reboot_reason or "version mismatch" in error:
        cause = f"NVIDIA's kernel module and libraries do not match: {reboot_reason or error}"
        fix = f"Run playbooks/maintain.yml -e nodes={node.name} -e slurm_maintain_reboot=true."
        yield Finding("driver_mismatch", node.name, cause, fix)
    elif missing := (devices - set(probe["nvidia_devices"])) | (cards - shown):
        cause = f"it lacks {', '.join(sorted(missing))}" + f" ({error})" * bool(error)
        yield Finding(
            "missing_gpus", node.name, cause, f"Check nvidia-smi and dmesg there, or {_accept(node)}"
        )


def _accept(node: Node) -> str:
    return f"run site.yml with -e slurm_accept_hardware={node.name}."

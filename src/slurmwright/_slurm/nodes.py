"""Compute nodes: what the inventory declares for each, and the line that it gets in slurm.conf."""

from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure
from slurmwright._base.values import BadValue
from slurmwright._slurm import gpus, hardware, mig
from slurmwright._slurm.hardware import Hardware
from slurmwright._slurm.keys import KeyReader, Settings, number, without_empty
from slurmwright._slurm.mig import Layout

# Slurm pairs these with the node's name, one value a node.
ADDRESS_KEYS = ("NodeAddr", "NodeHostname", "BcastAddr")
_HAND_WRITTEN_KEYS = {"File", "MultipleFiles", "Cores", "Links", "AutoDetect"}
_MOST_SHARDS = 1000
_GRES_FIELDS: Fields = dict.fromkeys(
    ["AutoDetect", "Name", "Type", "Count", "File", "MultipleFiles", "Cores", "Links", "Flags"], values.text
)


@dataclass(frozen=True)
class DeclaredNode:
    settings: Settings
    gpus: list[Settings] | None
    other_gres: list[Settings]
    mig: Layout = field(default_factory=dict)
    # For each whole card.
    shards: int = 0

    @property
    def has_hardware(self) -> bool:
        return bool(hardware.cpu_count(self.settings)) and "RealMemory" in self.settings

    @property
    def is_written_by_hand(self) -> bool:
        """An admin who names devices, cores or a way of detection gets just those lines."""
        has_own_lines = any(entry.keys() & _HAND_WRITTEN_KEYS for entry in self.gpus or ())
        return self.gpus == [] or has_own_lines or any("AutoDetect" in line for line in self.other_gres)


@dataclass(frozen=True)
class Node:
    name: str
    settings: Settings
    gpus: list[Settings]
    other_gres: list[Settings] = field(default_factory=list)


def read_nodes(hosts: list[str], variables: Variables, reader: KeyReader) -> dict[str, DeclaredNode]:
    """A group's values are read once, unless they have a fault or a warning, which must name each host."""
    nodes = {}
    faultless: dict[tuple[int, ...], DeclaredNode] = {}
    for host in hosts:
        source = variables.source_of(
            host, "slurm_node", "slurm_gpus", "slurm_gres", "slurm_mig", "slurm_gpu_shards"
        )
        findings = reader.report.finding_count
        nodes[host] = faultless.get(source) or _read_node(host, variables, reader)
        if reader.report.finding_count == findings:
            faultless[source] = nodes[host]
    return nodes


def _read_node(host: str, variables: Variables, reader: KeyReader) -> DeclaredNode:
    given = variables.of_host(host, "slurm_node", structure, None)
    settings = without_empty(reader.read("node", given, "slurm_node", (host,)))
    for key, value in list(settings.items()):
        try:
            _check_key(key, value)
        except BadValue as bad:
            reader.report.refuse(f"slurm_node.{key}", bad.cause, bad.fix, [host])
            del settings[key]
    with reader.report.refusing("slurm_node", [host]):
        hardware.cpu_layout(settings, None)
    declared = gpus.read_gpus(variables.of_host(host, "slurm_gpus", structure, None), host, reader)
    if (stated := _stated_gpus(settings)) and (
        sorted(stated) != sorted(gpus.gres(declared or [])) or not all(map(gpus.gpu_count, declared or []))
    ):
        cause = "a node's GPUs follow from slurm_gpus, and Gres may only put the same ones in another order"
        fix = "Write slurm_gpus: [{Type: v100, Count: 2}], and take the GPUs out of Gres."
        reader.report.refuse("slurm_node.Gres", cause, fix, [host])
    node = DeclaredNode(
        settings,
        declared,
        _read_other_gres(variables.of_host(host, "slurm_gres", structure, []), host, reader.report),
        variables.of_host(host, "slurm_mig", mig.read_layout, {}),
        variables.of_host(host, "slurm_gpu_shards", _shards, 0),
    )
    _check_sharing(node, host, reader.report)
    return node


def _shards(value: Any) -> int:
    return 0 if values.is_off(value) else values.whole_number(value, high=_MOST_SHARDS)


def _check_sharing(node: DeclaredNode, host: str, report: Report) -> None:
    if any(node.mig.values()) and (node.is_written_by_hand or _stated_gpus(node.settings)):
        cause = "NVML must find the slices, but the node has no GPUs, or devices, cores or a Gres of its own"
        report.refuse(
            "slurm_mig", cause, "Remove slurm_gpus, or give its entries only Type and Count.", [host]
        )
    named = {name for name, _, _ in gpus.gres_items(node.settings.get("Gres", ""))}
    named |= {line.get("Name", "").lower() for line in node.other_gres}
    if node.shards and (rivals := named & {"shard", "mps"}):
        cause = f"slurm_gres or slurm_node.Gres already shares the cards, with {min(rivals)}"
        report.refuse("slurm_gpu_shards", cause, "Keep one of the two.", [host])


def _stated_gpus(settings: Settings) -> list[str]:
    return [item for item in settings.get("Gres", "").split(",") if item.partition(":")[0].lower() == "gpu"]


def _read_other_gres(given: Any, host: str, report: Report) -> list[Settings]:
    entries = given if isinstance(given, list) else [given]
    lines = [read_fields("slurm_gres", entry, _GRES_FIELDS, report) for entry in entries]
    for line in lines:
        with report.refusing("slurm_gres", [host]):
            gpus.device_files(line)
        if line.get("Name", "").lower() == "gpu":
            report.refuse("slurm_gres", "an entry's Name is gpu", "Put GPUs in slurm_gpus.", [host])
        elif "Name" not in line and line.keys() - {"AutoDetect"}:
            report.refuse("slurm_gres", "an entry has no Name", "Write {Name: mps, Count: 200}.", [host])
    return [{key: line[key] for key in _GRES_FIELDS if key in line} for line in lines if line]


def _check_key(key: str, value: str) -> None:
    if key in (*hardware.LAYOUT_KEYS, "RealMemory") and not number({key: value}, key):
        raise BadValue(f"it cannot be {value}", "Write a number above 0, or leave it to detection.")
    if key in ADDRESS_KEYS:
        values.like(value, r"[A-Za-z0-9_.:-]+", "one address or host name", "Set it for each host by itself.")
    if key in ("Features", "Gres") and " " in value:
        raise BadValue(f"{value!r} holds a space", "Write a list, or put commas between the items.")


def node_settings(
    declared: DeclaredNode, detected: Hardware | None, address: str | None, gpu_lines: list[Settings]
) -> Settings:
    settings = {"NodeAddr": address} if address else {}
    settings |= hardware.cpu_layout(declared.settings, detected)
    if detected:
        settings["RealMemory"] = str(detected.memory_for_jobs)
    settings |= dict(sorted(declared.settings.items()))
    if (stated := _stated_gpus(settings)) == settings.get("Gres", "").split(","):
        # Last on the line, as it is when it follows from slurm_gpus.
        settings["Gres"] = settings.pop("Gres")
    elif not stated:
        settings["Gres"] = ",".join(filter(None, [*gpus.gres(gpu_lines), settings.get("Gres")]))
    if shards := declared.shards * len(gpus.devices_in(gpu_lines)):
        settings["Gres"] += f",shard:{shards}"
    return without_empty(settings)

"""Compute nodes: what the inventory declares for each, and the line that it gets in slurm.conf."""

from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure
from slurmwright._base.values import BadValue
from slurmwright._slurm import gpus, hardware
from slurmwright._slurm.hardware import Hardware
from slurmwright._slurm.keys import KeyReader, Settings, number, without_empty

# Slurm pairs these with the node's name, one value a node.
ADDRESS_KEYS = ("NodeAddr", "NodeHostname", "BcastAddr")
_GRES_FIELDS: Fields = dict.fromkeys(
    ["AutoDetect", "Name", "Type", "Count", "File", "MultipleFiles", "Cores", "Links", "Flags"], values.text
)


@dataclass(frozen=True)
class DeclaredNode:
    settings: Settings
    gpus: list[Settings] | None
    other_gres: list[Settings]

    @property
    def has_hardware(self) -> bool:
        return bool(hardware.cpu_count(self.settings)) and "RealMemory" in self.settings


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
        source = variables.source_of(host, "slurm_node", "slurm_gpus", "slurm_gres")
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
    return DeclaredNode(
        settings,
        declared,
        _read_other_gres(variables.of_host(host, "slurm_gres", structure, []), host, reader.report),
    )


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
    return without_empty(settings)

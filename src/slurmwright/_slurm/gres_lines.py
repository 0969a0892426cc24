"""A node's lines in gres.conf: its GPUs, with their flags and cores, their MIG slices and their shards."""

from collections import Counter
from typing import NamedTuple

from slurmwright._base import hostlist
from slurmwright._base.values import BadValue
from slurmwright._slurm import gpus
from slurmwright._slurm.cards import Card
from slurmwright._slurm.gpus import Device
from slurmwright._slurm.hardware import Affinity, Hardware, cpu_layout, layout_in_slurm
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import DeclaredNode

_ENVIRONMENT_FLAGS = ("_gpu_env", "opencl_env")


class Lines(NamedTuple):
    # MIG slices have no device, and so no line in the file: NVML finds them at each start of slurmd.
    gpus: list[Settings]
    others: list[Settings]


def lines_of(declared: DeclaredNode, hardware: Hardware | None) -> Lines:
    whole = gpus.resolve(declared.gpus, cards_to_assign(declared, hardware))
    if not any("AutoDetect" in line for line in (*whole, *declared.other_gres)):
        whole = _for_nvidia(whole)
    if hardware is None or hardware.affinity is Affinity.NONE or declared.is_written_by_hand:
        return Lines(whole, [*declared.other_gres, *_shards(gpus.devices_in(whole), declared.shards)])
    devices = _placed(gpus.devices_in(whole), declared, hardware)
    profiles = Counter(profile for card in sliced_cards(declared, hardware.gpus) for profile in card.slices)
    # The largest first, which is the usual order of their devices.
    slices = [{"Type": name, "Count": str(count)} for name, count in sorted(profiles.items(), reverse=True)]
    others = [*declared.other_gres, *_shards(devices, declared.shards), {"AutoDetect": "nvml"}]
    return Lines(gpus.fold(devices) + slices, others)


def cards_to_assign(declared: DeclaredNode, hardware: Hardware | None) -> tuple[Card, ...] | None:
    """None also where the admin has made MIG slices, and leaves all devices to Slurm's own detection."""
    if hardware is None:
        return None
    is_detected = declared.gpus and {"AutoDetect": "nvml"} in declared.other_gres
    return None if is_detected and any(card.mig for card in hardware.gpus) else hardware.gpus


def sliced_cards(declared: DeclaredNode, cards: tuple[Card, ...]) -> list[Card]:
    """Those whose slices Slurm gets by detection."""
    return [card for card in cards if card.mig and (declared.gpus is None or declared.mig)]


def _placed(devices: list[Device], declared: DeclaredNode, hardware: Hardware) -> list[Device]:
    cards = {card.file: card for card in hardware.gpus}
    if hardware.affinity is Affinity.NVML:
        # NVML's order, so that a slurmd which cannot load it still numbers the cards the same.
        return sorted(devices, key=lambda device: cards[device[1]].bus)
    # The plugin takes a line for one of its cards if it knows the type and the path, so one must differ.
    is_known = any(
        keys.get("Type", "").lower() in card.nvml_name for keys, _ in devices for card in cards.values()
    )
    folder = gpus.UNMATCHED_FOLDER if is_known else "/dev/"
    has_cores = _has_real_cores(declared, hardware)
    return [
        (keys | (_cores(cards[file], hardware) if has_cores else {}), file.replace("/dev/", folder))
        for keys, file in devices
    ]


def _cores(card: Card, hardware: Hardware) -> Settings:
    """Whole sockets, since Slurm takes no less."""
    size = hardware.cores_per_socket
    ranges = ",".join(f"{socket * size}-{socket * size + size - 1}" for socket in card.sockets)
    return {"Cores": ranges} if 0 < len(card.sockets) < hardware.sockets else {}


def _for_nvidia(lines: list[Settings]) -> list[Settings]:
    """With no such flag, jobs would also get AMD's and Intel's variables, which some programs trip over."""
    has_own_flag = any(flag in line.get("Flags", "").lower() for line in lines for flag in _ENVIRONMENT_FLAGS)
    files = [file for line in lines for file in gpus.device_files(line)]
    if has_own_flag or not files or not all(file.startswith("/dev/nvidia") for file in files):
        return lines
    flagged = (line | {"Flags": f"{line.get('Flags', '')},nvidia_gpu_env".lstrip(",")} for line in lines)
    # File stays last, as on a line that the admin gave this flag.
    return [dict(sorted(line.items(), key=lambda pair: pair[0] == "File")) for line in flagged]


def _shards(devices: list[Device], each: int) -> list[Settings]:
    files = [file for _, file in devices]
    shards = {"Name": "shard", "Count": str(each * len(files)), "File": hostlist.fold_in_order(files)}
    return [shards] if each and files else []


def _has_real_cores(declared: DeclaredNode, hardware: Hardware) -> bool:
    layout, real = (layout_in_slurm(cpu_layout(given, hardware)) for given in (declared.settings, {}))
    return layout | {"CPUs": 0} == real | {"CPUs": 0}


def _is_aligned(
    declared: DeclaredNode, hardware: Hardware, cards: list[Card], slurmd_parameters: str
) -> bool:
    """Slurm drains a node whose NVML gives a card only part of what Slurm takes for a socket."""
    layout, real = (layout_in_slurm(cpu_layout(given, hardware)) for given in (declared.settings, {}))
    has_small_sockets = layout["CoresPerSocket"] < real["CoresPerSocket"] and layout["CPUs"] == real["CPUs"]
    if has_small_sockets and "_as_socket" in slurmd_parameters.lower():
        return True
    return _has_real_cores(declared, hardware) and all(card.sockets and card.fills_sockets for card in cards)


def best_affinity(declared: DeclaredNode, hardware: Hardware, slurmd_parameters: str) -> Affinity:
    """For a node that has the NVML plugin. Refuses MIG that the plugin would get wrong."""
    devices = gpus.devices_in(gpus.resolve(declared.gpus, hardware.gpus))
    types = {file: keys.get("Type", "").lower() for keys, file in devices}
    sliced = sliced_cards(declared, hardware.gpus)
    if sliced:
        _check_mig(sliced, set(types.values()), _is_aligned(declared, hardware, sliced, slurmd_parameters))
    # A card's links go by NVML's numbers. If Slurm's differ, it gives some jobs fewer GPUs than they ask for.
    first = sorted(hardware.gpus, key=lambda card: card.bus)[: len(types)]
    has_all = all(card.file in types or card in sliced or card.is_for_display for card in hardware.gpus)
    is_found = has_all and all(card.file in types and types[card.file] in card.nvml_name for card in first)
    if not (types or sliced):
        return Affinity.NONE
    is_sound = is_found and _is_aligned(declared, hardware, first, slurmd_parameters)
    return Affinity.NVML if is_sound else Affinity.CORES


def _check_mig(sliced: list[Card], whole_types: set[str], is_aligned: bool) -> None:
    if not is_aligned:
        raise BadValue(
            "MIG needs NVML, and Slurm would drain the node since a card is near only part of a socket",
            "Put l3cache_as_socket or numa_node_as_socket in SlurmdParameters, and declare the Sockets and "
            "CoresPerSocket that follow in slurm_node.",
        )
    # The plugin gives each slice the longest Type that is part of its name, such as nvidia_h100_nvl_1g.12gb.
    takes_a_slice = any(
        kind in card.nvml_name.partition("-")[0] and len(kind) >= len(profile)
        for kind in whole_types
        for card in sliced
        for profile in card.slices
    )
    if takes_a_slice or "" in whole_types:
        raise BadValue(
            "Slurm's NVML plugin could not tell the node's whole cards from its MIG slices by their types",
            "Give the whole cards a short type in slurm_gpus, such as [{Type: h100, Count: 2}].",
        )

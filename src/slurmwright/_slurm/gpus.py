"""GPUs: what slurm_gpus declares, joined with the detected cards into gres.conf lines."""

import functools
import itertools
import re
from collections import Counter
from typing import Any

from slurmwright._base import hostlist
from slurmwright._base.values import BadValue, like
from slurmwright._slurm.cards import Card
from slurmwright._slurm.keys import KeyReader, Settings, number, without_empty

_MOST_PER_NODE = 1024
# The same as /dev/, but not to the NVML plugin, which compares paths as text.
UNMATCHED_FOLDER = "/dev/./"
# A line's other keys, and one of its files.
Device = tuple[Settings, str]

# Thousands of nodes name the same few lists of devices.
_expand = functools.lru_cache(maxsize=64)(hostlist.expand)


def read_gpus(given: Any, host: str, reader: KeyReader) -> list[Settings] | None:
    """None means detect, and an empty list means no GPUs."""
    if given is None or given == {}:
        return None
    entries = [
        without_empty(reader.read("gres", entry, "slurm_gpus", (host,)))
        for entry in (given if isinstance(given, list) else [given])
    ]
    faults = []
    for entry in entries:
        try:
            _check_entry(entry)
        except BadValue as bad:
            faults.append(bad)
        if re.fullmatch(r"[0-9]+[kmgtpKMGTP]?", kind := entry.get("Type", "")):
            message = f"Slurm reads --gres=gpu:{kind} as a count, so users must write gpu:{kind}:1."
            reader.report.warn("slurm_gpus", message, [host])
    for fault in faults or _faults_between(entries):
        reader.report.refuse("slurm_gpus", fault.cause, fault.fix, [host])
    return [] if faults else entries


def is_type(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]*", text))


def _check_entry(entry: Settings) -> None:
    if entry.pop("Name", "gpu").lower() != "gpu":
        raise BadValue("Name is not gpu", "Put other resources in slurm_node, as Gres: NAME:COUNT.")
    if not is_type(entry.get("Type", "untyped")):
        raise BadValue(f"{entry['Type']!r} cannot be a Type", "Use letters, digits and ._+-.")
    count = number(entry, "Count")
    if "Count" in entry and not (count and count <= _MOST_PER_NODE):
        raise BadValue(
            f"Count is {entry['Count']}", f"Write 1 to {_MOST_PER_NODE}, or slurm_gpus: [] for no GPUs."
        )
    files = device_files(entry)
    if len(files) > _MOST_PER_NODE:
        raise BadValue(f"an entry names {len(files)} devices", f"Name at most {_MOST_PER_NODE}.")
    for file in files:
        like(file, r"/[A-Za-z0-9_:./-]+", "a device path", "Write it in full, such as /dev/nvidia0.")
    if files and count not in (None, gpu_count(entry)):
        raise BadValue(f"Count is {count}, but the entry names {gpu_count(entry)} GPUs", "Remove Count.")


def _faults_between(entries: list[Settings]) -> list[BadValue]:
    # MIG slices share their card's device, so MultipleFiles only counts as a whole.
    uses = Counter(
        use
        for entry in entries
        for use in ([entry["MultipleFiles"]] if "MultipleFiles" in entry else device_files(entry))
    )
    faults = []
    if (count := sum(map(gpu_count, entries))) > _MOST_PER_NODE:
        faults.append(BadValue(f"the entries come to {count:,} GPUs", f"Name at most {_MOST_PER_NODE}."))
    if repeated := [file for file, times in uses.items() if times > 1]:
        faults.append(
            BadValue(f"{hostlist.fold(repeated)} is listed more than once", "List each device once.")
        )
    if len({"Type" in entry for entry in entries}) > 1:
        faults.append(BadValue("some entries have a Type and some do not", "Give a Type to all or to none."))
    return faults


def device_files(entry: Settings) -> list[str]:
    files = entry.get("File") or entry.get("MultipleFiles", "")
    try:
        return list(_expand(files.replace(UNMATCHED_FOLDER, "/dev/")))
    except hostlist.HostlistError as error:
        raise BadValue(
            f"{files!r} is not a list of devices: {error}", "Write it like /dev/nvidia[0-3]."
        ) from None


def listed_files(entry: Settings) -> list[str]:
    """As `device_files`, for a line of a live file, which may hold anything."""
    try:
        return device_files(entry)
    except BadValue:
        return []


def has_devices(entry: Settings) -> bool:
    return "File" in entry or "MultipleFiles" in entry


def gpu_count(entry: Settings) -> int:
    return 1 if "MultipleFiles" in entry else len(device_files(entry)) or number(entry, "Count") or 0


def resolve(declared: list[Settings] | None, cards: tuple[Card, ...] | None) -> list[Settings]:
    """The lines of the node's whole cards. Until the cards are known, an entry may lack its File."""
    if declared is None:
        if empty := [card.file for card in cards or () if card.mig and not card.slices]:
            raise BadValue(
                f"{hostlist.fold(empty)} is in MIG mode, but has no slice",
                "Give it a layout with slurm_mig, or turn MIG off.",
            )
        whole = (card for card in cards or () if not card.mig and not card.is_for_display)
        devices = [({"Type": card.type}, card.file) for card in whole]
    elif cards is None:
        devices = devices_in(declared)
    else:
        devices = devices_in(declared) + _assign_cards(declared, cards)
    # Slurm numbers GPUs in the order of these lines, and wants that to be the order of the devices.
    devices.sort(key=lambda device: hostlist.natural_order(device[1]))
    as_given = [e for e in declared or () if "MultipleFiles" in e or (cards is None and "File" not in e)]
    return fold(devices) + as_given


def fold(devices: list[Device]) -> list[Settings]:
    return [
        keys | {"File": hostlist.fold_in_order(file for _, file in run)}
        for keys, run in itertools.groupby(devices, key=lambda device: device[0])
    ]


def _shared_keys(entry: Settings) -> Settings:
    return {key: value for key, value in entry.items() if key not in ("File", "Count")}


def devices_in(lines: list[Settings]) -> list[Device]:
    return [(_shared_keys(line), file) for line in lines if "File" in line for file in device_files(line)]


def _assign_cards(declared: list[Settings], cards: tuple[Card, ...]) -> list[Device]:
    taken = {file for entry in declared for file in device_files(entry)}
    types = {name for card in cards for name in (card.type, card.model)}
    open_entries = [entry for entry in declared if not has_devices(entry)]
    devices = []
    # An entry that names a detected type goes first; one with a name of its own takes what is left.
    for entry in sorted(
        open_entries, key=lambda e: (e.get("Type", "").lower() not in types, "Count" not in e)
    ):
        wanted = entry.get("Type", "").lower()
        free = [
            card.file
            for card in cards
            if card.file not in taken
            and not card.mig
            and (wanted in (card.type, card.model) if wanted in types else not card.is_for_display)
        ]
        count = number(entry, "Count") or max(len(free), 1)
        if len(free) < count:
            found = ", ".join(card.type + " in MIG mode" * card.mig for card in cards) or "no GPU"
            raise BadValue(
                f"it asks for {count} of type {wanted or 'any'}, but the node shows {found}",
                "Correct Count or Type, or check the node with nvidia-smi.",
            )
        taken.update(free[:count])
        devices += [(_shared_keys(entry), file) for file in free[:count]]
    return devices


def count_by_type(lines: list[Settings]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in lines:
        counts[line.get("Type", "")] += gpu_count(line)
    return +counts


def gres(lines: list[Settings]) -> list[str]:
    """The GPU items of the node's Gres= in slurm.conf."""
    return [f"gpu:{kind}:{count}" if kind else f"gpu:{count}" for kind, count in count_by_type(lines).items()]


def gres_items(text: str) -> list[tuple[str, str, int]]:
    """The name, the type and the count of each item of a node's Gres=."""
    items = []
    for item in filter(None, re.sub(r"\([^)]*\)", "", text).split(",")):
        name, *rest = item.replace(":no_consume", "").split(":")
        count = re.fullmatch(r"(?i)([0-9]{1,18})([kmgtp]?)", rest[-1]) if rest else None
        amount = int(count[1]) * 1024 ** " kmgtp".index(count[2].lower() or " ") if count else 1
        items.append((name.lower(), ":".join(rest[:-1] if count else rest), amount))
    return items


def gres_counts(text: str) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for name, kind, count in gres_items(text):
        counts[name, kind.lower()] += count
    return +counts

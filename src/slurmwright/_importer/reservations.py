"""Reservations from `scontrol show reservations`."""

import re
from pathlib import Path
from typing import Any

from slurmwright._base.faults import Report
from slurmwright._features.reservations.settings import REPEATS, read_declared
from slurmwright._importer.layout import Flow, Time
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Source, fault

_PLAIN = ("PartitionName", "Users", "Groups", "Accounts", "Features", "Licenses")
# Slurm sets these itself, or a run does.
_IMPLIED_FLAGS = ("", "SPEC_NODES", "ALL_NODES", "IGNORE_JOBS")


def read_reservations(
    path: Path,
    groups: dict[str, list[str]],
    partitions: list[str],
    enforces: bool,
    source: Source,
    notes: Notes,
) -> dict[str, Any]:
    text = "\n".join(source.text(path, "--reservations").splitlines())
    records = re.findall(r"(?ms)^ReservationName=(.+?) (StartTime=.*?)(?=^ReservationName=|\Z)", text)
    if not records and "No reservations" not in text:
        raise fault(f"{path}:1", "it lists no reservation", "Make it with scontrol show reservations.")
    found = {}
    for name, record in records:
        pairs = reversed(re.findall(r"(\w+)=(\S+)", record))
        shown = {key: value for key, value in pairs if value not in ("(null)", "n/a")}
        if "State" not in shown:
            raise fault(str(path), f"the reservation {name} is cut off", "Make the listing again.")
        entry, report = _entry(shown), Report()
        read_declared({name: entry}, groups, partitions, report)
        is_partial = shown.keys() & {
            "CoreIDs",
            "BurstBuffer",
            "MaxStartDelay",
            "Watts",
        } or "gres/" in shown.get("TRES", "")
        if is_partial or report.has_faults or ("Accounts" in entry and not enforces):
            notes.add(Kind.STAYS, f"the reservation {name}")
        else:
            found[name] = entry
    return found


def _entry(shown: dict[str, str]) -> Flow:
    flags = shown.get("Flags", "").split(",")
    entry = Flow()
    if "SPEC_NODES" in flags or "ALL_NODES" in flags:
        entry["Nodes"] = shown.get("Nodes", "")
    elif shown.get("NodeCnt", "0") != "0":
        entry["NodeCnt"] = shown["NodeCnt"]
    entry.update({key: shown[key] for key in _PLAIN if key in shown})
    for key in ("StartTime", "Duration" if REPEATS.intersection(flags) else "EndTime"):
        entry[key] = Time(shown.get(key, ""))
    if own := [flag.replace("STATIC", "STATIC_ALLOC") for flag in flags if flag not in _IMPLIED_FLAGS]:
        entry["Flags"] = own
    return entry

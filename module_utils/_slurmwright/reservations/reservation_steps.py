"""Decides what each reservation needs, and asks nothing of any host.

Slurm rewrites what it is given (times, node lists, flags), so the record keeps both what was declared and
what Slurm then showed. A reservation is right while neither has changed.
"""

from __future__ import annotations

import datetime
import re
from typing import Any, NamedTuple

Settings = dict[str, str]

_MINUTE = datetime.timedelta(minutes=1)
_REPEATS = {"HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"}
# Slurm moves the start whenever a running reservation is updated or repeats.
_SHOWN = ("Users", "Groups", "Accounts", "Flags", "PartitionName", "Features", "Licenses")


class Step(NamedTuple):
    verb: str
    name: str
    settings: Settings
    is_active: bool = False


def parse(listing: str) -> dict[str, Settings]:
    found = {}
    for name, text in re.findall(
        r"(?ms)^ReservationName=(.+?) (StartTime=.*?)(?=^ReservationName=|\Z)", listing
    ):
        fields: Settings = {}
        for key, value in re.findall(r"(\w+)=(\S*)", text):
            fields.setdefault(key, "" if value == "(null)" else value)
        found[name] = fields
    return found


def flags_of(settings: Settings) -> set[str]:
    return set(filter(None, settings.get("Flags", "").split(",")))


def view(declared: Settings, shown: Settings) -> Settings:
    """The part of what Slurm shows that stays the same until somebody changes it."""
    keys = [*_SHOWN, "Nodes" if "Nodes" in declared else "NodeCnt"]
    keys += ["TRES"] * ("TRES" in declared)
    keys.append("Duration" if flags_of(declared) & _REPEATS else "EndTime")
    return {key: shown.get(key, "") for key in keys}


def _has_ended(declared: Settings, kept: dict[str, Any], now: datetime.datetime) -> bool:
    if flags_of(declared) & _REPEATS:
        return False
    end = declared.get("EndTime") or (kept["seen"]["EndTime"] if kept.get("declared") == declared else "9")
    if "StartTime" in declared and declared.get("Duration", "").isdigit():
        length = datetime.timedelta(minutes=int(declared["Duration"]))
        end = (datetime.datetime.fromisoformat(declared["StartTime"]) + length).isoformat()
    return end <= now.isoformat()


def plan_steps(
    wanted: dict[str, Settings],
    live: dict[str, Settings],
    record: dict[str, Any],
    prune: bool,
    now: datetime.datetime,
) -> list[Step]:
    # Those that go are first, since a new one may want their nodes.
    steps = [
        Step("delete", name, {})
        for name in live
        if name not in wanted and (name in record or (prune and not name.startswith("slurmwright-")))
    ]
    for name, declared in wanted.items():
        kept = record.get(name, {})
        if _has_ended(declared, kept, now):
            steps += [Step("delete", name, {})] * (name in live and kept.get("declared") != declared)
        elif name not in live:
            steps.append(Step("create", name, declared))
        elif not kept and _is_as_declared(declared, live[name], now):
            steps.append(Step("adopt", name, declared))
        elif kept != {"declared": declared, "seen": view(declared, live[name])}:
            verb = "update" if _can_update(declared, live[name], kept) else "remake"
            steps.append(Step(verb, name, declared, live[name].get("State") == "ACTIVE"))
    return steps


def _is_as_declared(declared: Settings, shown: Settings, now: datetime.datetime) -> bool:
    """Of one that was made by hand. To make it anew would end the turn that it is in."""
    keys = [key for key in ("Nodes", "NodeCnt", "CoreCnt", "TRES", "PartitionName") if key in declared]
    implied = {"SPEC_NODES", "ALL_NODES", "IGNORE_JOBS"}
    return (
        all(declared[key] == shown.get(key) for key in keys)
        and all(
            set(declared.get(key, "").split(",")) == set(shown.get(key, "").split(","))
            for key in ("Users", "Groups", "Accounts", "Features", "Licenses")
        )
        and flags_of(shown) - implied == {flag.replace("_ALLOC", "") for flag in flags_of(declared)} - implied
        and _has_same_times(declared, shown, now)
    )


def _has_same_times(declared: Settings, shown: Settings, now: datetime.datetime) -> bool:
    if "StartTime" not in declared:
        return False
    start, shown_start, shown_end = map(
        datetime.datetime.fromisoformat, (declared["StartTime"], shown["StartTime"], shown["EndTime"])
    )
    if not flags_of(declared) & _REPEATS:
        return declared.get("EndTime") == shown["EndTime"] and max(start, now) == max(shown_start, now)
    minutes = (shown_end - shown_start) // _MINUTE
    return declared.get("Duration") == str(minutes) and not (shown_start - start) % _period(declared)


def _period(settings: Settings) -> datetime.timedelta:
    flags = flags_of(settings)
    return datetime.timedelta(hours=1 if "HOURLY" in flags else 168 if "WEEKLY" in flags else 24)


def _can_update(declared: Settings, shown: Settings, kept: dict[str, Any]) -> bool:
    """An update takes no key away, sets no TRES, and cannot move the start of a running reservation."""
    before = kept.get("declared", {})
    keys = {key for key in _SHOWN if shown.get(key) and key != "PartitionName"} | before.keys()
    has_same_start = declared.get("StartTime") == before.get("StartTime")
    return (
        keys - {"Duration", "EndTime", "Flags"} <= declared.keys()
        and "TRES" not in declared
        and flags_of(shown) - {"SPEC_NODES", "ALL_NODES"}
        <= {flag.replace("_ALLOC", "") for flag in flags_of(declared)}
        and (has_same_start or shown.get("State") != "ACTIVE" or "StartTime" not in declared)
    )


def arguments(step: Step, now: datetime.datetime) -> list[str]:
    settings = dict(step.settings)
    start = datetime.datetime.fromisoformat(settings["StartTime"]) if "StartTime" in settings else now
    if step.verb == "update" and step.is_active and flags_of(settings) & _REPEATS:
        # It stays in its turn, whose length Slurm counts from the turn's start.
        if end := settings.pop("EndTime", None):
            settings["Duration"] = str((datetime.datetime.fromisoformat(end) - start) // _MINUTE)
        settings.pop("StartTime", None)
    elif start < now:
        settings.update(_from_the_past(settings, start, now))
        settings.pop("Duration" if "EndTime" in settings else "EndTime", None)
    if step.verb == "update" and settings.get("StartTime", "now") == "now":
        settings.pop("StartTime", None)
    elif "StartTime" not in settings:
        settings["StartTime"] = "now"
    return [f"ReservationName={step.name}", *(f"{key}={value}" for key, value in settings.items())]


def _from_the_past(settings: Settings, start: datetime.datetime, now: datetime.datetime) -> Settings:
    """Slurm refuses a start in the past. One that repeats takes its next turn, and another starts now."""
    if "EndTime" in settings:
        length = datetime.datetime.fromisoformat(settings["EndTime"]) - start
    elif settings["Duration"].isdigit():
        length = datetime.timedelta(minutes=int(settings["Duration"]))
    else:
        return {"StartTime": "now"}
    flags = flags_of(settings)
    if flags & _REPEATS:
        period = _period(settings)
        start += period * ((now - start) // period + 1)
        while flags & {"WEEKDAY", "WEEKEND"} and (start.weekday() < 5) != ("WEEKDAY" in flags):
            start += period
    return {"StartTime": start.isoformat() if start > now else "now", "EndTime": (start + length).isoformat()}

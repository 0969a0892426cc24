"""The limits of accounts, users and QOS, as flat keys with values in plain units.

A TRES list becomes one key for each kind, such as GrpTRES:gres/gpu. Times are minutes, and memory is MB.
module_utils/_slurmwright/accounting/read_associations.py brings sacctmgr's output into the same form.
"""

import math
import re
from collections.abc import Callable
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import did_you_mean
from slurmwright._base.fields import Fields
from slurmwright._base.inventory import structure, words
from slurmwright._base.values import BadValue

Limits = dict[str, str]

BUILT_IN_TRES = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")
_QOS_FLAGS = (
    "DenyOnLimit",
    "EnforceUsageThreshold",
    "NoDecay",
    "NoReserve",
    "OverPartQOS",
    "PartitionMaxNodes",
    "PartitionMinNodes",
    "PartitionTimeLimit",
    "Relative",
    "RequiresReservation",
    "UsageFactorSafe",
)
_NO_LIMIT = ("UNLIMITED", "INFINITE", "-1")
# The first release that has a key, or a flag.
SINCE = {"Comment": (23, 2), "Relative": (23, 11), "UsersAreCoords": (24, 5)}


def entity_name(value: Any) -> str:
    """Of an account or a QOS, which Slurm keeps in lower case."""
    pattern, fix = r"[a-z0-9_][a-z0-9_.-]{0,63}", "Use up to 64 letters, digits and ._-."
    return values.like(values.one_line(value).lower(), pattern, "a name that Slurm can hold", fix)


def description(value: Any) -> str:
    """sacctmgr mangles quotes, splits at a bar and hands a backslash to SQL, so look-alikes stand in."""
    text = values.one_line(value.replace("\u00a0", " ") if isinstance(value, str) else value)
    if len(text) > 250:
        raise BadValue("it is too long", "Keep to 250 characters.")
    if any(ord(letter) > 0xFFFF for letter in text):
        raise BadValue("Slurm's tables cannot hold an emoji or another four-byte character", "Take it out.")
    return text.translate(str.maketrans("'\"|\\", "\u2019\u201d\u00a6\u29f5"))


def _is_unlimited(value: Any) -> bool:
    return str(value).strip().upper() in _NO_LIMIT


def _count(value: Any) -> str:
    return "" if _is_unlimited(value) else str(values.whole_number(value))


def _minutes(value: Any) -> str:
    length = values.seconds(values.CONVERTERS["time"](value))
    return "" if math.isinf(length) else str(math.ceil(length / 60))


def _share(value: Any) -> str:
    return (
        "parent"
        if str(value).strip().lower() == "parent"
        else str(values.whole_number(value, high=2**31 - 2))
    )


def _names(value: Any) -> str:
    return ",".join(sorted({entity_name(word) for word in words(value)}))


def _flags(value: Any) -> str:
    known = {flag.lower(): flag for flag in _QOS_FLAGS}
    for word in words(value):
        if word.lower() not in known:
            fix = f"{did_you_mean(word, _QOS_FLAGS)}The flags are {', '.join(_QOS_FLAGS)}."
            raise BadValue(f"{word} is not a flag of a QOS", fix)
    return ",".join(sorted({known[word.lower()] for word in words(value)}))


def _factor(value: Any) -> str:
    return f"{float(values.CONVERTERS['decimal'](value)):.6f}"


def tres(value: Any) -> Limits:
    given = structure(value)
    if not isinstance(given, dict):
        given = {
            kind: amount for kind, _, amount in (i.partition("=") for i in values.text(given).split(","))
        }
    found = {}
    for typed, amount in given.items():
        kind = re.sub(r"^gpu\b", "gres/gpu", str(typed).strip().lower())
        if values.is_empty(amount) or not (
            kind in BUILT_IN_TRES or re.fullmatch(r"(gres|license|bb|ic)/[a-z0-9_.:@-]+", kind)
        ):
            fix = f"{did_you_mean(kind, [*BUILT_IN_TRES, 'gres/gpu'])}Write it like cpu=8,mem=64G,gres/gpu=2."
            raise BadValue(f"{typed!r} is not a resource with an amount", fix)
        if _is_unlimited(amount):
            found[kind] = ""
        elif kind == "mem":
            found[kind] = values.CONVERTERS["memory"](amount)
        else:
            found[kind] = str(values.whole_number(amount, high=2**53))
    return found


def _threshold(value: Any) -> str:
    return "" if _is_unlimited(value) else _factor(value)


def _seconds(value: Any) -> str:
    length = values.seconds(values.CONVERTERS["time"](value))
    return "" if math.isinf(length) else str(int(length))


def _preempt_mode(value: Any) -> str:
    """For a QOS, Slurm takes off to mean the cluster's mode."""
    choose = values.one_of("cancel", "requeue", "suspend", "within", "cluster", "off")
    modes = {"off"} if value is False else set(map(choose, words(value)))
    if len(modes - {"within"}) > 1:
        raise BadValue("Slurm cannot combine these", "Keep one way to preempt, with or without within.")
    return ",".join(sorted(modes - {"cluster", "off"})) or "cluster"


def _account_flags(value: Any) -> str:
    return "UsersAreCoords" * (
        values.one_of("usersarecoords", "nousersarecoords")(values.text(value))[0] == "u"
    )


def _gpu_hours(value: Any) -> str:
    return "" if _is_unlimited(value) else str(round(float(values.CONVERTERS["decimal"](value)) * 60))


def _one_of_tres(kind: str) -> Callable[[Any], str]:
    return lambda value: tres({kind: value})[kind]


# sacctmgr's keys for one kind of resource, each with its flat key.
_SINGLES = {
    "GrpCPUs": "GrpTRES:cpu",
    "GrpNodes": "GrpTRES:node",
    "GrpMemory": "GrpTRES:mem",
    "GrpCPUMins": "GrpTRESMins:cpu",
    "GrpCPURunMins": "GrpTRESRunMins:cpu",
    "MaxCPUs": "MaxTRES:cpu",
    "MaxNodes": "MaxTRES:node",
    "MaxCPUMins": "MaxTRESMins:cpu",
}
_SINGLES_OF_QOS = {
    "MaxCPUsPerUser": "MaxTRESPerUser:cpu",
    "MaxNodesPerUser": "MaxTRESPerUser:node",
    "MinCPUs": "MinTRES:cpu",
}
_FLAT_KEYS = _SINGLES | _SINGLES_OF_QOS | {"GPUHours": "GrpTRESMins:gres/gpu"}

_OF_GROUPS: Fields = {
    **dict.fromkeys(["GrpTRES", "GrpTRESMins", "GrpTRESRunMins"], tres),
    **dict.fromkeys(["MaxTRES", "MaxTRESMins", "MaxTRESPerNode"], tres),
    **dict.fromkeys(["GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "Priority", "MinPrioThreshold"], _count),
    **dict.fromkeys(["GrpWall", "MaxWall"], _minutes),
    "GPUHours": _gpu_hours,
    **{key: _one_of_tres(flat.partition(":")[2]) for key, flat in _SINGLES.items()},
}
OF_ASSOCIATION: Fields = {
    "Fairshare": _share,
    "QOS": _names,
    "DefaultQOS": entity_name,
    **dict.fromkeys(["MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"], _count),
    **_OF_GROUPS,
    "Comment": description,
}
OF_ACCOUNT: Fields = {
    "Description": description,
    "Organization": description,
    "Parent": entity_name,
    "Flags": _account_flags,
    **OF_ASSOCIATION,
}
_FOR_EACH = [f"Max{{}}Per{who}" for who in ("User", "Account")]
OF_QOS: Fields = {
    "Description": description,
    "Flags": _flags,
    "GraceTime": lambda value: str(values.whole_number(value)),
    "Preempt": _names,
    "PreemptMode": _preempt_mode,
    "PreemptExemptTime": _seconds,
    "UsageFactor": _factor,
    **dict.fromkeys(["UsageThreshold", "LimitFactor"], _threshold),
    "MinTRES": tres,
    **{key.format(what): tres for what in ("TRES", "TRESRunMins") for key in _FOR_EACH},
    **{key.format(what): _count for what in ("Jobs", "JobsAccrue", "SubmitJobs") for key in _FOR_EACH},
    **_OF_GROUPS,
    **{key: _one_of_tres(flat.partition(":")[2]) for key, flat in _SINGLES_OF_QOS.items()},
}
_ENDINGS = {"PerUser": ["PU"], "PerAccount": ["PA", "PerAcct"], "PerNode": ["PN"]}
ALIASES = {
    **dict.fromkeys(["Share", "Shares"], "Fairshare"),
    "QosLevel": "QOS",
    "MaxWallDurationPerJob": "MaxWall",
    "MinPrioThresh": "MinPrioThreshold",
    "UsageThres": "UsageThreshold",
    "GrpSubmit": "GrpSubmitJobs",
    "GrpMem": "GrpMemory",
    "MaxSubmit": "MaxSubmitJobs",
    "MaxSubmitPU": "MaxSubmitJobsPerUser",
    "MaxSubmitPA": "MaxSubmitJobsPerAccount",
    **{
        key + ending: key
        for key in ("MaxTRES", "MaxTRESMins", "MinTRES", "MaxCPUs", "MaxNodes", "MaxCPUMins", "MinCPUs")
        for ending in ("PerJob", "PJ")
    },
    **{
        key.removesuffix(ending) + short: key
        for key in OF_QOS
        for ending, shorts in _ENDINGS.items()
        for short in shorts
        if key.endswith(ending)
    },
}


def flatten(fields: dict[str, Any]) -> Limits:
    """An empty value says that there is to be no such limit."""
    flat: Limits = {}
    for key, value in fields.items():
        own = {f"{key}:{kind}": n for kind, n in value.items()} if isinstance(value, dict) else {key: value}
        for name, amount in own.items():
            if flat.setdefault(flat_key := _FLAT_KEYS.get(name, name), amount) != amount:
                raise BadValue(f"{key} and another key both set {flat_key}", "Keep one.")
    return flat


def has_budget(limits: Limits, *other_keys: str) -> bool:
    return any(key.startswith(("GrpTRESMins", "GrpWall", *other_keys)) for key in limits)


def describe(limits: Limits) -> str:
    named = []
    for flat, value in limits.items():
        key, _, kind = flat.partition(":")
        if value and key not in ("Parent", "Description", "Organization", "Comment", "Fairshare", "Flags"):
            shown = (
                values.name_time(int(value) * 60) if key.endswith("Wall") else value + "M" * (kind == "mem")
            )
            named.append(f"{key}={f'{kind}=' * bool(kind)}{shown}")
    return " ".join(named) or "none"

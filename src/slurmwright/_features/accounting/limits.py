"""The limits of accounts, users and QOS, as flat keys with values in plain units.

A TRES list becomes one key for each kind, such as GrpTRES:gres/gpu. Times are minutes, and memory is MB.
module_utils/_slurmwright/accounting/read_associations.py brings sacctmgr's output into the same form.
"""

import math
import re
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
    "RequiresReservation",
    "UsageFactorSafe",
)
_NO_LIMIT = ("UNLIMITED", "INFINITE", "-1")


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


def _tres(value: Any) -> Limits:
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


_OF_GROUPS: Fields = {
    **dict.fromkeys(["GrpTRES", "GrpTRESMins", "GrpTRESRunMins"], _tres),
    **dict.fromkeys(["MaxTRES", "MaxTRESMins", "MaxTRESPerNode"], _tres),
    **dict.fromkeys(["GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "Priority"], _count),
    **dict.fromkeys(["GrpWall", "MaxWall"], _minutes),
}
OF_ASSOCIATION: Fields = {
    "Fairshare": _share,
    "QOS": _names,
    "DefaultQOS": entity_name,
    **dict.fromkeys(["MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"], _count),
    **_OF_GROUPS,
}
OF_QOS: Fields = {
    "Description": description,
    "Flags": _flags,
    "GraceTime": lambda value: str(values.whole_number(value)),
    "Preempt": _names,
    "PreemptMode": values.one_of("cancel", "requeue", "suspend", "cluster"),
    "UsageFactor": _factor,
    **dict.fromkeys(["MaxTRESPerUser", "MaxTRESPerAccount", "MinTRES"], _tres),
    **{f"Max{what}Per{who}": _count for what in ("Jobs", "SubmitJobs") for who in ("User", "Account")},
    **_OF_GROUPS,
}
ALIASES = {
    "Share": "Fairshare",
    "Shares": "Fairshare",
    "MaxTRESPerJob": "MaxTRES",
    "MaxTRESMinsPerJob": "MaxTRESMins",
    "MinTRESPerJob": "MinTRES",
    "MaxWallDurationPerJob": "MaxWall",
}


def flatten(fields: dict[str, Any]) -> Limits:
    """An empty value says that there is to be no such limit."""
    flat = {key: value for key, value in fields.items() if not isinstance(value, dict)}
    lists = {key: value for key, value in fields.items() if isinstance(value, dict)}
    return flat | {f"{key}:{kind}": amount for key, tres in lists.items() for kind, amount in tres.items()}


def describe(limits: Limits) -> str:
    named = []
    for flat, value in limits.items():
        key, _, tres = flat.partition(":")
        if value and key not in ("Parent", "Description", "Fairshare", "Flags"):
            shown = (
                values.name_time(int(value) * 60) if key.endswith("Wall") else value + "M" * (tres == "mem")
            )
            named.append(f"{key}={f'{tres}=' * bool(tres)}{shown}")
    return " ".join(named) or "none"

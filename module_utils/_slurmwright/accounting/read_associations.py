"""Brings sacctmgr's listings into the form of entities.py."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from ansible.module_utils._slurmwright.accounting.entities import Entities, Holdings, Limits
from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr

_OF_BOTH = (
    *("GrpTRES", "GrpTRESMins", "GrpTRESRunMins", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode"),
    *("GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "GrpWall", "MaxWall", "Priority", "MinPrioThreshold"),
)
_OF_ASSOCIATION = (*_OF_BOTH, "Fairshare", "QOS", "DefaultQOS", "MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs")
_OF_QOS = (
    *_OF_BOTH,
    *("Flags", "GraceTime", "Preempt", "PreemptMode", "PreemptExemptTime", "MinTRES"),
    *("UsageFactor", "UsageThreshold", "LimitFactor"),
    *(
        f"Max{what}Per{who}"
        for what in ("TRES", "TRESRunMins", "Jobs", "JobsAccrue", "SubmitJobs")
        for who in ("User", "Account")
    ),
)
_MEGABYTES = {unit: 1024**power for power, unit in enumerate("KMGTP", -1)}


def _further_keys(sacctmgr: Sacctmgr, kinds: tuple[str, ...], usual: tuple[str, ...]) -> list[str]:
    used = {key.partition(":")[0] for kind, key in sacctmgr.keys if kind in kinds}
    return sorted(used - {*usual, "Parent", "Description", "Organization", "Flags"})


def read_holdings(sacctmgr: Sacctmgr) -> Holdings:
    cluster = f"cluster={sacctmgr.cluster}"
    of_association = [*_OF_ASSOCIATION, *_further_keys(sacctmgr, ("account", "user"), _OF_ASSOCIATION)]
    # Free text comes last, since one that was made by hand may hold the separator.
    questions = [
        (["qos"], ["Name", *_OF_QOS, *_further_keys(sacctmgr, ("qos",), _OF_QOS), "Description"]),
        (
            ["account"],
            ["Account", *["Flags"] * (("account", "Flags") in sacctmgr.keys), "Organization", "Description"],
        ),
        (["assoc", cluster, "woplimits"], ["Account", "User", "Partition", "ParentName", *of_association]),
        (["user", cluster], ["User", "DefaultAccount"]),
    ]
    with ThreadPoolExecutor() as pool:
        qos, accounts, associations, users = pool.map(lambda question: sacctmgr.show(*question), questions)
    of_accounts = {row.pop("Account"): row for row in accounts}
    entities: Entities = {f"qos/{row.pop('Name')}": _limits(row) for row in qos}
    for row in associations:
        account, user, partition, parent = map(row.pop, ("Account", "User", "Partition", "ParentName"))
        if user:
            entities[f"user/{account}/{user}/{partition}".rstrip("/")] = _limits(row)
        else:
            entities[f"account/{account}"] = _limits(
                {**row, "Parent": parent, **of_accounts.get(account, {})}
            )
    return Holdings(entities, {row["User"]: row["DefaultAccount"] for row in users if row["DefaultAccount"]})


def _limits(row: dict[str, str]) -> Limits:
    found = {}
    for key, value in row.items():
        if not value or (key, value) == ("Flags", "None"):
            continue
        if "TRES" in key:
            for kind, _, amount in (item.partition("=") for item in value.split(",")):
                found[f"{key}:{kind.lower()}"] = _amount(amount)
        elif key in ("GrpWall", "MaxWall", "GraceTime", "PreemptExemptTime"):
            found[key] = str(_seconds(value) // (60 if key.endswith("Wall") else 1))
        elif key in ("QOS", "Preempt", "PreemptMode", "Flags"):
            found[key] = ",".join(sorted(value.split(",")))
        else:
            found[key] = value
    return found


def _amount(text: str) -> str:
    return str(int(Decimal(text[:-1]) * Decimal(_MEGABYTES[text[-1]]))) if text[-1:] in _MEGABYTES else text


def _seconds(time: str) -> int:
    parts = [int(part) for part in reversed(re.findall(r"\d+", time))]
    return sum(part * unit for part, unit in zip(parts, (1, 60, 3600, 86400)))

"""Names a limit that another one overrides, so that it holds nobody back.

Slurm takes each limit from the first that sets it: the partition's QOS, the job's QOS, the user, and
the accounts. A limit on a group of jobs also gives way to a lower one on a larger group.
"""

from collections.abc import Iterator

from slurmwright._base import values
from slurmwright._features.accounting.associations import Associations
from slurmwright._features.accounting.limits import Limits
from slurmwright._slurm.partitions import Partition

# A QOS's key for an association's, where the two differ.
_IN_A_QOS = {key: f"{key}PerUser" for key in ("MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs")}
_PER_USER = {"GrpTRES": "MaxTRESPerUser", "MaxTRES": "MaxTRESPerUser", "GrpJobs": "MaxJobsPerUser"}


def find_idle_limits(declared: Associations, partitions: list[Partition]) -> Iterator[tuple[str, str]]:
    """Pairs of a setting and a message."""
    for setting, own, above, places, is_user in _associations(declared, partitions):
        allowed, default = (
            next((e[key] for e in (own, *above.values()) if e.get(key)), "normal")
            for key in ("QOS", "DefaultQOS")
        )
        for key in _limiting(own):
            causes = {
                (place.name, qos): _beaten_by_account(key, own, above)
                or _beaten_by_qos(key, own, _in_order(declared, place, qos), is_user)
                or _beaten_by_partition(key, own, place, declared.qos.get(qos, {}))
                for place in places
                for qos in allowed.split(",")
            }
            yield from _verdict(f"{setting}.{key}", causes, default)
    of_partitions = {place.settings.get("QOS", "").lower() for place in partitions}
    for name, own in declared.qos.items():
        for key in _limiting(own) if name not in of_partitions else ():
            causes = {}
            for place in partitions:
                first = next(q for q, limits in _in_order(declared, place, name).items() if limits.get(key))
                overrider = f"{key} of the partition's QOS {first} comes first" * (first != name)
                causes[place.name, name] = overrider or _beaten_by_partition(key, own, place, own)
            yield from _verdict(f"slurm_qos.{name}.{key}", causes, name)


def _associations(
    declared: Associations, partitions: list[Partition]
) -> Iterator[tuple[str, Limits, dict[str, Limits], list[Partition], bool]]:
    """Each with the accounts above it, nearest first, its partitions, and whether it is a user's."""
    lines = {"root": {"root": declared.cluster_limits}}
    yield "slurm_accounts.root", declared.cluster_limits, {}, partitions, False
    for name, account in declared.accounts.items():
        setting, above = f"slurm_accounts.{name}", lines.get(account.limits["Parent"], {})
        line = lines[name] = {name: account.limits} | above
        places = [place for place in partitions if _admits(place, line)]
        yield setting, account.limits, above, places, False
        yield f"{setting}.EachUser", account.each_user, line, places, True
        for member, limits in account.users.items():
            user, _, partition = member.partition("/")
            shared = account.each_user | (account.users.get(user, {}) if partition else {})
            theirs = [place for place in places if partition in ("", place.name.lower())]
            yield f"{setting}.Users.{user}", _apart_from(limits, shared), line, theirs, True
            if user in account.temporary:
                raised = _apart_from(limits, limits) | account.temporary[user]["limits"]
                yield f"{setting}.Users.{user}.Temporary", raised, line, theirs, True


def _apart_from(limits: Limits, shared: Limits) -> Limits:
    return {key: value for key, value in limits.items() if shared.get(key) != value or key.endswith("QOS")}


def _admits(place: Partition, line: dict[str, Limits]) -> bool:
    allowed = place.settings.get("AllowAccounts", "all").lower().split(",")
    return not {"all", *line}.isdisjoint(allowed)


def _limiting(own: Limits) -> list[str]:
    return [key for key, value in own.items() if value and key.startswith(("Grp", "Max", "Min"))]


def _in_order(declared: Associations, place: Partition, qos: str) -> dict[str, Limits]:
    names = [place.settings.get("QOS", "").lower(), qos]
    if "OverPartQOS" in declared.qos.get(qos, {}).get("Flags", ""):
        names.reverse()
    return {name: declared.qos.get(name, {}) for name in names}


def _is_lower(other: str | None, own: str) -> bool:
    return bool(other and other.isdecimal() and own.isdecimal() and int(other) < int(own))


def _beaten_by_account(key: str, own: Limits, above: dict[str, Limits]) -> str:
    lower = (
        name
        for name, limits in above.items()
        if key.startswith("Grp") and _is_lower(limits.get(key), own[key])
    )
    return next((f"{key} of the account {name} is lower" for name in lower), "")


def _beaten_by_qos(key: str, own: Limits, in_order: dict[str, Limits], is_user: bool) -> str:
    word, colon, kind = key.partition(":")
    same, per_user = _IN_A_QOS.get(key, key), _PER_USER.get(word, "") + colon + kind
    for name, limits in in_order.items():
        if limits.get(same):
            return f"{same} of the QOS {name} comes first"
    for name, limits in in_order.items():
        if limits.get(per_user):
            return f"{per_user} of the QOS {name} is lower" * (
                is_user and _is_lower(limits[per_user], own[key])
            )
    return ""


def _beaten_by_partition(key: str, own: Limits, place: Partition, qos: Limits) -> str:
    if key != "MaxWall" or "PartitionTimeLimit" in qos.get("Flags", ""):
        return ""
    is_shorter = values.seconds(place.settings.get("MaxTime", "INFINITE")) < int(own[key]) * 60
    return "the partition's MaxTime is lower" * is_shorter


def _verdict(setting: str, causes: dict[tuple[str, str], str], default_qos: str) -> Iterator[tuple[str, str]]:
    """A further QOS that lifts a limit is there for that purpose."""
    usual = {partition: cause for (partition, qos), cause in causes.items() if qos == default_qos and cause}
    if causes and all(causes.values()):
        yield setting, f"it does nothing, since {next(iter(causes.values()))}."
    elif overridden := {name: cause for name, cause in usual.items() if cause.endswith("first")}:
        where = f"the QOS {default_qos} in {', '.join(overridden)}"
        yield setting, f"it does nothing for jobs of {where}, since {next(iter(overridden.values()))}."

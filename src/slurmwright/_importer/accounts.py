"""Accounts and users from `sacctmgr dump`, and QOS from `sacctmgr --parsable2 show qos`.

What an inventory cannot say stays in the database, where a run leaves all that was made by hand.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from slurmwright._base import values
from slurmwright._base.fields import Fields
from slurmwright._features.accounting import limits
from slurmwright._features.accounting.associations import login_name
from slurmwright._importer.layout import Flow, Time
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Source, fault

_LINE = re.compile(r"""(?i)(Cluster|Parent|Account|User|QOS) +- +(?:'([^']*)'|"([^"]*)"|([^:\s]+))(.*)""")
# A colon also stands inside a value, as in gres/gpu:v100=2.
_KEY = (
    r"(?:(?:Grp|Max|Min|Default)\w+|Partition|AdminLevel|Coordinator|WCKeys|Comment|Description|Organization"
    r"|Fairshare|Priority|QOS|Flags)"
)
_PAIR = re.compile(rf"(?i):({_KEY})=(?:'(.*?)'|(.*?))(?=:{_KEY}=|$)")
_PERSONAL = ("AdminLevel", "WCKeys", "DefaultWCKey")
_SHARE_OF_PARENT = "2147483647"
_UNSET_IN_QOS = {
    "Priority": "0",
    "GraceTime": "00:00:00",
    "PreemptMode": "cluster",
    "UsageFactor": "1.000000",
}


class _Association(NamedTuple):
    kind: str
    name: str
    parent: str
    keys: dict[str, str]


def read_qos(path: Path, preempts_by_qos: bool, source: Source, notes: Notes) -> dict[str, Any]:
    rows = [line.strip().split("|") for line in source.text(path, "--qos").splitlines() if line.strip()]
    if not rows or rows[0][0] != "Name" or "Priority" not in rows[0]:
        raise fault(f"{path}:1", "it is no listing of QOS", "Make it with sacctmgr --parsable2 show qos.")
    found = {}
    for number, row in enumerate(rows[1:], 2):
        if len(row) != len(rows[0]):
            raise fault(f"{path}:{number}", "the row does not fit the heading", "Make the listing again.")
        keys = {limits.ALIASES.get(key, key): value for key, value in zip(rows[0][1:], row[1:], strict=True)}
        keys = {key: value for key, value in keys.items() if value not in ("", _UNSET_IN_QOS.get(key))}
        if "GraceTime" in keys:
            keys["GraceTime"] = f"{values.seconds(keys['GraceTime']):.0f}"
        idle = () if preempts_by_qos else ("Preempt", "PreemptMode")
        fields = {key: convert for key, convert in limits.OF_QOS.items() if key not in idle}
        if _is_name(row[0], "QOS", notes):
            found[row[0]] = _declarable(f"the QOS {row[0]}", keys, fields, notes)
    return {name: own for name, own in found.items() if own or name != "normal"}


def read_accounts(
    path: Path, cluster: str, qos: set[str], partitions: list[str], source: Source, notes: Notes
) -> dict[str, Any]:
    # A user's line for one partition comes after their plain one.
    entries = sorted(_read_dump(path, cluster, source), key=lambda entry: "Partition" in entry.keys)
    homes = Counter(name for name, _ in {(e.name, e.parent) for e in entries if e.kind == "user"})
    accounts: dict[str, dict[str, Any]] = {}
    default_qos: dict[str, str] = {}
    coordinated: dict[str, list[str]] = {}
    for kind, name, parent, keys in entries:
        inherited = keys.get("DefaultQOS") or default_qos.get(parent, "")
        default_qos |= {} if kind == "user" else {name if kind == "account" else "root": inherited}
        title = f"the user {name} in {parent}" if kind == "user" else f"the {kind} {name}"
        title += f" on {keys['Partition']}" if "Partition" in keys else ""
        if kind == "cluster":
            own = {key: value for key, value in keys.items() if (key, value) != ("QOS", "normal")}
            if declared := _declarable(
                title, _with_qos(title, own, inherited, qos, notes), limits.OF_ASSOCIATION, notes
            ):
                accounts["root"] = dict(declared)
        elif (kind, name, parent) == ("user", "root", "root"):
            continue
        elif (kind, parent) != ("account", "root") and (parent == "root" or parent not in accounts):
            notes.add(Kind.STAYS, title)
        elif kind == "account" and _is_name(name, kind, notes):
            own = {key: value for key, value in keys.items() if not _is_filled_in(key, value, name, parent)}
            declared = _declarable(
                title, _with_qos(title, own, inherited, qos, notes), limits.OF_ACCOUNT, notes
            )
            accounts[name] = ({} if parent == "root" else {"Parent": parent}) | dict(declared or {})
        elif kind == "user" and _is_name(name, kind, notes):
            coordinated[name] = keys.pop("Coordinator", "").split(",")
            personal: dict[str, Any] = {key: keys.pop(key) for key in _PERSONAL if key in keys}
            if keys.pop("DefaultAccount", "") == parent and homes[name] > 1:
                personal["Default"] = True
            partition, users = keys.pop("Partition", None), accounts[parent].setdefault("Users", {})
            declared = _declarable(
                title, _with_qos(title, keys, inherited, qos, notes), limits.OF_ASSOCIATION, notes
            )
            if partition is None:
                users[name] = Flow((declared or {}) | personal) or None
            elif not _add_partition(users, name, partition, declared, personal, partitions):
                notes.add(Kind.STAYS, title)
    _add_coordinators(accounts, coordinated, notes)
    for account in accounts.values():
        if "Users" in account and not any(account["Users"].values()):
            account["Users"] = list(account["Users"])
    return accounts


def _add_partition(
    users: dict[str, Any],
    name: str,
    typed: str,
    own: Flow | None,
    personal: dict[str, Any],
    partitions: list[str],
) -> bool:
    """False if an inventory cannot say it: there, a user's limits hold in each of their partitions too."""
    partition = next((known for known in partitions if known.lower() == typed.lower()), None)
    if partition is None or not _flat_keys(users.get(name)) <= _flat_keys(own):
        return False
    entry = users[name] = users[name] or Flow() if name in users else Flow(personal | {"Partition": []})
    if "Partition" in entry:
        entry["Partition"].append(partition)
    if own or "Partition" not in entry:
        entry.setdefault("PerPartition", Flow())[partition] = own or Flow()
    return True


def _flat_keys(entry: Flow | None) -> set[str]:
    fields = limits.OF_ASSOCIATION
    return set(
        limits.flatten({key: fields[key](value) for key, value in (entry or {}).items() if key in fields})
    )


def _add_coordinators(
    accounts: dict[str, dict[str, Any]], coordinated: dict[str, list[str]], notes: Notes
) -> None:
    listed = {user for account in accounts.values() for user in account.get("Users", ())}
    for user, names in coordinated.items():
        for name in filter(None, names):
            if name == "root" or name not in accounts or user not in listed:
                notes.add(Kind.STAYS, f"{user} as a coordinator of {name}")
            # The dump also lists the accounts below one that they coordinate.
            elif accounts[name].get("Parent") not in names:
                accounts[name].setdefault("Coordinators", []).append(user)


def _read_dump(path: Path, cluster: str, source: Source) -> Iterator[_Association]:
    parent, fix = None, f"Make it with sacctmgr dump {cluster} file={path.name}."
    for number, line in enumerate(map(str.strip, source.text(path, "--accounts").splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        found = _LINE.fullmatch(line)
        kind, name = (found[1].lower(), found[2] or found[3] or found[4] or "") if found else ("", "")
        if kind == "qos":
            continue
        if not found or (parent is None) != (kind == "cluster") or _PAIR.sub("", found[5]):
            raise fault(f"{path}:{number}", "this is no line of a dump", fix)
        if kind == "cluster" and name.lower() != cluster:
            raise fault(f"{path}:{number}", f"it is the dump of {name}, and this cluster is {cluster}", fix)
        keys = {
            limits.ALIASES.get(key, key): quoted or plain for key, quoted, plain in _PAIR.findall(found[5])
        }
        if keys.get("Fairshare") == "1":
            del keys["Fairshare"]
        elif keys.get("Fairshare") == _SHARE_OF_PARENT:
            keys["Fairshare"] = "parent"
        if kind != "parent":
            yield _Association(kind, name, parent or "", keys)
        parent = name if kind == "parent" else parent or "root"
    if parent is None:
        raise fault(f"{path}:1", "it holds no cluster", fix)


def _is_filled_in(key: str, value: str, name: str, parent: str) -> bool:
    """By sacctmgr, for an account that was given none."""
    return (key, value) in (("Description", name), ("Organization", name), ("Organization", parent))


def _is_name(name: str, kind: str, notes: Notes) -> bool:
    try:
        is_kept = (login_name if kind == "user" else limits.entity_name)(name) == name
    except values.BadValue:
        is_kept = False
    if not is_kept:
        notes.add(Kind.STAYS, f"the {kind} {name!r}, whose name an inventory cannot hold")
    return is_kept


def _with_qos(
    title: str, keys: dict[str, str], default: str, known: set[str], notes: Notes
) -> dict[str, str]:
    """A declared list also sets the default, so that is stated wherever it is inherited."""
    allowed, kept = keys.get("QOS", "").split(","), dict(keys)
    is_plain = known.issuperset(allowed) and (
        default in allowed if default else "normal" in allowed or len(allowed) == 1
    )
    if is_plain and default:
        kept["DefaultQOS"] = default
    elif not is_plain and "QOS" in kept:
        notes.add(Kind.STAYS, f"QOS={kept.pop('QOS')} of {title}")
    if kept.get("DefaultQOS", "normal") not in known:
        notes.add(Kind.STAYS, f"DefaultQOS={kept.pop('DefaultQOS')} of {title}")
    return kept


def _declarable(title: str, keys: dict[str, str], fields: Fields, notes: Notes) -> Flow | None:
    found = Flow()
    for key, shown in keys.items():
        value = re.sub(r"\b(mem=)([0-9]+\.[0-9]+)([GTP])", _in_megabytes, shown) if "TRES" in key else shown
        try:
            # A description with a quote would come back with a look-alike.
            is_kept = key in fields and (fields[key](value) == value or fields[key] is not limits.description)
        except values.BadValue:
            is_kept = False
        if not is_kept:
            notes.add(Kind.STAYS, f"{key}={value} of {title}")
        elif key.endswith(("Wall", "ExemptTime")):
            found[key] = Time(value)
        else:
            found[key] = int(value) if re.fullmatch(r"0|[1-9][0-9]*", value) else value
    return found or None


def _in_megabytes(found: re.Match[str]) -> str:
    """sacctmgr shows 1536M as 1.50G, which it would not take back."""
    return f"{found[1]}{round(float(found[2]) * 1024 ** 'MGTP'.index(found[3]))}M"

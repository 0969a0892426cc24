"""Slurm's accounts, the users in them, and QOS, as the inventory declares them."""

from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.fields import Fields, named_entries, read_fields
from slurmwright._base.inventory import Variables, mapping, structure, words
from slurmwright._base.typed_dicts.accounting import Right, TemporaryLimits
from slurmwright._base.values import BadValue
from slurmwright._features.accounting import limits
from slurmwright._features.accounting.limits import Limits, entity_name
from slurmwright._slurm.keys import KeyReader


@dataclass(frozen=True)
class Account:
    # With Parent and Description among them.
    limits: Limits
    # Unix groups, whose members join it.
    groups: list[str]
    each_user: Limits
    # By USER, or USER/PARTITION. They include `each_user`.
    users: dict[str, Limits] = field(default_factory=dict)
    temporary: dict[str, TemporaryLimits] = field(default_factory=dict)

    @property
    def of_users(self) -> list[Limits]:
        return [self.each_user, *self.users.values(), *(own["limits"] for own in self.temporary.values())]


@dataclass(frozen=True)
class Associations:
    # A parent comes before its children.
    accounts: dict[str, Account]
    # Those of the account root, which hold for the whole cluster.
    cluster_limits: Limits
    qos: dict[str, Limits]
    # For each user who has chosen one, the account of a job that names none.
    default_accounts: dict[str, str]
    rights: list[Right]
    # The account for people who are in no other, or empty.
    catch_all: str
    prune: bool

    @property
    def is_declared(self) -> bool:
        return bool(self.accounts or self.qos or self.cluster_limits)

    @property
    def of_people(self) -> list[Limits]:
        accounts = self.accounts.values()
        return [
            self.cluster_limits,
            *(own for account in accounts for own in (account.limits, *account.of_users)),
        ]

    @property
    def all_limits(self) -> list[Limits]:
        return [*self.qos.values(), *self.of_people]

    @property
    def limited_tres(self) -> set[str]:
        return {key.partition(":")[2] for found in self.all_limits for key in found if ":" in key}


def login_name(value: Any) -> str:
    """Wider than what useradd takes, since the name may come from a directory."""
    pattern, fix = r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}", "Use letters, digits and ._@-."
    return values.like(values.one_line(value), pattern, "a user's or a group's name", fix)


def login_names(value: Any) -> list[str]:
    return list(dict.fromkeys(map(login_name, words(value))))


def _users(value: Any) -> dict[Any, Any]:
    """Names, or names with their own limits, or a list that mixes the two."""
    given = structure(value)
    users: dict[Any, Any] = {}
    for item in given if isinstance(given, list) else [given]:
        users |= item if isinstance(item, dict) else dict.fromkeys(words(item) if item is not None else ())
    return users


def _admin_level(value: Any) -> str:
    level = values.one_of("none", "operator", "admin", "administrator")(value)
    return {"none": "", "operator": "Operator"}.get(level, "Administrator")


def _partitions(value: Any) -> list[str]:
    if isinstance(structure(value), dict):
        raise BadValue("it takes the names of partitions", "For limits in one partition, use PerPartition.")
    return words(value)


_OF_ACCOUNT: Fields = {
    "Users": _users,
    "Groups": login_names,
    "EachUser": mapping,
    "Coordinators": login_names,
    **limits.OF_ACCOUNT,
}
_OF_USER: Fields = {
    "Default": values.truth,
    "DefaultAccount": entity_name,
    "AdminLevel": _admin_level,
    "Partition": _partitions,
    "PerPartition": mapping,
    "Temporary": mapping,
    "WCKeys": lambda value: list(map(entity_name, words(value))),
    "DefaultWCKey": entity_name,
    **limits.OF_ASSOCIATION,
}
_ALIASES = limits.ALIASES | {"Partitions": "Partition", "Coordinator": "Coordinators", "WCKey": "WCKeys"}


def read_associations(variables: Variables, partitions: list[str], keys: KeyReader) -> Associations:
    setting, report = variables.of_cluster, keys.report
    given_qos = dict(named_entries("slurm_qos", setting("slurm_qos", mapping, {}), entity_name, report))
    reader = _Reader(keys, ["normal", *given_qos], partitions)
    qos = {name: reader.limits(f"slurm_qos.{name}", own, limits.OF_QOS) for name, own in given_qos.items()}
    given = dict(named_entries("slurm_accounts", setting("slurm_accounts", mapping, {}), entity_name, report))
    cluster_limits = reader.limits("slurm_accounts.root", given.pop("root", None), limits.OF_ASSOCIATION)
    accounts = {name: reader.account(name, entry) for name, entry in given.items()}
    return Associations(
        accounts=_parents_first(accounts, report),
        cluster_limits=cluster_limits,
        qos=qos,
        default_accounts=reader.default_accounts,
        rights=sorted(reader.rights),
        catch_all=setting("slurm_default_account", _catch_all, "default"),
        prune=setting("slurm_prune_accounting", values.truth, False),
    )


def _catch_all(value: Any) -> str:
    if values.is_off(value):
        return ""
    if (name := "default" if value is True else entity_name(value)) == "root":
        raise BadValue("root is Slurm's own account", "Choose another name.")
    return name


class _Reader:
    """Reads entries, and gathers what they say of a user apart from any one account."""

    def __init__(self, keys: KeyReader, qos: list[str], partitions: list[str]) -> None:
        self._keys, self._report, self._qos, self._partitions = keys, keys.report, qos, partitions
        self._chosen: dict[tuple[str, str], str] = {}
        self.default_accounts: dict[str, str] = {}
        self.rights: set[Right] = set()

    def limits(self, setting: str, entry: Any, fields: Fields) -> Limits:
        return self._flat(setting, self._fields(setting, entry, fields))

    def account(self, name: str, entry: Any) -> Account:
        setting = f"slurm_accounts.{name}"
        fields = self._fields(setting, entry, _OF_ACCOUNT)
        users, groups = fields.pop("Users", {}), fields.pop("Groups", [])
        self.rights |= {(user, "Coordinator", name) for user in fields.pop("Coordinators", [])}
        each_user = self.limits(f"{setting}.EachUser", fields.pop("EachUser", {}), limits.OF_ASSOCIATION)
        account = Account({"Parent": "root"} | self._flat(setting, fields), groups, each_user)
        for user, given in named_entries(f"{setting}.Users", users, login_name, self._report):
            self._add_user(account, name, user, given)
        return account

    def _add_user(self, account: Account, name: str, user: str, entry: Any) -> None:
        setting = f"slurm_accounts.{name}.Users.{user}"
        fields = self._fields(setting, entry, _OF_USER)
        self._take_personal(setting, name, user, fields)
        only, by_partition = fields.pop("Partition", []), fields.pop("PerPartition", {})
        if temporary := fields.pop("Temporary", None):
            account.temporary[user] = self._temporary(f"{setting}.Temporary", temporary)
        own = account.each_user | self._flat(setting, fields)
        if not only:
            account.users[user] = own
        for typed, given in (dict.fromkeys(only) | by_partition).items():
            if (partition := str(typed)) not in (
                known := only or self._partitions
            ) or partition not in self._partitions:
                fix = f"{did_you_mean(partition, self._partitions)}Name one of {', '.join(known)}."
                self._report.refuse(setting, f"{partition} is no partition that they may use", fix)
            there = self.limits(f"{setting}.PerPartition.{partition}", given, limits.OF_ASSOCIATION)
            account.users[f"{user}/{partition.lower()}"] = own | there

    def _take_personal(self, setting: str, account: str, user: str, fields: dict[str, Any]) -> None:
        """Takes them out of `fields`."""
        default = fields.pop("DefaultAccount", None)
        if default not in (None, account):
            fix = f"Write Default: true for them in {default}."
            self._report.refuse(f"{setting}.DefaultAccount", "it names another account", fix)
        if (fields.pop("Default", False) or default) and self.default_accounts.setdefault(
            user, account
        ) != account:
            cause = f"it is also set in {self.default_accounts[user]}"
            self._report.refuse(f"{setting}.Default", cause, "Keep it in one account.")
        wckeys = [*fields.pop("WCKeys", []), *filter(None, [fields.get("DefaultWCKey")])]
        self.rights |= {(user, "WCKey", key) for key in wckeys}
        for key in fields.keys() & {"AdminLevel", "DefaultWCKey"}:
            if self._chosen.setdefault((user, key), value := fields.pop(key)) != value:
                cause = "a user has one for all accounts, and another account gives another"
                self._report.refuse(f"{setting}.{key}", cause, "Keep it in one account.")
            self.rights.add((user, key, value))

    def _temporary(self, setting: str, entry: dict[Any, Any]) -> TemporaryLimits:
        fields = self._fields(setting, entry, {"Until": values.last_moment, **limits.OF_ASSOCIATION})
        if not any(str(key).lower() == "until" and value for key, value in entry.items()):
            self._report.refuse(setting, "it has no end", 'Add Until: "2027-03-01".')
        return {"until": fields.pop("Until", ""), "limits": self._flat(setting, fields)}

    def _fields(self, setting: str, entry: Any, fields: Fields) -> dict[str, Any]:
        known = {key.lower() for key in (*fields, *_ALIASES)}
        typed = map(str, entry) if isinstance(entry, dict) else ()
        forced = {key: values.text for key in typed if key.lower() in self._keys.forced - known}
        return read_fields(setting, entry, fields | forced, self._report, _ALIASES)

    def _flat(self, setting: str, fields: dict[str, Any]) -> Limits:
        found: Limits = {}
        with self._report.refusing(setting):
            found = limits.flatten(fields)
        for word in limits.SINCE.keys() & {*found, *found.get("Flags", "").split(",")}:
            if (release := self._keys.release) and release < limits.SINCE[word]:
                self._report.refuse(setting, f"Slurm {release} has no {word}", "Take it out, or upgrade.")
        for key in ("QOS", "DefaultQOS", "Preempt"):
            for name in sorted(set(found.get(key, "").split(",")) - {"", *self._qos}):
                fix = f"{did_you_mean(name, self._qos)}Declare it in slurm_qos."
                self._report.refuse(f"{setting}.{key}", f"{name} is not a declared QOS", fix)
        return found | {"DefaultQOS": self._default_qos(setting, found)} if found.get("QOS") else found

    def _default_qos(self, setting: str, found: Limits) -> str:
        """Without a default that it may use, a job that names no QOS is refused."""
        allowed = found["QOS"].split(",")
        default = found.get("DefaultQOS") or ("normal" if "normal" in allowed else allowed[0])
        if default not in allowed:
            self._report.refuse(f"{setting}.DefaultQOS", f"{default} is not in its QOS list", "Add it there.")
        elif "DefaultQOS" not in found and default != "normal" and len(allowed) > 1:
            self._report.refuse(f"{setting}.QOS", "it does not say which is the default", "Add DefaultQOS.")
        return default


def _parents_first(accounts: dict[str, Account], report: Report) -> dict[str, Account]:
    ordered: dict[str, Account] = {}
    for name in accounts:
        line = [name]
        while (parent := accounts[line[-1]].limits["Parent"]) in accounts and parent not in line:
            line.append(parent)
        setting = f"slurm_accounts.{line[-1]}.Parent"
        if parent in line:
            report.refuse(setting, f"the account {parent} would be its own ancestor", "Break the circle.")
        elif parent != "root":
            fix = f"{did_you_mean(parent, accounts)}Declare it in slurm_accounts."
            report.refuse(setting, f"{parent} is not a declared account", fix)
        ordered |= {each: accounts[each] for each in reversed(line)}
    return ordered

"""Slurm's accounts, the users in them, and QOS, as the inventory declares them."""

from dataclasses import dataclass
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.fields import Fields, named_entries, read_fields
from slurmwright._base.inventory import Variables, mapping, structure, words
from slurmwright._base.values import BadValue
from slurmwright._features.accounting import limits
from slurmwright._features.accounting.limits import Limits, entity_name


@dataclass(frozen=True)
class Account:
    # With Parent and Description among them.
    limits: Limits
    users: dict[str, Limits]
    # Unix groups, whose members join it.
    groups: list[str]


@dataclass(frozen=True)
class Associations:
    # A parent comes before its children.
    accounts: dict[str, Account]
    qos: dict[str, Limits]
    # For each user who has chosen one, the account of a job that names none.
    default_accounts: dict[str, str]
    # The account for people who are in no other, or empty.
    catch_all: str
    prune: bool

    @property
    def is_declared(self) -> bool:
        return bool(self.accounts or self.qos)

    @property
    def all_limits(self) -> list[Limits]:
        of_users = [own for account in self.accounts.values() for own in account.users.values()]
        return [*self.qos.values(), *(account.limits for account in self.accounts.values()), *of_users]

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


_OF_ACCOUNT: Fields = {
    "Users": _users,
    "Groups": login_names,
    "Description": limits.description,
    "Parent": entity_name,
    **limits.OF_ASSOCIATION,
}
_OF_USER: Fields = {"Default": values.truth, **limits.OF_ASSOCIATION}


def read_associations(variables: Variables, report: Report) -> Associations:
    setting = variables.of_cluster
    qos = {
        name: limits.flatten(read_fields(f"slurm_qos.{name}", entry, limits.OF_QOS, report, limits.ALIASES))
        for name, entry in named_entries("slurm_qos", setting("slurm_qos", mapping, {}), entity_name, report)
    }
    for name, found in qos.items():
        _check_qos_names(f"slurm_qos.{name}", found, qos, report)
    defaults: dict[str, str] = {}
    given: dict[Any, Any] = setting("slurm_accounts", mapping, {})
    accounts = {
        name: _read_account(name, entry, qos, defaults, report)
        for name, entry in named_entries("slurm_accounts", given, _account_name, report)
    }
    return Associations(
        accounts=_parents_first(accounts, report),
        qos=qos,
        default_accounts=defaults,
        catch_all=setting("slurm_default_account", _catch_all, "default"),
        prune=setting("slurm_prune_accounting", values.truth, False),
    )


def _account_name(value: Any) -> str:
    if (name := entity_name(value)) == "root":
        raise BadValue("root is Slurm's own account", "Choose another name.")
    return name


def _catch_all(value: Any) -> str:
    if values.is_off(value):
        return ""
    return "default" if value is True else _account_name(value)


def _read_account(
    name: str, entry: Any, qos: dict[str, Limits], defaults: dict[str, str], report: Report
) -> Account:
    setting = f"slurm_accounts.{name}"
    fields = read_fields(setting, entry, _OF_ACCOUNT, report, limits.ALIASES)
    users = {}
    for user, given in named_entries(f"{setting}.Users", fields.pop("Users", {}), login_name, report):
        place = f"{setting}.Users.{user}"
        own = read_fields(place, given, _OF_USER, report, limits.ALIASES)
        if own.pop("Default", False) and defaults.setdefault(user, name) != name:
            report.refuse(
                f"{place}.Default", f"it is also set in {defaults[user]}", "Keep it in one account."
            )
        users[user] = _with_default_qos(place, limits.flatten(own), qos, report)
    groups = fields.pop("Groups", [])
    found = _with_default_qos(setting, {"Parent": "root"} | limits.flatten(fields), qos, report)
    return Account(found, users, groups)


def _with_default_qos(setting: str, found: Limits, qos: dict[str, Limits], report: Report) -> Limits:
    _check_qos_names(setting, found, qos, report)
    if not found.get("QOS"):
        return found
    allowed = found["QOS"].split(",")
    # Without a default that it may use, a job that names no QOS is refused.
    default = found.get("DefaultQOS") or ("normal" if "normal" in allowed else allowed[0])
    if default not in allowed:
        report.refuse(f"{setting}.DefaultQOS", f"{default} is not in its QOS list", "Add it there.")
    elif "DefaultQOS" not in found and default != "normal" and len(allowed) > 1:
        report.refuse(f"{setting}.QOS", "it does not say which is the default", "Add DefaultQOS.")
    return found | {"DefaultQOS": default}


def _check_qos_names(setting: str, found: Limits, qos: dict[str, Limits], report: Report) -> None:
    for key in ("QOS", "DefaultQOS", "Preempt"):
        for name in sorted(set(found.get(key, "").split(",")) - {"", "normal", *qos}):
            fix = f"{did_you_mean(name, qos)}Declare it in slurm_qos."
            report.refuse(f"{setting}.{key}", f"{name} is not a declared QOS", fix)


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

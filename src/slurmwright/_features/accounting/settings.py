"""The accounting switch: slurmdbd, its database, and the keys of slurm.conf that go with them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.inventory import Variables, structure
from slurmwright._features.accounting import limits
from slurmwright._features.accounting.associations import Associations, read_associations
from slurmwright._features.downloads.settings import is_loopback
from slurmwright._features.reservations.settings import Reservations
from slurmwright._slurm.keys import KeyReader, Settings, with_items, without_empty

_STORAGE_TYPE = "accounting_storage/slurmdbd"

_DBD_DEFAULTS = {
    "DbdPort": "6819",
    "LogFile": "/var/log/slurm/slurmdbd.log",
    "StorageHost": "localhost",
    "StoragePort": "3306",
    "StorageLoc": "slurm_acct_db",
    "StorageUser": "slurm",
}
_DBD_FIXED = {
    "AuthType": "auth/munge",
    "DbdHost": "localhost",
    "PidFile": "/run/slurmdbd/slurmdbd.pid",
    "SlurmUser": "slurm",
    "StorageType": "accounting_storage/mysql",
}
ENFORCED = "associations,limits,qos,safe"
# Every weight is 0 unless set, which leaves fair-share computed but unused.
FAIR_SHARE = {
    "PriorityType": "priority/multifactor",
    "PriorityWeightFairshare": "100000",
    "PriorityWeightQOS": "100000",
    "PriorityWeightAge": "10000",
}
_SHAPES = {
    "StorageHost": (r"[A-Za-z0-9][A-Za-z0-9_.:-]*", "a host name or an address"),
    "StorageLoc": (r"[A-Za-z][A-Za-z0-9_]{0,63}", "letters, digits and _"),
    "StorageUser": (r"(?!(root|mysql)$)[A-Za-z0-9_][A-Za-z0-9_.-]{0,31}", "a user for Slurm alone"),
    "StoragePort": (r"[1-9][0-9]*", "a port"),
    "DbdPort": (r"[1-9][0-9]*", "a port"),
}


@dataclass(frozen=True)
class Accounting:
    # slurmdbd.conf without the password.
    dbd_settings: Settings
    memory_mb: int | None
    # False for a server that was there before, and keeps its own settings.
    tunes_server: bool
    denies_on_limit: bool
    weighs_billing: bool
    associations: Associations
    # Whether people may leave, as from a roster. Only enforced accounts keep them from submitting.
    has_leavers: bool
    # Whether the server is on another host, and must show a certificate.
    verifies_server: bool
    password: str | None = field(repr=False)

    @property
    def has_local_database(self) -> bool:
        return self.dbd_settings["StorageHost"] == "localhost"


def read_accounting(
    variables: Variables, slurm_config: Settings, partitions: list[str], has_leavers: bool, reader: KeyReader
) -> Accounting | None:
    setting, report = variables.of_cluster, reader.report
    given = reader.read("dbd", setting("slurm_dbd_config", structure, None), "slurm_dbd_config")
    settings = _DBD_DEFAULTS | given | _DBD_FIXED
    # slurmctld takes slurmdbd's word only from its own user.
    settings["SlurmUser"] = slurm_config.get("SlurmUser", settings["SlurmUser"])
    # Otherwise Slurm stores Alice as alice, who has no uid.
    settings |= with_items(settings, "Parameters", ["PreserveCaseUser"])
    for key, (pattern, what) in _SHAPES.items():
        if not re.fullmatch(pattern, settings[key]):
            report.refuse(f"slurm_dbd_config.{key}", f"{settings[key]!r} cannot be used", f"Write {what}.")
    accounting = Accounting(
        dbd_settings=without_empty(settings),
        memory_mb=setting("slurm_database_memory", _memory, None),
        tunes_server=setting("slurm_database_tuning", values.truth, True),
        denies_on_limit=setting("slurm_deny_on_limit", values.truth, True),
        weighs_billing=setting("slurm_billing_weights", values.truth, True),
        associations=read_associations(variables, partitions, reader),
        has_leavers=has_leavers,
        verifies_server=setting("slurm_database_tls", values.truth, True)
        and not is_loopback(settings["StorageHost"]),
        password=setting("slurm_database_password", _password, None),
    )
    if not setting("slurm_accounting", values.truth, False):
        if accounting.associations.is_declared:
            cause = "slurm_accounts and slurm_qos need the accounting database"
            report.refuse("slurm_accounting", cause, "Set it to true, or remove those two.")
        return None
    for key in ("AccountingStorageType", "AccountingStorageHost", "AccountingStoragePort"):
        if key in slurm_config:
            fix = "Remove it. For a slurmdbd that you run yourself, turn slurm_accounting off instead."
            report.refuse(f"slurm_config.{key}", "slurm_accounting sets this key", fix)
    # After a take-over, the controller has the password from the site's own slurmdbd.conf.
    has_password = variables.is_set("slurm_database_password") or setting(
        "slurm_take_over", values.truth, False
    )
    if not accounting.has_local_database and not has_password:
        cause = f"the database server {settings['StorageHost']} is the site's own, so no password can be made"
        report.refuse("slurm_database_password", cause, "Set it, from a vault.")
    return accounting


def _memory(value: Any) -> int:
    return values.whole_number(values.CONVERTERS["memory"](value), low=128)


def _password(value: Any) -> str:
    return values.phrase(values.secret(value))


def slurm_defaults(accounting: Accounting, controller_address: str, given: Settings) -> Settings:
    storage = {
        "AccountingStorageType": _STORAGE_TYPE,
        "AccountingStorageHost": controller_address,
        "AccountingStoragePort": accounting.dbd_settings["DbdPort"],
    }
    if accounting.associations.is_declared or accounting.has_leavers:
        storage["AccountingStorageEnforce"] = ENFORCED
    return storage | ({} if given.get("PriorityType") == "priority/basic" else FAIR_SHARE)


def tracked_tres(accounting: Accounting, gpu_types: Iterable[str]) -> list[str]:
    """A limit can only be set on a TRES that slurmctld has registered."""
    kinds = {"gres/gpu", *(f"gres/gpu:{kind.lower()}" for kind in gpu_types if kind)}
    return sorted((kinds | accounting.associations.limited_tres).difference(limits.BUILT_IN_TRES))


def warn_of_idle_limits(accounting: Accounting, gpu_types: Iterable[str], report: Report) -> None:
    present = {f"gres/gpu:{kind.lower()}" for kind in gpu_types}
    for kind in sorted(accounting.associations.limited_tres - present):
        if kind.startswith("gres/gpu:"):
            report.warn("limits", f"no node has {kind}, so a limit on it holds nobody back.")


def has_database(settings: Settings) -> bool:
    return settings.get("AccountingStorageType") == _STORAGE_TYPE


def enforces(settings: Settings) -> bool:
    return settings.get("AccountingStorageEnforce", "").lower() not in ("", "0", "none")


def ends_jobs_at_limits(settings: Settings) -> bool:
    """Without `safe`, slurmctld ends the running jobs of whoever has used up their minutes."""
    given = set(settings.get("AccountingStorageEnforce", "").lower().split(","))
    return bool(given & {"limits", "2"}) and not given & {"safe", "all"}


def check_reserved_accounts(
    accounting: Accounting | None, given: Settings, reservations: Reservations, report: Report
) -> None:
    known = {*accounting.associations.accounts, accounting.associations.catch_all} if accounting else set()
    is_enforced = enforces((slurm_defaults(accounting, "", given) if accounting else {}) | given)
    for name, reservation in reservations.declared.items():
        setting = f"slurm_reservations.{name}.Accounts"
        for account in filter(None, reservation.settings.get("Accounts", "").split(",")):
            if not is_enforced:
                fix = "Declare the account in slurm_accounts, or use Users or Groups."
                report.refuse(setting, "accounts are not enforced, so anyone may name one", fix)
            elif accounting and account not in known:
                report.warn(setting, f"{account} is not declared, so it must have been made by hand.")

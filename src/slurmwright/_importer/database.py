"""The site's slurmdbd.conf, for an inventory that takes its slurmdbd and its accounts over."""

from typing import Any

from slurmwright._features.accounting.settings import ENFORCED, FAIR_SHARE
from slurmwright._importer import layout
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.settings import Config, read_keys, with_defaults_off
from slurmwright._importer.source import SET_BY_THE_RUN, Source, fault

_NOT_COPIED = [key.lower() for key in SET_BY_THE_RUN]
_SET_BY_US = ("AccountingStorageType", "AccountingStorageHost", "AccountingStoragePort")
_LEFT_ALONE = {
    "slurm_default_account": "put people who are in no account into one",
    "slurm_database_tuning": "set MariaDB up as Slurm's accounting guide asks",
    "slurm_billing_weights": "charge a job for its largest share of a node",
    "slurm_deny_on_limit": "refuse a job that is over a limit when it is submitted",
}
_WITHOUT = "import without --accounts, which leaves your slurmdbd as it is."


def take_database_over(config: Config, source: Source, notes: Notes) -> dict[str, Any]:
    """Returns the variables for it, and changes `config` to match."""
    path = source.folder / "slurmdbd.conf"
    if "slurmdbd" not in (config.get("AccountingStorageType") or ""):
        raise fault("--accounts", "slurm.conf names no slurmdbd", "Leave the option out.")
    if not path.exists():
        fix = f"Copy it there from the controller. If slurmdbd runs on another host, {_WITHOUT}"
        raise fault("--accounts", "there is no slurmdbd.conf beside slurm.conf", fix)
    statements = source.read(path, "dbd")
    settings = read_keys("dbd", [each for each in statements if each.key.lower() not in _NOT_COPIED], notes)
    has_backup = any(each.key.lower() == "dbdbackuphost" for each in statements)
    if has_backup or settings.get("StorageUser", "root") == "root":
        cause = "Slurmwright runs one slurmdbd, with a StorageUser of its own, and this is set up otherwise"
        raise fault(str(path), cause, f"Change that first, or {_WITHOUT}")
    for key in _SET_BY_US:
        config.pop(key, None)
    ours = FAIR_SHARE | {"AccountingStorageEnforce": ENFORCED}
    config |= with_defaults_off(
        {key: value or "" for key, value in config.items() if key in ours}, ours, notes
    )
    off = dict(_LEFT_ALONE)
    if settings.get("StorageHost", "localhost") != "localhost" and "SSL_" not in settings.get(
        "StorageParameters", ""
    ):
        off["slurm_database_tls"] = "reach the database only over TLS"
    for variable, effect in off.items():
        notes.add(Kind.DEFAULTS, f"{variable}: {effect}")
    notes.add(Kind.TRANSLATED, "slurmdbd.conf to slurm_dbd_config. Its password stays on the controller")
    return {
        "slurm_accounting": True,
        **dict.fromkeys(off, False),
        "slurm_dbd_config": layout.as_typed("dbd", settings),
    }

"""The keys that hold for the whole cluster, in slurm.conf and cgroup.conf."""

import re

from slurmwright._base import slurm_keys
from slurmwright._base.release import KNOWN
from slurmwright._importer.conversion import convert, settle
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Statement
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings, with_items

# None drops a default of ours.
Config = dict[str, str | None]

_RENAMED = {
    "select/cons_res": "select/cons_tres",
    "cons_res": "select/cons_tres",
    "select/serial": "select/cons_tres",
    "crypto/munge": "cred/munge",
    "munge": "auth/munge",
}
_GONE_PLUGINS = re.compile(
    r"accounting_storage/(filetxt|mysql|pgsql)|sched/(wiki2?|hold)|crypto/openssl|launch/(aprun|poe|runjob)"
)
# Newer releases reject or log these, and no release that we support needs them.
_NEEDLESS = ("CgroupAutomount", "JobCredentialPrivateKey", "JobCredentialPublicCertificate")
_ALWAYS_THERE = ("StateSaveLocation", "SlurmdSpoolDir")


def read_keys(section: str, statements: list[Statement], notes: Notes) -> Settings:
    settings: Settings = {}
    for statement in statements:
        for key, value in convert(section, [(statement.key, statement.value)], statement, notes).items():
            if settings.get(key, value) != value:
                notes.add(Kind.UNTIDY, f"{key} is set more than once, and the last counts")
            settings[key] = value
    for name, value in list(settings.items()):
        found = slurm_keys.find(section, name)
        if found and found.removed and (name in _NEEDLESS or re.fullmatch(r"NO|0|(\w+/)?none", value)):
            notes.add(Kind.DROPPED, f"{name}, which does nothing, and which Slurm lost in {found.removed}")
            del settings[name]
        elif found and found.removed:
            notes.add(Kind.LEFT, f"{name} is kept, but must go before Slurm {found.removed}")
    return settle(settings, "", notes)


def read_cgroup(statements: list[Statement], notes: Notes) -> Config:
    return with_defaults_off(read_keys("cgroup", statements, notes), config.CGROUP_DEFAULTS, notes)


def read_config(statements: list[Statement], notes: Notes) -> Config:
    settings = read_keys("slurm", statements, notes)
    _replace_removed({s.key.lower(): s.value for s in statements}, settings, notes)
    for key, value in list(settings.items()):
        if key.endswith("Type") and value.lower() in _RENAMED:
            settings[key] = _RENAMED[value.lower()].replace(
                "auth/", "cred/" if key == "CredType" else "auth/"
            )
            notes.add(Kind.TRANSLATED, f"{key}={value} to {settings[key]}")
        elif _GONE_PLUGINS.fullmatch(value):
            notes.add(Kind.LEFT, f"{key}={settings.pop(key)} was not copied: Slurm no longer has that plugin")
    settings.setdefault("SlurmUser", "root")
    for key, allowed in config.FIXED.items():
        if settings.get(key, allowed[0]) not in allowed:
            cause = f"{key} is {settings.pop(key)}, and Slurmwright takes only {config.name_allowed(key)}"
            notes.add(Kind.LEFT, f"{cause}. Change that by hand before the take-over; see docs/import.md.")
    for key in _ALWAYS_THERE:
        settings.setdefault(key, config.effective({}, key, KNOWN[0]))
    ours = {key: value for key, value in config.SLURM_DEFAULTS.items() if key not in config.FIXED}
    ours |= {
        "DefMemPerCPU": "a node's memory shared among its CPUs",
        "HealthCheckProgram": "our health check",
    }
    if settings.get("HealthCheckProgram") == config.HEALTH_PROGRAM:
        ours |= config.HEALTH_DEFAULTS
    usual = {key: config.SLURM_DEFAULTS[key] for key in ("SlurmUser", "AuthType")}
    kept = {key: value for key, value in settings.items() if usual.get(key) != value}
    return with_defaults_off(kept, ours | {"GresTypes": "gpu"}, notes)


def _replace_removed(typed: dict[str, str], settings: Settings, notes: Notes) -> None:
    if typed.get("fastschedule") == "2":
        settings |= with_items(settings, "SlurmdParameters", ["config_overrides"])
        notes.add(Kind.TRANSLATED, "FastSchedule=2 to SlurmdParameters=config_overrides")
    elif typed.get("fastschedule") == "0":
        notes.add(Kind.LEFT, "FastSchedule=0 took the hardware as found. Now the declared values count")
    if typed.get("accountingstorejobcomment", "").lower() in ("yes", "true", "1", "up"):
        settings |= with_items(settings, "AccountingStoreFlags", ["job_comment"])
        notes.add(Kind.TRANSLATED, "AccountingStoreJobComment to AccountingStoreFlags=job_comment")
    if "sallocdefaultcommand" in typed:
        notes.add(Kind.LEFT, "For what SallocDefaultCommand did, set LaunchParameters: use_interactive_step")


def with_defaults_off(settings: Settings, ours: Settings, notes: Notes) -> Config:
    absent = [key for key in ours if key not in settings]
    for key in absent:
        notes.add(Kind.DEFAULTS, f"{key}: {ours[key]}")
    return {**settings, **dict.fromkeys(absent)}

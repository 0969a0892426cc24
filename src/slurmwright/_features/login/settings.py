"""Who may log in where, and how much of a login host each person may take."""

import re
from dataclasses import dataclass
from typing import Any

from slurmwright._base import values
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure
from slurmwright._features.accounting.associations import login_names
from slurmwright._features.users.settings import Accounts
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings


@dataclass(frozen=True)
class LoginLimits:
    # By default a quarter of the host's.
    cpus: float | None = None
    # As systemd takes it.
    memory: str = "25%"
    processes: int = 1024


@dataclass(frozen=True)
class Access:
    adopts_ssh: bool
    # Then it waits until no job runs.
    adopts_by_default: bool
    admin_users: list[str]
    # By default the system's own.
    admin_groups: list[str] | None
    manages_login: bool
    login_limits: LoginLimits
    guide_notes: str


def _cpus(value: Any) -> float:
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", str(value).strip()) or float(value) < 0.1:
        raise values.BadValue(f"{value!r} is not a number of CPUs", "Write one such as 4 or 0.5.")
    return float(value)


def _memory(value: Any) -> str:
    if share := re.fullmatch(r"(100|[1-9][0-9]?) ?%", str(value).strip()):
        return f"{share[1]}%"
    megabytes = values.CONVERTERS["memory"](value)
    if not megabytes.isdecimal():
        return "infinity"
    if int(megabytes) < 128:
        raise values.BadValue(f"{megabytes} MB is too little to log in with", "Add a unit, as in 8G.")
    return f"{megabytes}M"


def _notes(value: Any) -> str:
    if not isinstance(value, str):
        raise values.BadValue("it takes text", "Write it as a block, after `slurm_guide_notes: |`.")
    text = "\n".join(value.lstrip("\ufeff").strip().splitlines())
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text):
        raise values.BadValue("it holds a control character", "Keep to plain text.")
    return text


_LIMITS: Fields = {
    "cpus": _cpus,
    "memory": _memory,
    "processes": lambda value: values.whole_number(value, low=32),
}


def read_access(
    variables: Variables, slurm_config: Settings, is_adoption_usual: bool, accounts: Accounts
) -> Access:
    setting, report = variables.of_cluster, variables.report
    listed: list[str] = setting("slurm_admin_users", login_names, [])
    declared = [user.name for user in accounts.users if user.admin]
    limits = read_fields(
        "slurm_login_limits", setting("slurm_login_limits", structure, None), _LIMITS, report
    )
    asked = setting("slurm_ssh_adopt", values.truth, None)
    by_default = asked is None and is_adoption_usual
    settings = config.SLURM_DEFAULTS | slurm_config
    for key, needed in (("ProctrackType", "proctrack/cgroup"), ("TaskPlugin", "task/cgroup")):
        if (asked or by_default) and needed.partition("/")[2] not in settings[key]:
            cause = f"without {needed}, an SSH session cannot be held inside a job"
            if asked:
                report.refuse(f"slurm_config.{key}", cause, "Add it, or turn slurm_ssh_adopt off.")
            else:
                report.warn(f"slurm_config.{key}", f"{cause}, so any user can log in to any node.")
                by_default = False
    access = Access(
        adopts_ssh=bool(asked) or by_default,
        adopts_by_default=by_default,
        admin_users=list(dict.fromkeys([*listed, *declared])),
        admin_groups=setting("slurm_admin_groups", login_names, None),
        manages_login=setting("slurm_manage_login", values.truth, False),
        login_limits=LoginLimits(**limits),
        guide_notes=setting("slurm_guide_notes", _notes, ""),
    )
    if limits and not access.manages_login:
        report.warn("slurm_login_limits", "it has no effect until slurm_manage_login is true.")
    return access

"""Users and groups that the inventory declares."""

import base64
import binascii
import re
from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, words

RESERVED = ("root", "slurm", "munge")
_PUBLIC_KEY = re.compile(r"(?:^|\s)((?:ssh|ecdsa|sk)-\S+)\s+([A-Za-z0-9+/=]+)(?:\s|$)")


@dataclass(frozen=True)
class User:
    """A field that is None is left as the host has it."""

    name: str
    uid: int
    group: str
    groups: list[str] = field(default_factory=list)
    comment: str | None = None
    home: str | None = None
    shell: str | None = None
    ssh_keys: list[str] = field(default_factory=list)
    system: bool = False
    admin: bool = False


@dataclass(frozen=True)
class Accounts:
    users: list[User]
    groups: dict[str, int]
    # Those who have left, each with the uid that stays theirs, if it is given.
    absent: dict[str, int | None] = field(default_factory=dict)


def account_id(value: Any) -> int:
    return values.whole_number(value, low=1)


def account_name(value: Any) -> str:
    fix = "Use up to 32 letters, digits and ._-, starting with a letter."
    return values.like(values.one_line(value), r"[A-Za-z_][A-Za-z0-9_.-]{0,31}", "an account name", fix)


def comment(value: Any) -> str:
    line = values.one_line(value)
    if ":" in line:
        raise values.BadValue("a colon would end this field of /etc/passwd", "Take the colon out.")
    return line


def ssh_keys(value: Any) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    lines = [line.strip() for entry in entries if entry for line in str(entry).lstrip("\ufeff").splitlines()]
    keys = [values.one_line(line.replace("\t", " ")) for line in lines if line and not line.startswith("#")]
    # The message shows no part of the value, which may be a private key pasted by mistake.
    if not all(map(_is_public_key, keys)):
        raise values.BadValue("an entry is not an SSH public key", "Paste the one line of a .pub file.")
    return keys


def _is_public_key(line: str) -> bool:
    match = _PUBLIC_KEY.search(line)
    try:
        return match is not None and match[1].encode() in base64.b64decode(match[2], validate=True)
    except binascii.Error:
        return False


_GROUP_FIELDS: Fields = {"gid": account_id}
_USER_FIELDS: Fields = {
    "uid": account_id,
    "gid": account_id,
    "group": account_name,
    "groups": lambda value: [account_name(word) for word in words(value)],
    "comment": comment,
    "home": values.path,
    "shell": values.path,
    "ssh_keys": ssh_keys,
    "admin": values.truth,
    "state": values.one_of("present", "absent"),
}


def read_accounts(users: dict[Any, Any], groups: dict[Any, Any], report: Report) -> Accounts:
    gids = {name: entry["gid"] for name, entry in _entries("slurm_groups", groups, _GROUP_FIELDS, report)}
    declared, absent = [], {}
    for name, entry in _entries("slurm_users", users, _USER_FIELDS, report):
        if entry.pop("state", None) == "absent":
            absent[name] = entry.get("uid")
            continue
        if entry.get("admin") and not entry.get("ssh_keys"):
            cause = "an admin gets no password, so with no key they could not log in"
            report.refuse(f"slurm_users.{name}", cause, "Add ssh_keys.")
        gid = entry.pop("gid", None)
        group = entry.setdefault("group", name)
        if group == name:
            gids.setdefault(name, gid or entry["uid"])
        if group not in gids:
            fix = (
                did_you_mean(group, gids)
                + "Declare it in slurm_groups, so that its gid is the same everywhere."
            )
            report.refuse(f"slurm_users.{name}.group", f"{group} is not a declared group", fix)
        elif gid not in (None, gids[group]):
            cause = f"it is {gid}, but the group {group} has {gids[group]}"
            report.refuse(f"slurm_users.{name}.gid", cause, "Remove it.")
        declared.append(User(name, **entry))
    _refuse_shared_ids(
        "slurm_users",
        {name: uid for name, uid in absent.items() if uid} | {user.name: user.uid for user in declared},
        report,
    )
    _refuse_shared_ids("slurm_groups", gids, report)
    return Accounts(declared, gids, absent)


def _entries(
    variable: str, given: dict[Any, Any], fields: Fields, report: Report
) -> list[tuple[str, dict[str, Any]]]:
    id_field = next(iter(fields))
    entries = []
    for name, entry in given.items():
        with report.refusing(f"{variable}.{name}"):
            if account_name(name) in RESERVED:
                raise values.BadValue(
                    "this is a system account", "Remove it; see slurm_uid and slurm_munge_uid."
                )
            lowered = (
                {str(key).lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
            )
            read = read_fields(f"{variable}.{name}", lowered, fields, report)
            is_absent = read.get("state") == "absent"
            if values.is_empty(lowered.get(id_field)) and not is_absent:
                raise values.BadValue(
                    f"it has no {id_field}, so each host would pick its own", f"Write {{{id_field}: NUMBER}}."
                )
            if id_field in read or is_absent:
                entries.append((account_name(name), read))
    return entries


def _refuse_shared_ids(variable: str, ids: dict[str, int], report: Report) -> None:
    owners: dict[int, str] = {}
    for name, number in ids.items():
        if owners.setdefault(number, name) != name:
            report.refuse(
                variable, f"{owners[number]} and {name} share the id {number}", "Give each its own."
            )


def read_service_ids(variables: Variables) -> dict[str, int | None]:
    names = ("slurm_uid", "slurm_gid", "slurm_munge_uid", "slurm_munge_gid")
    return {name: variables.of_cluster(name, account_id, None) for name in names}

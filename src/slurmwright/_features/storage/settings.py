"""The shared file systems that the inventory declares."""

import itertools
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.fields import Fields, named_entries, read_fields
from slurmwright._base.inventory import FILE_SERVER, Variables, mapping, words_like
from slurmwright._base.typed_dicts.probe import MountPoint
from slurmwright._features.accounting.associations import login_names
from slurmwright._features.storage import quotas
from slurmwright._features.storage.quotas import Quotas

_SETTING = "slurm_storage"
KINDS = ("home", "project", "scratch", "datasets", "software", "other")
_ORIGINS = ("served_by", "source", "already_mounted")
# The system needs these on its own disk, and no user's files belong in them.
_SYSTEM_FOLDER = re.compile(
    r"/(bin|boot|dev|etc|lib\w*|proc|root|run|sbin|sys|var/(lib/slurmwright|log|run))(/.*)?"
    r"|/(tmp|usr(/(bin|lib\w*|local(/(s?bin|lib))?|sbin|share))?|var(/(lib|spool|tmp))?)?"
)
_HOMES = ("/home", "/users", "/project", "/projects")
_OURS_TO_SET = ("bg", "fg", "retry", "noauto", "bind", "rbind", "remount", "x-systemd.automount")


@dataclass(frozen=True)
class FileSystem:
    name: str
    kind: str
    # Where every member has it.
    path: str
    # The member that exports `folder`. With neither it nor `source`, the site mounts the file system.
    server: str | None
    folder: str
    source: str | None
    options: list[str]
    # Groups of the site's directory, beside the declared ones.
    groups: list[str]
    user_quotas: Quotas
    group_quotas: Quotas
    purge_days: int | None
    purge_dry_run: bool

    @property
    def is_ours_to_mount(self) -> bool:
        return bool(self.server or self.source)

    @property
    def quota_kinds(self) -> list[str]:
        return ["user"] * bool(self.user_quotas) + ["group"] * bool(self.group_quotas)

    def setting(self, field: str = "") -> str:
        return ".".join(filter(None, [_SETTING, self.name, field]))


def is_within(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to(folder)


def _overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def _name(value: Any) -> str:
    pattern, fix = r"[a-z0-9][a-z0-9_.-]{0,39}", "Use up to 40 letters, digits and ._-."
    return values.like(values.one_line(value).lower(), pattern, "a name for a file system", fix)


def _kind(value: Any) -> str:
    kind = values.one_line(value).lower()
    fix = f"{did_you_mean(kind, KINDS)}Write one of {', '.join(KINDS)}."
    return values.like(kind, "|".join(KINDS), "a kind of file system", fix)


def _plain_path(value: Any) -> str:
    parts = [part for part in values.path(value).split("/") if part not in ("", ".")]
    if ".." in parts or "%" in str(value):
        raise values.BadValue(f"{value!r} holds .. or %", "Name the folder in full, with neither.")
    return "/" + "/".join(parts)


def _folder(value: Any) -> str:
    if _SYSTEM_FOLDER.fullmatch(folder := _plain_path(value)):
        raise values.BadValue(
            f"{folder} belongs to the system", "Name a folder of its own, such as /srv/data."
        )
    return folder


def _source(value: Any) -> str:
    server, _, folder = values.one_line(value).partition(":")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", server) or not folder.startswith("/"):
        raise values.BadValue(f"{value!r} is not an NFS export", "Write it like nas1:/export/home.")
    return f"{server}:{_plain_path(folder)}"


def _options(value: Any) -> list[str]:
    fix = "List those of nfs(5), such as nconnect=4."
    options = words_like(value, r"[a-z_][a-z0-9_.-]*(=[A-Za-z0-9_.:-]+)?", "a mount option", fix)
    if taken := [option for option in options if option.partition("=")[0] in _OURS_TO_SET]:
        raise values.BadValue(f"{taken[0]} would change how the boot waits for the mount", "Take it out.")
    return options


def _days(value: Any) -> int | None:
    if values.is_off(value):
        return None
    match = re.fullmatch(r"([0-9]{1,4}) ?(d|days?)?", str(value).strip().lower())
    if match is None or not int(match[1]):
        raise values.BadValue(f"{value!r} is not a number of days from 1 on", "Write one, such as 60.")
    return int(match[1])


_FIELDS: Fields = {
    "served_by": values.one_line,
    "folder": _folder,
    "source": _source,
    "already_mounted": values.truth,
    "kind": _kind,
    "path": _folder,
    "options": _options,
    "groups": login_names,
    "user_quota": quotas.limits,
    "user_quota_for": quotas.limits_by_name,
    "group_quota": quotas.limits,
    "group_quota_for": quotas.limits_by_name,
    "purge_days": _days,
    "purge_dry_run": values.truth,
}


def read_storage(
    variables: Variables, members: list[str], software_root: str, report: Report
) -> list[FileSystem]:
    found = []
    for name, entry in named_entries(_SETTING, variables.of_cluster(_SETTING, mapping, {}), _name, report):
        faults = report.fault_count
        given = read_fields(f"{_SETTING}.{name}", entry, _FIELDS, report)
        if report.fault_count == faults:
            found.append(_file_system(name, given, software_root))
            _check_alone(found[-1], given, members, software_root, report)
    for one, other in itertools.permutations(found, 2):
        _check_pair(one, other, report)
    return found


def _file_system(name: str, given: dict[str, Any], software_root: str) -> FileSystem:
    kind = given.get("kind", name if name in KINDS else "other")
    path = given.get("path", {"software": software_root, "home": "/home"}.get(kind, f"/{name}"))
    return FileSystem(
        name=name,
        kind=kind,
        path=path,
        server=given.get("served_by"),
        folder=given.get("folder", path),
        source=given.get("source"),
        options=given.get("options", []),
        groups=given.get("groups", []),
        user_quotas=quotas.join(given.get("user_quota", {}), given.get("user_quota_for", {})),
        group_quotas=quotas.join(given.get("group_quota", {}), given.get("group_quota_for", {})),
        purge_days=given.get("purge_days"),
        purge_dry_run=given.get("purge_dry_run", False),
    )


def _check_alone(
    system: FileSystem, given: dict[str, Any], members: list[str], software_root: str, report: Report
) -> None:
    def refuse(field: str, cause: str, fix: str) -> None:
        report.refuse(system.setting(field), cause, fix)

    if sum(bool(given.get(origin)) for origin in _ORIGINS) != 1:
        fix = "Write one of served_by: HOST, source: SERVER:/FOLDER and already_mounted: true."
        refuse("", "it must say, once, where its files come from", fix)
    if system.server and system.server not in members:
        fix = f"List it in the group {FILE_SERVER}. For a server that Ansible does not manage, use source."
        refuse("served_by", f"{system.server} is no member", did_you_mean(system.server, members) + fix)
    if "folder" in given and not system.server:
        refuse("folder", "only a file system with served_by has one", "Remove it, or write path.")
    if system.folder != system.path and _overlap(system.folder, system.path):
        refuse("folder", f"{system.folder} and {system.path} lie one inside the other", "Move one of them.")
    if system.options and not system.is_ours_to_mount:
        refuse("options", "Slurmwright does not mount this file system", "Remove them.")
    if _SYSTEM_FOLDER.fullmatch(system.path):
        refuse("", f"{system.path} belongs to the system", "Give it another name, or a path.")
    if system.kind == "other" and "kind" not in given and (slip := did_you_mean(system.name, KINDS)):
        refuse("", "its name is nearly that of a kind", f"{slip}Rename it, or set its kind.")
    if system.kind == "software" and not is_within(software_root, system.path):
        refuse("path", f"the software is in {software_root}", "Make it agree with slurm_software_root.")
    if system.kind == "datasets" and "rw" in system.options:
        refuse("options", "data sets are read-only", "Take rw out, or set kind: other.")
    if system.quota_kinds and not system.server:
        refuse("", "quotas are set on the server, and this one is not ours", "Set them there, and not here.")
    if system.purge_dry_run and not system.purge_days:
        refuse("purge_dry_run", "there is no age to try", "Set purge_days too.")
    if system.purge_days and system.kind != "scratch":
        refuse("purge_days", f"only scratch is purged, and this is {system.kind}", "Remove it.")
    elif system.purge_days:
        for kept in (*_HOMES, software_root):
            if _overlap(system.path, kept) or _overlap(system.folder, kept):
                refuse(
                    "purge_days", f"the purge would reach into {kept}", "Give scratch a folder of its own."
                )


def _location(system: FileSystem) -> tuple[str, str] | None:
    """The server, and the folder there."""
    if system.server:
        return system.server, system.folder
    server, _, folder = (system.source or "").partition(":")
    return (server, folder) if server else None


def _check_pair(one: FileSystem, other: FileSystem, report: Report) -> None:
    here, there = _location(one), _location(other)
    shares_files = (
        here is not None and there is not None and here[0] == there[0] and _overlap(here[1], there[1])
    )
    if one.purge_days and (shares_files or _overlap(one.path, other.path)):
        cause = f"it overlaps {other.name}, whose files the purge must not reach"
        report.refuse(one.setting("purge_days"), cause, "Give scratch a folder of its own.")
    elif one.name > other.name:
        return
    elif one.path == other.path:
        report.refuse(one.setting("path"), f"{other.name} is at {one.path} too", "Give each its own.")
    elif _overlap(one.path, other.path) and (one.is_ours_to_mount or other.is_ours_to_mount):
        cause = f"{one.path} and {other.path} lie one inside the other, so one dead server would block both"
        report.refuse(one.setting("path"), cause, "Put them side by side.")
    elif shares_files and one.server and other.server:
        cause = f"it overlaps the folder of {other.name}, so either export would open the other's files"
        report.refuse(one.setting("folder"), cause, "Put them side by side.")


def holder_of(systems: list[FileSystem], path: str) -> FileSystem | None:
    return max((s for s in systems if is_within(path, s.path)), key=lambda s: len(s.path), default=None)


def sites_own_mounts(systems: list[FileSystem], probed: dict[str, MountPoint]) -> dict[str, str]:
    """The mount points that hold the file systems which the site mounts, each with its type."""
    found = {s.path: probed[s.path] for s in systems if not s.is_ours_to_mount and s.path in probed}
    # One that is missing has no mount point, and must still be waited for.
    return {seen["mount_point"] or path: seen["type"] or "" for path, seen in found.items()}

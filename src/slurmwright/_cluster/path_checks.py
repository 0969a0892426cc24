"""Checks the paths that a run or a daemon will make, own, fill or empty: each needs a place of its own."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePosixPath

from slurmwright._base.faults import Report
from slurmwright._base.grouping import grouped
from slurmwright._cluster.site import Site
from slurmwright._features.storage.settings import FileSystem, is_within
from slurmwright._slurm import config

# Nothing of ours belongs anywhere in these.
_SYSTEM_TREES = re.compile(
    r"/(bin|boot|dev(?!/shm)|etc|lib(32|64|x32)?|lost\+found|nonexistent|proc|root|sbin|snap|sys"
    r"|usr(?!/local)|usr/local/(s?bin|lib/slurmwright)"
    r"|run/(dbus|lock|munge|mysqld|sshd|systemd|udev|user)"
    r"|var/(empty|lock|mail|www|cache/(apt|dnf)|spool/(cron|mail|postfix)|log/(apt|audit|journal|munge|mysql)"
    r"|lib/(apt|chrony|containerd|dnf|docker|dpkg|munge|mysql|nfs|rpm|slurmwright|sss|systemd)))(/.*)?"
)
# Other programs have their own folders in these, so ours must be one level further down.
_COMMON_FOLDERS = re.compile(
    r"/(dev/shm|home|media|mnt|opt|run|srv|tmp|usr/local(/(etc|include|lib\w*|man|share|src|var))?"
    r"|var(/(backups|cache|lib|local|log|opt|spool|tmp))?)?"
)
_SYSTEM_LOGS = re.compile(
    r"/var/log/(alternatives|auth|boot|btmp|cron|daemon|debug|dmesg|dnf|dpkg|faillog|kern|lastlog|mail(log)?"
    r"|messages|secure|syslog|ufw|user|wtmp)(\.log)?"
)
_VOLATILE = re.compile(r"/(tmp|var/tmp|run|dev/shm)(/.*)?")
# Poor places that clusters have all the same. /var/spool is Slurm's own default for its state.
_SEEN_AT_SITES = re.compile(
    r"(?!.*(\.\.|\.conf$|slurmwright)|/etc/slurm$)(/var/spool|(/var)?/tmp(/.*)?|.*slurm.*)"
)
_NO_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")
_OUR_PROGRAMS = re.compile(r"/usr/local/(sbin/slurmwright-.*|lib/slurmwright(/.*)?)")
_LOGIN_PROGRAMS = re.compile(r"/usr/local/bin/(cluster-guide|diskusage_report|module|sq)")
_PURGED = "whose purge would delete it"
_STATE = "slurm_config.StateSaveLocation"
_SOFTWARE = "slurm_software_root"


class _Use(Enum):
    FOLDER = "all that is in it is ours"
    SHELF = "we add our files beside those that are there"
    FILE = "we write it"


@dataclass(frozen=True)
class _Place:
    setting: str
    typed: str
    use: _Use
    # Whose it is. That of a daemon is only on the hosts that run it.
    daemon: str = ""

    @property
    def path(self) -> str:
        return _plain(self.typed)


def _plain(path: str) -> str:
    return re.sub(r"^/var/run\b", "/run", "/" + "/".join(p for p in path.split("/") if p not in ("", ".")))


def check_places(site: Site, report: Report) -> None:
    usable = []
    for place in _places(site):
        if cause := _fault_alone(place) or _fault_on_storage(place, site):
            _report(place, cause, site, report)
        else:
            usable.append(place)
    _check_overlaps(usable, site, report)
    for path in site.files.paths:
        if cause := _fault_of_site_file(path, site):
            report.refuse(f"slurm_files.{path}", cause, "Give the file another name.")
    for system in site.storage:
        for field, path in {"path": system.path, "folder": system.folder}.items():
            if system.is_ours_to_mount and _SYSTEM_TREES.fullmatch(path):
                fix = "Name a folder of its own, such as /srv/data."
                report.refuse(system.setting(field), f"{path} belongs to the system", fix)
    local = {"slurm_backup_to": site.backups.copy_to, "slurm_doctor_json": site.operations.doctor_json}
    for setting, given in local.items():
        if (
            given
            and given.startswith("/")
            and given not in _NO_FILES
            and _is_systems(_plain(os.path.normpath(given)))
        ):
            cause = f"{given} belongs to the system of the machine that runs Ansible"
            report.refuse(setting, cause, "Name a place in your home.")


def paths_of_ours(site: Site) -> list[str]:
    """Without the homes, which a host knows by itself."""
    return [place.path for place in _places(site) if not place.setting.startswith("slurm_users.")]


def _places(site: Site) -> Iterator[_Place]:
    given = config.SLURM_DEFAULTS | site.config
    for daemon, folder, files in (
        ("slurmctld", "StateSaveLocation", "SlurmctldLogFile SlurmctldPidFile SlurmSchedLogFile JobCompLoc"),
        ("slurmd", "SlurmdSpoolDir", "SlurmdLogFile SlurmdPidFile"),
    ):
        for key in (folder, *files.split()):
            is_script = key == "JobCompLoc" and given.get("JobCompType", "").endswith(("script", "lua"))
            if (
                given.get(key, "").startswith("/")
                and not is_script
                and (key == folder or given[key] not in _NO_FILES)
            ):
                use = _Use.FOLDER if key == folder else _Use.FILE
                yield _Place(f"slurm_config.{key}", given[key], use, daemon)
    dbd = site.accounting.dbd_settings if site.accounting else {}
    for key, use in (("LogFile", _Use.FILE), ("PidFile", _Use.FILE), ("ArchiveDir", _Use.SHELF)):
        if key in dbd and dbd[key] not in _NO_FILES:
            yield _Place(f"slurm_dbd_config.{key}", dbd[key], use, "slurmdbd")
    yield _Place("slurm_backup_dir", site.backups.folder, _Use.SHELF, "backup")
    for folder in filter(None, (site.job_folders.for_jobs, site.job_folders.for_enroot)):
        yield _Place("slurm_local_scratch", folder, _Use.FOLDER, "prolog")
    is_common = site.software.root in ("/opt", "/srv", "/mnt")
    yield _Place(_SOFTWARE, site.software.root, _Use.SHELF if is_common else _Use.FOLDER)
    for user in site.accounts.users:
        yield _Place(f"slurm_users.{user.name}.home", user.home or f"/home/{user.name}", _Use.FOLDER)


def _is_systems(path: str) -> bool:
    """For a place where files are only added, which may be inside root's home."""
    return path in ("/", "/var", "/usr/local") or bool(
        _SYSTEM_TREES.fullmatch(path) and not is_within(path, "/root")
    )


def _fault_alone(place: _Place) -> str | None:
    path, is_slurms = place.path, place.daemon.startswith("slurm")
    # slurmctld ends the process that it finds in its pid file.
    is_foreign_pid = place.setting.endswith("PidFile") and re.fullmatch(r"/run/(?!.*(slurm|ctld)).*", path)
    if ".." in path.split("/"):
        return f"{place.typed} holds .., which hides where it leads"
    if _is_systems(path) if place.use is _Use.SHELF else _SYSTEM_TREES.fullmatch(path):
        return f"{path} belongs to the system"
    if place.use is not _Use.SHELF and _COMMON_FOLDERS.fullmatch(path):
        return f"{path} is a folder of the system, which a run would take over"
    if place.use is _Use.FILE and (place.typed.endswith("/") or path in ("/var/log/slurm", "/var/lib/slurm")):
        return f"{place.typed} is a folder, and this is the name of a file"
    if _SYSTEM_LOGS.fullmatch(path) or is_foreign_pid:
        return f"{path} is named like another program's file"
    if is_slurms and re.fullmatch(r"/home/(?!.*slurm)[^/]+(/\.ssh(/.*)?)?", path):
        return f"{path} is where a user's home would be"
    if place.setting in (_STATE, "slurm_backup_dir") and _VOLATILE.fullmatch(path):
        return f"the system empties {path} by itself, so what is saved there would be lost"
    if place.setting == _STATE and re.search("%[hn]", path):
        return "slurmctld does not fill in %h or %n here"
    return None


def _fault_on_storage(place: _Place, site: Site) -> str | None:
    for system in site.storage:
        for folder in _folders_of(system, place, site):
            if not is_within(place.path, folder):
                if (
                    place.use is not _Use.SHELF
                    and place.setting != _SOFTWARE
                    and is_within(folder, place.path)
                ):
                    return f"the file system {system.name} at {folder} would lie inside {place.path}"
            elif cause := _fault_inside(place, system, place.path == folder, site):
                return f"{place.path} is on the file system {system.name}, {cause}"
    return None


def _folders_of(system: FileSystem, place: _Place, site: Site) -> list[str]:
    is_on_server = system.server and system.server in _hosts(place, site)
    return [system.path, system.folder] if is_on_server else [system.path]


def _fault_inside(place: _Place, system: FileSystem, is_top: bool, site: Site) -> str | None:
    if system.purge_days:
        return _PURGED
    if place.setting == _SOFTWARE:
        return None
    if system.kind == "datasets" and system.is_ours_to_mount:
        return "which is read-only"
    if is_top and place.use is not _Use.SHELF and system.kind != "other":
        return "and would take over all of it"
    if place.daemon == "prolog":
        return "but the jobs' folders need each node's own disk"
    if place.daemon == "slurmd" and len(site.nodes) > 1 and not re.search("%[hn]", place.path):
        return "where all nodes would share it, as it has no %n"
    return None


def _hosts(place: _Place, site: Site) -> Collection[str]:
    if place.daemon in ("slurmd", "prolog"):
        return site.nodes
    return site.controllers if place.daemon else site.members


def _check_overlaps(places: list[_Place], site: Site, report: Report) -> None:
    by_path = grouped((place.path, place) for place in places)
    for inner in places:
        for path in (inner.path, *map(str, PurePosixPath(inner.path).parents)):
            outer = next((each for each in by_path.get(path, ()) if _clashes(inner, each)), None)
            # Two that name one path are reported once.
            if outer is None or (path == inner.path and by_path[path][0] is inner):
                continue
            cause = f"{inner.path} {'is also' if path == inner.path else 'lies inside'} {outer.setting}"
            if any(host in _hosts(inner, site) for host in _hosts(outer, site)):
                _report(inner, cause, site, report)
            else:
                report.warn(inner.setting, f"{cause}, which works only while no controller is a node.")


def _clashes(inner: _Place, outer: _Place) -> bool:
    if inner is outer:
        return False
    if inner.path == outer.path:
        return (inner.use, outer.use) != (_Use.SHELF, _Use.SHELF)
    is_own_file = inner.use is _Use.FILE and outer.use is _Use.FOLDER and inner.daemon == outer.daemon
    return outer.use is not _Use.SHELF and not is_own_file


def _report(place: _Place, cause: str, site: Site, report: Report) -> None:
    # A cluster that was built by hand cannot move its folders while it has jobs.
    is_tolerated = place.daemon in ("slurmctld", "slurmd") and _SEEN_AT_SITES.fullmatch(place.path)
    if site.takes_over and is_tolerated and _PURGED not in cause:
        report.warn(place.setting, f"{cause}. Give it a place of its own when the queue is empty.")
    else:
        default = config.SLURM_DEFAULTS.get(place.setting.removeprefix("slurm_config."))
        kind = "file" if place.use is _Use.FILE else "folder"
        report.refuse(
            place.setting, cause, f"Name a {kind} of its own{f', such as {default}' * bool(default)}."
        )


def _fault_of_site_file(path: str, site: Site) -> str | None:
    if _OUR_PROGRAMS.fullmatch(path) or (site.access.manages_login and _LOGIN_PROGRAMS.fullmatch(path)):
        return "Slurmwright writes this file"
    is_folder = _COMMON_FOLDERS.fullmatch(path) or re.fullmatch(r"/usr/local/s?bin|/etc/slurm/[^/]*\.d", path)
    if is_folder or any(other.startswith(f"{path}/") for other in site.files.paths):
        return "it is a folder"
    for place in _places(site):
        is_taken = place.path if place.setting != _SOFTWARE else f"{place.path}/.store"
        if is_within(place.path, path) or (place.use is not _Use.SHELF and is_within(path, is_taken)):
            return f"it overlaps {place.setting}, which is {place.path}"
    for system in site.storage:
        if is_within(system.path, path) or (system.purge_days and is_within(path, system.path)):
            return f"it overlaps the file system {system.name}"
    return None

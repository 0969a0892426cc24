"""Checks the shared file systems against the hosts, before any change."""

from collections import defaultdict

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.probe import MountPoint, Probe, ServedDisk
from slurmwright._cluster.feature import Run
from slurmwright._cluster.members import short_name
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.storage.plan import mounts
from slurmwright._features.storage.settings import FileSystem, is_within
from slurmwright._slurm.queue import UnknownQueue, name_jobs

_QUOTA_OPTIONS = {"user": "usrquota", "group": "grpquota"}


def check_storage(run: Run) -> None:
    site, survey, addresses, report = run.site, run.survey, run.addresses, run.report
    # A reboot in maintenance may be just what a stuck mount needs.
    if survey.is_maintenance:
        return
    for host in survey.prepared:
        probe, awaits_roles = survey.probes[host], host in survey.site_roles.awaiting_first
        withdrawn = mounts.withdrawn_on(site, host, probe, addresses)
        _check_silence(site, host, set(probe["storage"]["silent"]).difference(withdrawn), report)
        for system in site.storage:
            seen, mount = (
                probe["storage"]["paths"].get(system.path),
                mounts.mount_of(system, host, addresses),
            )
            if system.purge_days and host == site.keeper_of(system) and seen and seen["has_noatime"]:
                report.warn(
                    system.setting("purge_days"),
                    "nothing is purged while it is mounted with noatime.",
                    [host],
                )
            if system.path in withdrawn and not mount:
                fix = "Remove the entry for one run, or move its line in /etc/fstab out of our block."
                report.refuse(system.setting(), f"{system.path} is our own mount there", fix, [host])
            elif seen is None or system.path in withdrawn:
                continue
            elif mount:
                _check_mount_point(system, host, seen, mount["source"], report)
                _check_server_is_there(system, host, seen, survey, report)
            elif not system.server and seen["mount_point"] in (None, "/") and not awaits_roles:
                cause = f"{system.path} is missing, or lies on the host's own system disk"
                fix = "Mount it there, by hand or with a role under slurm_site_roles.first."
                report.refuse(system.setting("already_mounted"), cause, fix, [host])
        _check_server(mounts.served_by(site, host), host, probe, report)
    _check_withdrawals(site, survey, addresses, report)


def _check_silence(site: Site, host: str, silent: set[str], report: Report) -> None:
    needed = [system.path for system in site.storage]
    needed += [user.home or f"/home/{user.name}" for user in site.accounts.users]
    needed += [site.software.root] * bool(site.software.entries)
    for point in sorted(silent):
        if any(is_within(path, point) for path in needed):
            fix = "Bring its file server back, or leave the host out with --limit."
            report.refuse("storage", f"{point} gives no answer", fix, [host])
        else:
            report.warn("storage", f"{point} gives no answer.", [host])


def _check_mount_point(system: FileSystem, host: str, seen: MountPoint, source: str, report: Report) -> None:
    names = (system.server, short_name(system.server)) if system.server else ()
    path, is_same = system.path, seen["source"] in (source, *(f"{name}:{system.folder}" for name in names))
    if seen["is_in_sites_fstab"]:
        cause = f"/etc/fstab has a line of the site's own for {path}"
        fix = "Remove that line, or declare the file system as already_mounted."
    elif seen["source"] and not is_same:
        cause, fix = f"{seen['source']} is mounted at {path}", "Unmount it, or declare it as already_mounted."
    elif seen["obstacle"] and not seen["source"]:
        cause = f"a mount at {path} would hide {seen['obstacle']}"
        fix = (
            f"Move what {path} holds to the server, or away. For an admin's home: usermod -m -d FOLDER NAME."
        )
    else:
        return
    report.refuse(system.setting(), cause, fix, [host])


def _check_server_is_there(
    system: FileSystem, host: str, seen: MountPoint, survey: Survey, report: Report
) -> None:
    if system.server and system.server not in survey.reached and not seen["source"]:
        cause = f"{system.server} has to let the host in, and this run does not reach it"
        fix = (
            f"Add {system.server} to --limit." if system.server in survey.outside_limit else "Bring it back."
        )
        report.refuse(system.setting(), cause, fix, [host])


def _check_server(systems: list[FileSystem], host: str, probe: Probe, report: Report) -> None:
    limited = defaultdict(list)
    for system in systems:
        disk = probe["storage"]["folders"].get(system.folder)
        if disk is None:
            continue
        if disk["unmounted"]:
            cause = (
                f"{disk['unmounted']} is in /etc/fstab but not mounted, so an empty folder would be served"
            )
            report.refuse(system.setting(), cause, "Mount it.", [host])
        elif disk["is_remote"]:
            cause = f"{system.folder} is itself mounted from another server"
            report.refuse(system.setting(), cause, "Use source or already_mounted.", [host])
        elif system.quota_kinds:
            limited[disk["mount_point"]].append(system)
            _check_quotas(system, host, disk, report)
        if disk["has_sites_export"]:
            message = f"an export of the site's own covers {system.folder}, and may let others in."
            report.warn(system.setting(), message, [host])
    for point, sharing in limited.items():
        for kind in _QUOTA_OPTIONS:
            if len(rivals := [system.name for system in sharing if kind in system.quota_kinds]) > 1:
                cause = (
                    f"{' and '.join(rivals)} are both on {point}, and a {kind} has one quota for all of it"
                )
                report.refuse("slurm_storage", cause, "Give each its own disk, or only one a quota.", [host])


def _check_quotas(system: FileSystem, host: str, disk: ServedDisk, report: Report) -> None:
    point = disk["mount_point"]
    if disk["type"] not in ("ext4", "xfs"):
        cause = f"quotas need ext4 or XFS, and {point} is {disk['type']}"
        report.refuse(system.setting(), cause, "Move the folder, or remove the quotas.", [host])
    elif not set(system.quota_kinds).issubset(disk["quotas"]) and disk["why_it_stays"]:
        tune = f"run tune2fs -O quota {disk['device']}, " if disk["type"] == "ext4" else ""
        fix = f"Unmount it, {tune}add usrquota,grpquota to its line in /etc/fstab, and mount it."
        cause = (
            f"quotas are off on {point}, which must be unmounted to turn them on, and {disk['why_it_stays']}"
        )
        report.refuse(system.setting(), cause, "Give it a disk of its own." if point == "/" else fix, [host])


def _check_withdrawals(site: Site, survey: Survey, addresses: dict[str, str], report: Report) -> None:
    running = survey.running_jobs
    if running == [] or site.operations.allow_job_loss:
        return
    named = (
        "slurmctld does not answer to say which" if isinstance(running, UnknownQueue) else name_jobs(running)
    )
    for host in survey.prepared:
        probe = survey.probes[host]
        served = {system.folder for system in mounts.served_by(site, host)}
        gone = {*mounts.withdrawn_on(site, host, probe, addresses), *probe["storage"]["exported"]} - served
        for path in sorted(gone):
            cause = f"{path} would be taken away from running jobs: {named}"
            fix = "Wait until no job runs, or add -e slurm_allow_job_loss=true."
            report.refuse("slurm_storage", cause, fix, [host])

"""Plans backups, and checks a restore before it changes anything."""

import json
from collections.abc import Iterator

from slurmwright._base.faults import Report, name_hosts
from slurmwright._base.typed_dicts.backup import RestorePlan
from slurmwright._base.values import BadValue
from slurmwright._cluster import machine_checks
from slurmwright._cluster.change import OVERRIDE
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.rehearsal_conf import trial_files
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._cluster.system_checks import check_systems
from slurmwright._features.backup.archive import Archive, read_archive
from slurmwright._slurm.queue import UnknownQueue, name_jobs

_CUT_SHORT = "a restore was cut short, so the queue or the database may be half replaced"
_FINISH_RESTORE = (
    "Run playbooks/restore.yml again. To keep them as they are now, remove /var/lib/slurmwright/restore."
)


def check_archive(path: str, setting: str, report: Report) -> Archive:
    with report.refusing(setting):
        if not path:
            raise BadValue("no archive is named", f"Add -e {setting}=PATH.")
        return read_archive(path)
    raise report.refusal()


def plan_restore(site: Site, survey: Survey, report: Report) -> RestorePlan:
    setting, live, overwrite = "slurm_restore_from", survey.live, site.backups.overwrite
    archive = check_archive(site.backups.restore_from, setting, report)
    release = check_systems(site, survey.probes, report).get(site.controller)
    if archive.cluster != site.name:
        cause = f"it is a backup of the cluster {archive.cluster}, and this is {site.name}"
        report.refuse(setting, cause, "Name another archive, or correct slurm_cluster_name.")
    if release and archive.release != release:
        cause = f"it was made by Slurm {archive.release}, and the controller's system has {release}"
        report.refuse(setting, cause, "Rebuild the controller with the system that it had.")
    if archive.has_database and not site.accounting:
        report.refuse(setting, "it holds a database, but accounting is off", "Set slurm_accounting: true.")
    if "database" in overwrite and not archive.has_database:
        report.refuse("slurm_restore_overwrite", "the archive holds no database", "Take database out.")
    if survey.outside_limit:
        report.refuse("--limit", "a restore needs every host that answers", "Run without it.")
    restores_state = "state" in overwrite or not live["has_state"]
    if not (
        restores_state
        or overwrite
        or live["restore"] == "cut short"
        or archive.has_database > live["has_database"]
    ):
        fix = "To go back all the same, add -e slurm_restore_overwrite=state,database or one of the two."
        report.refuse(setting, "the controller still has all that the archive would bring back", fix)
    if (restores_state or live["restore"] == "cut short") and not site.operations.allow_job_loss:
        _refuse_to_replace_jobs(survey, report)
    machine_checks.check_identities(site, survey, report)
    machine_checks.refuse_second_controller(site, survey, report)
    report.raise_if_refused()
    return {
        "path": site.backups.restore_from,
        "sha256": archive.sha256,
        "made_at": archive.made_at,
        "made_at_seconds": archive.made_at_seconds,
        "cluster": site.name,
        "trial_files": [trial_files(read_files(files, archive.release)) for files in archive.configurations],
        "database_port": site.accounting.dbd_settings["DbdPort"] if site.accounting else None,
        "running_jobs": [job.id for job in survey.jobs_on_nodes],
        "unasked_nodes": [
            host
            for host in site.nodes
            if host not in survey.probes or survey.probes[host]["running_jobs"] is None
        ],
        "may_lose_jobs": site.operations.allow_job_loss,
        "restores_state": restores_state,
        "replaces_database": "database" in overwrite,
        # The members' key may be newer than the archive's.
        "restores_key": not any(probe["munge_key"] for probe in survey.probes.values()),
    }


def _refuse_to_replace_jobs(survey: Survey, report: Report) -> None:
    setting, queue = "slurm_restore_overwrite", survey.queue
    if not isinstance(queue, UnknownQueue):
        if queue:
            cause = f"the archive's queue would replace the one that holds {name_jobs(queue)}"
            report.refuse(setting, cause, f"Let the queue empty. {OVERRIDE}")
    # An unfinished restore has passed this check, and has stopped slurmctld.
    elif survey.live["has_state"] and survey.live["restore"] != "cut short":
        among = f", among them {name_jobs(survey.jobs_on_nodes)}" if survey.jobs_on_nodes else ""
        cause = f"slurmctld does not answer, so the saved queue that would be replaced may hold jobs{among}"
        report.refuse(setting, cause, f"Start slurmctld with site.yml, and let the queue empty. {OVERRIDE}")


def _plan_backups(site: Site) -> Plan:
    backups = site.backups
    text = json.dumps({"format": 1, "folder": backups.folder, "keep": backups.keep}) + "\n"
    return {"backups": {"settings": text, "schedule": backups.schedule, "copy_to": backups.copy_to}}


def _refuse_half_a_restore(run: Run) -> None:
    if run.survey.live["restore"] == "cut short" and not run.survey.is_restoring:
        run.report.refuse("restore", _CUT_SHORT, _FINISH_RESTORE)


def _describe_changes(run: Run) -> list[str]:
    kept_on = run.site.controller if run.site.backups.schedule else None
    stopped = [h for h in run.survey.prepared if run.survey.probes[h]["has_backup_timer"] and h != kept_on]
    return [f"Stop the timed backups on {name_hosts(stopped)}."] if stopped else []


def _plan(run: Run) -> Plan:
    is_restoring, is_unpacked = run.survey.is_restoring, run.survey.live["restore"] == "unpacked"
    return {"is_restoring": is_restoring, "discards_restore": is_unpacked and not is_restoring}


def _find_faults(case: Case) -> Iterator[Finding]:
    if case.live and case.live["restore"] == "cut short":
        yield Finding(
            "unfinished_restore", case.site.controller, _CUT_SHORT, _FINISH_RESTORE, stops_jobs=False
        )
    for host, exam in case.exams.items():
        if exam["backup_failure"]:
            cause, fix = (
                f"the last backup failed: {exam['backup_failure']}",
                "Mend that, and run playbooks/backup.yml.",
            )
            yield Finding("backup_failed", host, cause, fix, stops_jobs=False)


FEATURE = Feature(
    plan_probe=_plan_backups,
    check_hosts=_refuse_half_a_restore,
    describe_changes=_describe_changes,
    plan=_plan,
    switched_on=lambda site: [f"backups ({site.backups.schedule})"] if site.backups.schedule else [],
    find_faults=_find_faults,
)

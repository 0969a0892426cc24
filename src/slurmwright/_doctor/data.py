"""Faults that put data or the munge key at risk, though jobs run."""

from collections.abc import Iterator

from slurmwright._doctor.case import Case, Finding
from slurmwright._features.backup import plan as backups
from slurmwright._features.munge.plan import departures


def find_faults(case: Case) -> Iterator[Finding]:
    if case.live.get("restore") == "cut short":
        yield Finding("unfinished_restore", case.site.controller, backups.CUT_SHORT, backups.FINISH_RESTORE)
    for host, key in case.live.get("departed", {}).items():
        if host not in case.site.members and key == case.probes[case.site.controller]["munge_key"]:
            yield Finding("key_at_large", host, departures.HOLDS_KEY, departures.HOW_TO_REVOKE)
    for host, exam in case.exams.items():
        if exam["backup_failure"]:
            cause = f"the last backup failed: {exam['backup_failure']}"
            yield Finding("backup_failed", host, cause, "Mend that, and run playbooks/backup.yml.")
        if exam["has_purge_failed"]:
            fix = "See journalctl -u slurmwright-purge, and run systemctl start slurmwright-purge."
            yield Finding("purge_failed", host, "the last purge of scratch failed, or was refused", fix)

"""The node-local folders that our prolog makes for a job: $SLURM_TMPDIR, and enroot's."""

import re
from dataclasses import dataclass
from typing import Any

from slurmwright._model import values
from slurmwright._model.faults import Report
from slurmwright._model.inventory import Variables
from slurmwright._model.keys import Settings

SCRIPTS = {
    "Prolog": "/usr/local/lib/slurmwright/prolog",
    "Epilog": "/usr/local/lib/slurmwright/epilog",
    "TaskProlog": "/usr/local/lib/slurmwright/task-prolog",
}


@dataclass(frozen=True)
class JobFolders:
    # Each is a folder of root's, or None if that feature is off.
    for_jobs: str | None
    for_enroot: str | None
    # The site's own scripts, which ours run in turn.
    chained: Settings

    @property
    def slurm_settings(self) -> Settings:
        return SCRIPTS if self.for_jobs else {"Prolog": SCRIPTS["Prolog"]} if self.for_enroot else {}


def read_job_folders(variables: Variables, has_enroot: bool, given: Settings, report: Report) -> JobFolders:
    scratch = variables.of_cluster("slurm_local_scratch", _scratch, "/localscratch")
    folders = JobFolders(
        f"{scratch}/slurm-jobs" if variables.of_cluster("slurm_job_tmpdir", values.truth, False) else None,
        f"{scratch}/enroot" if has_enroot else None,
        {key: given[key] for key in SCRIPTS if given.get(key, "") not in ("", *SCRIPTS.values())},
    )
    for key in folders.chained.keys() & folders.slurm_settings.keys():
        if not re.fullmatch(r"/[A-Za-z0-9_@+./*?-]+", given[key]):
            cause = f"our own {key} has to run it, and {given[key]!r} is not a plain absolute path"
            report.refuse(f"slurm_config.{key}", cause, "Put the script on every node, and give its path.")
    return folders


def _scratch(value: Any) -> str:
    folder = values.path(value).rstrip("/")
    if not folder or re.search(r"%|/\.\.?(/|$)", folder):
        raise values.BadValue(
            f"{value!r} cannot hold the jobs' folders", "Name a local disk's folder in full."
        )
    return folder


def are_added(before: Settings, after: Settings) -> bool:
    return any(after.get(key) == path != before.get(key) for key, path in SCRIPTS.items())

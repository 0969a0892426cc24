"""What our prologs give a job: $SLURM_TMPDIR, enroot's folders, and `module` in a script for sh."""

import re
import zlib
from dataclasses import dataclass
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import Variables
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings

_HOME = "/usr/local/lib/slurmwright/"
_SCRIPTS = {"Prolog": "prolog", "Epilog": "epilog", "TaskProlog": "task-prolog"}


@dataclass(frozen=True)
class JobFolders:
    # Each is a folder of root's, or None if that feature is off.
    for_jobs: str | None
    for_enroot: str | None
    # slurmd's spool folder, if our task prolog gives the batch scripts there the module command.
    spool: str | None
    # The site's own scripts, which ours run in turn.
    chained: Settings

    @property
    def slurm_settings(self) -> Settings:
        """A script that differs gets another name, so it goes live and rolls back with slurm.conf."""
        keys = list(_SCRIPTS) if self.for_jobs else ["Prolog"] * bool(self.for_enroot)
        inputs = {key: repr([self.for_jobs, self.for_enroot, self.chained.get(key)]) for key in keys}
        if self.spool:
            inputs["TaskProlog"] = repr([self.for_jobs, self.spool, self.chained.get("TaskProlog")])
        return {
            key: f"{_HOME}{_SCRIPTS[key]}-{zlib.crc32(text.encode()):08x}" for key, text in inputs.items()
        }

    @property
    def needed_in_containers(self) -> list[str]:
        """Slurm runs the task prolog inside a job's container, and fails the task if it is not there."""
        own = self.chained.get("TaskProlog", "")
        paths = [_HOME.rstrip("/"), self.for_jobs, own if re.fullmatch(r"/[A-Za-z0-9_@+./-]+", own) else None]
        return [path for path in paths if path]


def read_job_folders(
    variables: Variables, has_enroot: bool, has_modules: bool, given: Settings
) -> JobFolders:
    report = variables.report
    has_tmpdir = variables.of_cluster("slurm_job_tmpdir", values.truth, False)
    # With `TaskProlog: null`, the site asks for none.
    edits_scripts = has_modules and given.get("TaskProlog") != ""
    # On some Slurms, any task prolog fails each step in a container. So `module` alone brings none there.
    if has_enroot and not (has_tmpdir or given.get("TaskProlog")):
        edits_scripts = False
    scratch = variables.of_cluster("slurm_local_scratch", _scratch, "/localscratch")
    folders = JobFolders(
        f"{scratch}/slurm-jobs" if has_tmpdir else None,
        f"{scratch}/enroot" if has_enroot else None,
        (config.SLURM_DEFAULTS | given)["SlurmdSpoolDir"] or "/var/spool/slurmd" if edits_scripts else None,
        {key: given[key] for key in _SCRIPTS if given.get(key) and not given[key].startswith(_HOME)},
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
    return any(after.get(key, "").startswith(_HOME) and after[key] != before.get(key) for key in _SCRIPTS)

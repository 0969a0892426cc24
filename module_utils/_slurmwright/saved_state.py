"""Changes slurmctld's saved state: its folder, its cluster's name or id, or all of it."""

from __future__ import annotations

import re
import shutil
import time
from pathlib import Path

from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.files import make_parents
from ansible.module_utils._slurmwright.process import AS_SLURM, acting_as
from ansible.module_utils._slurmwright.system import Refused, read_text, says_yes
from ansible.module_utils._slurmwright.typed_dicts.change import StateLocation

# slurmctld writes it at every stop, so it dates the folder.
_DATED = "node_state"


def holds_queue(folder: str) -> bool:
    """In a child, since the folder may lie on a dead file server. As slurm too: it may squash root."""
    test = ["test", "-e", f"{folder}/job_state", "-o", "-e", f"{folder}/job_state.old"]
    return says_yes(*test, timeout=20) or says_yes(*AS_SLURM, *test, timeout=20)


def live_folder(planned: str | None) -> str | None:
    """The folder that slurmctld has its queue in, by the files that it runs or last ran on."""
    unfinished = journal.load()
    known = (
        journal.config_in(journal.CONFIG),
        unfinished["files"] if unfinished else {},
        journal.last_good(),
    )
    texts = [files["slurm.conf"] for files in known if "slurm.conf" in files]
    texts += journal.includes_of(*texts).values()
    named = re.findall(r'(?im)^\s*StateSaveLocation\s*=\s*"?([^\s#"]+)', "\n".join(texts))
    folders = dict.fromkeys([*named, planned] if planned else named)
    return next(filter(holds_queue, folders), None)


def carry(before: StateLocation, after: StateLocation) -> None:
    """slurmctld must be stopped. The old folder stays."""
    try:
        _carry(before, after)
    except OSError as error:
        fix = "Give the folder to slurm."
        raise Refused(f"StateSaveLocation cannot be used: {error}.\n  Fix: {fix}") from None


def _carry(before: StateLocation, after: StateLocation) -> None:
    source, target = Path(before["folder"]), Path(after["folder"])
    # A shared folder may squash root.
    with acting_as(journal.slurm_user()):
        if _saved_at(source) > _saved_at(target):
            _copy(source, target)
        name_file = target / "clustername"
        if old := read_text(name_file):
            # From 24.11 on, the cluster's id follows the name.
            name_file.write_text(re.sub(r"^[^|\n]*", after["cluster_name"], old))


def _is_slurms(entry: Path) -> bool:
    """Slurm's own default is /var/spool, where other programs have their folders."""
    if entry.parent == Path("/var/spool") and entry.is_dir():
        return entry.name.startswith("hash.")
    return not entry.name.startswith(("replaced-", "lost+found"))


def _saved_at(folder: Path) -> float:
    return (folder / _DATED).stat().st_mtime if (folder / _DATED).exists() else 0


def _copy(source: Path, target: Path) -> None:
    aside = target / f"replaced-{time.time_ns()}"
    # The dated file goes last, so that an interrupted copy is made again.
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name == _DATED):
        if not _is_slurms(entry) or target.is_relative_to(entry):
            continue
        if (target / entry.name).exists():
            aside.mkdir(exist_ok=True)
            (target / entry.name).rename(aside / entry.name)
        (shutil.copytree if entry.is_dir() else shutil.copy2)(entry, target / entry.name)


def forget_cluster_id(folder: Path) -> None:
    """From 24.11 on, slurmctld dies if the database has another id. With none, it takes the database's."""
    with acting_as(journal.slurm_user()):
        name, separator, _ = (read_text(folder / "clustername") or "").partition("|")
        if separator:
            (folder / "clustername").write_text(name)


def replace(folder: Path, source: Path) -> None:
    """With the files of `source`, which only root can read. What the folder held is put aside in it."""
    if not folder.exists():
        make_parents(folder)
        folder.mkdir(mode=0o755)
        shutil.chown(folder, journal.slurm_user(), journal.slurm_user())
    with acting_as(journal.slurm_user()):
        aside = folder / f"replaced-{time.time_ns()}"
        for entry in list(folder.iterdir()):
            if _is_slurms(entry):
                aside.mkdir(mode=0o700, exist_ok=True)
                entry.rename(aside / entry.name)
    owner = journal.slurm_user()
    for path in (path for path in source.rglob("*") if path.is_file()):
        target, content, mode = folder / path.relative_to(source), path.read_bytes(), path.stat().st_mode
        with acting_as(owner):
            for parent in reversed(target.relative_to(folder).parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            target.touch(mode & 0o777)
            target.write_bytes(content)

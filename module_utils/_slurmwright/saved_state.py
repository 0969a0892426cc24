"""Changes slurmctld's saved state: its folder, its cluster's name or id, or all of it."""

from __future__ import annotations

import re
import shutil
import time
from pathlib import Path

from ansible.module_utils._slurmwright.files import make_parents
from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.system import read_text

# slurmctld writes it at every stop, so it dates the folder.
_DATED = "node_state"


def carry(before: dict[str, str], after: dict[str, str]) -> None:
    """Both have a `folder` and a `cluster_name`. slurmctld must be stopped. The old folder stays."""
    source, target = Path(before["folder"]), Path(after["folder"])
    # A shared folder may squash root.
    with acting_as("slurm"):
        if _saved_at(source) > _saved_at(target):
            _copy(source, target)
        name_file = target / "clustername"
        if old := read_text(name_file):
            # From 24.11 on, the cluster's id follows the name.
            name_file.write_text(re.sub(r"^[^|\n]*", after["cluster_name"], old))


def _saved_at(folder: Path) -> float:
    return (folder / _DATED).stat().st_mtime if (folder / _DATED).exists() else 0


def _copy(source: Path, target: Path) -> None:
    aside = target / f"replaced-{time.time_ns()}"
    # The dated file goes last, so that an interrupted copy is made again.
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name == _DATED):
        if entry.name.startswith(("replaced-", "lost+found")) or target.is_relative_to(entry):
            continue
        if (target / entry.name).exists():
            aside.mkdir(exist_ok=True)
            (target / entry.name).rename(aside / entry.name)
        (shutil.copytree if entry.is_dir() else shutil.copy2)(entry, target / entry.name)


def forget_cluster_id(folder: Path) -> None:
    """From 24.11 on, slurmctld dies if the database has another id. With none, it takes the database's."""
    with acting_as("slurm"):
        name, separator, _ = (read_text(folder / "clustername") or "").partition("|")
        if separator:
            (folder / "clustername").write_text(name)


def replace(folder: Path, source: Path) -> None:
    """With the files of `source`, which only root can read. What the folder held is put aside in it."""
    if not folder.exists():
        make_parents(folder)
        folder.mkdir(mode=0o755)
        shutil.chown(folder, "slurm", "slurm")
    with acting_as("slurm"):
        aside = folder / f"replaced-{time.time_ns()}"
        for entry in list(folder.iterdir()):
            if not entry.name.startswith(("replaced-", "lost+found")):
                aside.mkdir(mode=0o700, exist_ok=True)
                entry.rename(aside / entry.name)
    for path in (path for path in source.rglob("*") if path.is_file()):
        target, content, mode = folder / path.relative_to(source), path.read_bytes(), path.stat().st_mode
        with acting_as("slurm"):
            for parent in reversed(target.relative_to(folder).parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            target.touch(mode & 0o777)
            target.write_bytes(content)

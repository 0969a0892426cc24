"""Runs sacctmgr against this host's slurmdbd, whatever the live slurm.conf says."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.system import Failed, run


class Unavailable(Exception):
    """slurmdbd gave no listing."""


class Sacctmgr:
    def __init__(self, cluster: str, port: str, scratch: Path, keys: Iterable[tuple[str, str]] = ()) -> None:
        """`keys` are those in use, each after its kind of entity. Not every release can list every key."""
        self.cluster, self.keys = cluster, set(keys)
        self.complaints: list[str] = []
        self._scratch = scratch
        (scratch / "slurm.conf").write_text(
            f"ClusterName={cluster}\nSlurmctldHost=localhost\nSlurmUser={slurm_user()}\n"
            "AccountingStorageType=accounting_storage/slurmdbd\n"
            f"AccountingStorageHost=localhost\nAccountingStoragePort={port}\n"
        )

    def _run(self, *arguments: str) -> str:
        env = {"SLURM_CONF": str(self._scratch / "slurm.conf"), "LC_ALL": "C.UTF-8"}
        return run("sacctmgr", *arguments, timeout=600, env=env)

    def show(self, what: list[str], columns: list[str]) -> list[dict[str, str]]:
        try:
            listing = self._run("--noheader", "--parsable2", "show", *what, f"format={','.join(columns)}")
        except Failed as failure:
            raise Unavailable(failure.complaint) from None
        rows = (line.split("|", len(columns) - 1) for line in listing.split("\n") if line)
        return [dict(zip(columns, row)) for row in rows if len(row) == len(columns)]

    def change(self, *arguments: str) -> None:
        """sacctmgr also fails when there was nothing to do, so the caller judges by reading again."""
        try:
            self._run("--immediate", *arguments)
        except Failed as failure:
            self.complaints.append(f"sacctmgr {' '.join(arguments)[:200]}: {failure.complaint}")

    def load(self, lines: list[str]) -> None:
        path = self._scratch / "associations"
        path.write_text("".join(f"{line}\n" for line in [f"Cluster - '{self.cluster}'", *lines]), "utf-8")
        self.change("--quiet", "load", f"file={path}")

"""Brings a tree up to date. All that can be checked is checked before the first large download."""

from __future__ import annotations

import functools
import shutil
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright.software import builds, tree, views
from ansible.module_utils._slurmwright.software.common import SoftwareError, require_space
from ansible.module_utils._slurmwright.software.conda import Conda
from ansible.module_utils._slurmwright.software.modulefiles import Publication, is_our_module
from ansible.module_utils._slurmwright.software.tree import Prefix
from ansible.module_utils._slurmwright.typed_dicts.software import SoftwarePlan

_SPARE_BYTES = 200_000_000


class Installer:
    def __init__(self, plan: SoftwarePlan, locks: dict[str, Any] | None, incoming: Path) -> None:
        """`locks` are the controller's, and None on the controller. `incoming` holds its builds."""
        self._plan = plan
        self._root = Path(plan["root"])
        self._locks = locks
        self._incoming = incoming
        self.prefixes = [Prefix(self._root, item) for item in plan["prefixes"]]
        self.unfinished: dict[Prefix, str] = {}

    def survey(self) -> list[dict[str, str]]:
        """What is left to do, in the form that Ansible's --diff shows."""
        states = {prefix: prefix.inspect() for prefix in self.prefixes if prefix.origin != "site"}
        self.unfinished = {prefix: state for prefix, state in states.items() if state != "whole"}
        for prefix in self.unfinished:
            prefix.lock = prefix.lock or (self._locks or {}).get(prefix.plan["key"])
        self._refuse_to_overwrite()
        verbs = {"missing": "install", "damaged": "mend"}
        work = [{"prepared": f"{verbs[state]} {prefix}"} for prefix, state in self.unfinished.items()]
        return [*work, *self._publication().differences()]

    def update(self) -> list[dict[str, str]]:
        with tree.locked(self._root):
            # Another host that shares the tree may have done it all meanwhile.
            work = self.survey()
            tarballs = self._prepare()
            for prefix, state in self.unfinished.items():
                self._install(prefix, state, tarballs.get(prefix))
            self._publication().apply()
        return work

    def to_measure(self) -> dict[str, list[str]]:
        """For the role's receipt."""
        installed = [prefix for prefix in self.prefixes if prefix.origin != "site"]
        wanted = self._publication()
        key_files = [
            prefix.public / name for prefix in installed for name in prefix.plan["key_files"] or ["."]
        ]
        return {
            "paths": [str(path) for path in (*wanted.files, *wanted.defaults)],
            "existence": [str(path) for path in (*key_files, *(prefix.stamp for prefix in installed))],
        }

    @functools.cached_property
    def _conda(self) -> Conda:
        return Conda(self._root, self._plan["channel"], self._plan["accepted_licenses"])

    def _publication(self) -> Publication:
        known = [prefix for prefix in self.prefixes if prefix.label]
        return Publication.of(self._root, known, self._plan["plain_modules"])

    def _refuse_to_overwrite(self) -> None:
        wanted = self._publication()
        theirs = [path for path in wanted.links if path.exists() and not path.is_symlink()]
        theirs += [
            path
            for path in wanted.files
            if path.suffix == ".lua" and path.exists() and not is_our_module(path)
        ]
        if theirs:
            raise SoftwareError(
                f"Slurmwright did not make {', '.join(map(str, theirs))}. "
                "Move it away, or choose another slurm_software_root."
            )

    def _prepare(self) -> dict[Prefix, bytes]:
        """Choose the packages, fetch and check the tarballs, and see that there is room."""
        tarballs, faults = {}, []
        from_conda = [prefix for prefix in self.unfinished if prefix.origin == "conda"]
        conda = self._conda if from_conda else None
        for prefix in self.unfinished:
            try:
                if conda and prefix.origin == "conda":
                    prefix.lock = prefix.lock or conda.resolve(prefix)
                elif self._locks is None and not prefix.archive.exists():
                    tarballs[prefix] = builds.fetch(prefix)
            except SoftwareError as fault:
                faults.append(str(fault))
        if faults:
            raise SoftwareError(
                "\n".join(["Nothing was installed:", *(f"- {f}" for f in dict.fromkeys(faults))])
            )
        self._refuse_to_overwrite()
        if self.unfinished:
            needed = builds.SPACE_INSTALLED * (len(self.unfinished) - len(from_conda)) + _SPARE_BYTES
            needed += conda.space_needed(from_conda) if conda else 0
            require_space(self._root, needed, "Make room, or choose another slurm_software_root.")
        return tarballs

    def _install(self, prefix: Prefix, state: str, tarball: bytes | None) -> None:
        # What an interrupted run left was never in use, unless someone has removed the stamp since.
        if state == "missing" and prefix.public.resolve() != prefix.view.resolve():
            for leftover in (prefix.env, prefix.view):
                shutil.rmtree(leftover, ignore_errors=True)
        prefix.folder.mkdir(exist_ok=True)
        if prefix.origin == "conda":
            self._conda.install(prefix)
            views.show_packages(prefix)
        else:
            handed_over = self._incoming / f"{prefix.plan['key']}.tar.gz"
            if tarball:
                builds.build(prefix, tarball)
            elif not prefix.archive.exists():
                builds.keep_archive(prefix, handed_over)
            handed_over.unlink(missing_ok=True)
            builds.unpack(prefix)
            views.show_all(prefix)
        views.prove(prefix)
        prefix.mark_whole()

"""Stops Ansible before it reads what would take it hours: node[1:99999999], or anchors that multiply."""

from pathlib import Path
from typing import ClassVar

from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.inventory import BaseInventoryPlugin

from slurmwright._ansible import sources
from slurmwright._ansible.role_search import put_our_roles_first
from slurmwright._ansible.typed_values import TypedValues
from slurmwright._base.faults import Report


class InventoryGuard(BaseInventoryPlugin):
    NAME = "_slurm_guard"
    # A folder may hold many inventory files, which share its group_vars and host_vars.
    _measured: ClassVar[set[Path]] = set()

    def verify_file(self, path: str) -> bool:
        # Of our code, only this runs before Ansible reads a checkout's playbook.
        put_our_roles_first()
        if sources.is_set_apart(Path(path)):
            return True
        report = Report()
        if Path(path).is_file():
            sources.check_files([Path(path)], report)
            if (folder := Path(path).parent) not in self._measured:
                self._measured.add(folder)
                options = context.CLIARGS.get("extra_vars") or ()
                extra = [Path(option[1:]) for option in options if option.startswith("@")]
                # A pipe can be read only once.
                files = [*sources.variable_files(folder), *filter(Path.is_file, extra)]
                sources.check_variable_files(files, report)
                if not report.has_faults:
                    _check_first_loaded(folder, report)
        if report.has_faults:
            # After any ordinary exception, Ansible would hand the file to the next plugin.
            raise SystemExit(str(report.refusal()))
        return False

    def parse(self, *_arguments: object, **_options: object) -> None:
        """Only for the files that are no inventories, and so add nothing."""


def _check_first_loaded(folder: Path, report: Report) -> None:
    """Ansible loads these files before the first task, which checks the others."""
    typed = TypedValues(DataLoader(), report)
    for path in sources.variable_files(folder, {"all", "localhost"}):
        typed.add_file(path)
    typed.refuse_what_ansible_cannot_load()

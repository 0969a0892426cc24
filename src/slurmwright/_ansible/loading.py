"""Loads an inventory through Ansible, turning what Ansible only warns about into refusals."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.utils.display import Display

from slurmwright._ansible import sources, unread
from slurmwright._ansible.typed_values import TypedValues
from slurmwright._base.faults import Report

_LOSES_SETTINGS = ("Skipping", "Found duplicate mapping key")


def load_inventory(names: list[str], loader: DataLoader, report: Report) -> InventoryManager:
    files = [
        path for name in names if not sources.is_host_list(name) for path in sources.inventory_files(name)
    ]
    sources.check_files(files, report)
    report.raise_if_refused()
    parser = _ParseOnce(loader)
    manager = InventoryManager(parser, names, parse=False)
    for path in files:
        with _caught_warnings() as caught:
            try:
                _parse(manager, parser, path, caught, report)
            except AnsibleError as error:
                refuse_unreadable(str(path), error, report)
    report.raise_if_refused()
    manager.reconcile_inventory()
    if not manager.hosts and not any(map(sources.is_host_list, names)):
        report.refuse(", ".join(names) or "inventory", "the inventory lists no hosts", sources.START_HERE)
    _check_typed_values(names, files, manager, loader, report)
    _check_unread(names, manager, loader, report)
    report.raise_if_refused()
    return manager


class _ParseOnce(DataLoader):
    """Each inventory plugin that tries a file would parse it anew, and then copy all of it."""

    def __init__(self, loader: DataLoader) -> None:
        # It shares the vault's passwords and the base folder.
        self.__dict__.update(loader.__dict__)
        self._parsed: dict[str, Any] = {}

    def load_from_file(self, file_name: str, *_args: Any, **_options: Any) -> Any:
        if file_name not in self._parsed:
            self._parsed[file_name] = super().load_from_file(
                file_name, cache="none", unsafe=True, trusted_as_template=True
            )
        return self._parsed[file_name]


def _check_unread(names: list[str], manager: InventoryManager, loader: DataLoader, report: Report) -> None:
    given = [Path(name) for name in names if not sources.is_host_list(name)]
    beside_inventory = {(path if path.is_dir() else path.parent).resolve() for path in given}
    playbooks = [path.resolve() for path in map(Path, context.CLIARGS.get("args") or ()) if path.is_file()]
    sites = {path.parent for path in playbooks}
    sites |= {folder.parent for folder in sites if folder.name == "playbooks"}
    known: dict[str, Collection[str]] = {
        "group_vars": manager.groups,
        "host_vars": {*manager.hosts, "localhost"},
    }
    unread.check_unread(sorted(beside_inventory), sorted(sites), known, loader, report)


def _check_typed_values(
    names: list[str], files: list[Path], manager: InventoryManager, loader: DataLoader, report: Report
) -> None:
    typed = TypedValues(loader, report)
    playbooks = [path for path in map(Path, context.CLIARGS.get("args") or ()) if path.is_file()]
    places = [
        Path(loader.get_basedir()),
        *playbooks,
        *(Path(n) for n in names if not sources.is_host_list(n)),
    ]
    for folder in dict.fromkeys((path if path.is_dir() else path.parent).resolve() for path in places):
        for path in sources.variable_files(folder, {*manager.groups, *manager.hosts}):
            typed.add_file(path)
    for path in files:
        typed.add_inventory(path)
    for path in playbooks:
        typed.add_playbook(path)
    for option in context.CLIARGS.get("extra_vars") or ():
        if option.startswith("@") and Path(option[1:]).expanduser().is_file():
            typed.add_file(Path(option[1:]).expanduser())
        elif option.startswith("{"):
            typed.add_text("-e", str(option))
    typed.refuse_misread()
    typed.refuse_multiplying()


def _parse(
    manager: InventoryManager, loader: DataLoader, path: Path, caught: "_Caught", report: Report
) -> None:
    is_yaml = sources.is_yaml(path) and not sources.is_program(path)
    # Ansible would go on to read broken YAML as INI, and might even succeed.
    if is_yaml and not loader.load_from_file(str(path.absolute())):
        return
    if not manager.parse_source(os.fspath(path.absolute())) or (is_yaml and "yaml" in caught.failures):
        meant = "yaml" if is_yaml else "toml" if path.suffix == ".toml" else "ini"
        failure = caught.failures.get("script") or caught.failures.get(meant)
        raise failure or AnsibleError("no inventory plugin can read it")
    for warning in caught.warnings:
        if warning.startswith(_LOSES_SETTINGS):
            fix = (
                "Check its spelling and indentation: a group holds only hosts, vars and children, each once."
            )
            report.refuse(str(path), f"Ansible would ignore a part of it: {warning.rstrip('.')}", fix)


class _Caught:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.failures: dict[str, BaseException] = {}

    def warning(self, msg: str, *_args: Any, **_options: Any) -> None:
        self.warnings.append(msg)

    def error_as_warning(self, msg: str | None, exception: BaseException, **_options: Any) -> None:
        if plugin := re.search(r"'(?:[\w.]+\.)?(\w+)' plugin", msg or ""):
            self.failures[plugin[1]] = exception


@contextmanager
def _caught_warnings() -> Iterator[_Caught]:
    # The display is the only place where Ansible says why it passed over something.
    caught = _Caught()
    display = Display()
    display.warning, display.error_as_warning = caught.warning, caught.error_as_warning
    try:
        yield caught
    finally:
        del display.warning, display.error_as_warning


def refuse_unreadable(subject: str, error: BaseException, report: Report) -> None:
    """Give Ansible's reason and the line's number, but not its excerpt, which may hold a secret."""
    origin = getattr(error, "obj", None)
    path, line = getattr(origin, "path", None), getattr(origin, "line_num", None)
    reason = " ".join(str(error).split()).rstrip(".")
    if "surrogate" in reason or "codec" in reason:
        reason, fix = "it is not in UTF-8", "Save it as UTF-8."
    elif "vault" in reason.lower():
        fix = "Pass --vault-password-file or --ask-vault-pass."
    elif "must be a string" in reason or "expected a string" in reason:
        name = re.search(r"(?:pattern|group) ([^\s:]+)", reason)
        reason = f"YAML reads the name of a host or a group as {name[1] if name else 'something else'}"
        fix = "Put the name in quotes."
    elif "host range" in reason:
        fix = "Write a range of hosts with a colon and both ends equally long, as in gpu[01:10]."
    elif "duplicate" in reason:
        fix = "Merge the two entries of that name, which stand in one file."
    elif "YAML" in reason:
        fix = 'Correct it. Indent with spaces, and quote a value with brackets: "gpu[01-04]".'
    else:
        fix = "Correct it."
    where = f"{path or subject}, line {line}" if line else subject
    report.refuse(where, f"it does not parse: {reason}", fix)

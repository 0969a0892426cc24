"""Copies groups and variables out of Ansible into the plain data that the model reads."""

import functools
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import EncryptedString
from ansible.vars.hostvars import HostVars

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.inventory import Inventory
from slurmwright._cluster.members import members_of
from slurmwright._run.variables import FOR_ONE_RUN, concerns_us


class _NeedsAnsible(Exception):
    """The value holds a template or is encrypted."""


def plain(value: Any, resolved: bool = True) -> Any:
    """Strip Ansible's own string, number and container types."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item, resolved) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, resolved) for item in value]
    if isinstance(value, str | EncryptedString):
        if not resolved and (isinstance(value, EncryptedString) or "{{" in value or "{%" in value):
            raise _NeedsAnsible
        return str(value)
    if isinstance(value, bytes):
        return bytes(value)
    for kind in (bool, int, float):
        if isinstance(value, kind):
            return kind(value)
    return value if value is None else str(value)


def read_inventory(
    sources: list[str],
    groups: Mapping[str, Any],
    hostvars: HostVars,
    loader: DataLoader,
    report: Report,
    play_variables: Mapping[str, Any] | None = None,
    unread: tuple[str, ...] = (),
) -> Inventory:
    """Variables in `unread` are left out, so that a secret which is not needed is not decrypted."""
    plain_groups = plain(groups)
    # Hosts share their groups' objects, so each is copied once. Keeping the original keeps its id in use.
    copies: dict[int, tuple[Any, Any]] = {}
    variables, others = {}, set()
    for host in members_of(plain_groups, report):
        own = dict(play_variables or {})
        for name, raw in hostvars.raw_get(host).items():
            if not concerns_us(name):
                others.add(name)
                continue
            if name in unread:
                continue
            try:
                if id(raw) not in copies:
                    copies[id(raw)] = raw, plain(raw, resolved=False)
                own[plain(name)] = copies[id(raw)][1]
            except _NeedsAnsible:
                own[plain(name)] = _resolve(hostvars, host, name, report)
        variables[host] = own
    sites_own = frozenset(plain(name) for name in others if name.lower().startswith("slurm_"))
    first = Path(next(iter(sources), "."))
    folder = first if first.is_dir() else first.parent
    return Inventory(plain_groups, variables, functools.partial(_decrypt, loader), sites_own, folder)


def refuse_lasting_switches(inventory: Inventory, extra_variables: Container[str], report: Report) -> None:
    for name in (name for name in FOR_ONE_RUN if name not in extra_variables):
        given = (own.get(name) for own in inventory.variables.values())
        if any(not (values.is_empty(value) or values.is_off(value) or value == []) for value in given):
            fix = f"Take it out of the inventory, and add -e {name}=... to the one run that needs it."
            report.refuse(name, "it allows harm, so it is taken only from -e", fix)


def _decrypt(loader: DataLoader, path: str) -> str:
    try:
        return str(loader.get_text_file_contents(path))
    except AnsibleError:
        fix = "Pass its password with --vault-password-file or --ask-vault-pass."
        raise values.BadValue(f"{path} is vaulted, and cannot be decrypted", fix) from None


def _resolve(hostvars: HostVars, host: str, name: str, report: Report) -> Any:
    try:
        return plain(hostvars[host][name])
    except AnsibleError as error:
        reason = " ".join(str(error).split()).rstrip(".")
        fix = "Correct the template. Mark text that only looks like one !unsafe."
        if "decrypt" in reason.lower():
            fix = "Give the vault's password, as with --vault-password-file or ANSIBLE_VAULT_PASSWORD_FILE."
        elif "ansible_" in repr(hostvars.raw_get(host)[name]):
            fix = f"Slurmwright's variables cannot use facts, since it reads them before any host. {fix}"
        report.refuse(name, f"Ansible cannot work out its value: {reason}", fix, [host])
        return None

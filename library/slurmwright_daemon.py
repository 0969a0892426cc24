#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_daemon
short_description: Start, restart, reload or stop a daemon
description:
  - Can write the daemon's files first, which spares each host a call.
  - Waits until the daemon serves, and fails with its own log lines if it does not.
  - Files' dates decide what is due, since a handler would be forgotten when a run is interrupted.
options:
  name:
    description: The systemd unit.
    type: str
    required: true
  files:
    description: As for C(slurmwright_files). If one of I(read_at_start) is written, the daemon restarts.
    type: list
    elements: dict
    default: []
  create_if_missing:
    description: As for C(slurmwright_files).
    type: list
    elements: dict
    default: []
  change:
    description: As for C(slurmwright_files).
    type: str
  instead_of:
    description: A unit to stop and disable before this one starts, if there is one.
    type: str
  running:
    description: If false, stop and disable the unit, if there is one.
    type: bool
    default: true
  read_at_start:
    description: Restart a daemon that is older than one of these files.
    type: list
    elements: str
    default: []
  restart:
    description: Restart it in any case.
    type: bool
    default: false
  at_boot_only:
    description: Only enable it.
    type: bool
    default: false
  ready_port:
    description: A TCP port that it must listen on.
    type: int
  reload_command:
    description: The command that reloads it.
    type: list
    elements: str
    default: []
  read_at_reload:
    description: Reload it if one of these files is newer than the last reload.
    type: list
    elements: str
    default: []
  reload:
    description: True forces a reload. False says that it has just been reloaded by other means.
    type: bool
  log_file:
    description: Its log, beside the journal.
    type: str
"""

from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.daemon import Daemon, describe
from ansible.module_utils._slurmwright.system import Refused, is_older_than, unit_state
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile, PathToCreate
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    name: str
    files: list[ManagedFile]
    create_if_missing: list[PathToCreate]
    change: str | None
    instead_of: str | None
    running: bool
    read_at_start: list[str]
    restart: bool
    at_boot_only: bool
    ready_port: int | None
    reload_command: list[str]
    read_at_reload: list[str]
    reload: bool | None
    log_file: str | None


def _must_reload(module: AnsibleModule[Options], steps: list[str], stamp: Path) -> bool:
    if module.params["reload"] is not None or "restart" in steps or not module.params["read_at_reload"]:
        return bool(module.params["reload"])
    reloaded_at = stamp.stat().st_mtime if stamp.exists() else 0
    return is_older_than(
        unit_state(module.params["name"]), map(Path, module.params["read_at_reload"]), reloaded_at
    )


def _turn_off(module: AnsibleModule[Options], daemon: Daemon) -> list[str]:
    steps = daemon.steps_to_stop()
    if not module.check_mode:
        daemon.take(steps)
    return steps


def _turn_on(module: AnsibleModule[Options], daemon: Daemon, written: list[str]) -> list[str]:
    options, stamp = module.params, Path(f"/run/slurmwright-{daemon.name}.reloaded")
    must_restart = options["restart"] or any(path in written for path in options["read_at_start"])
    steps = daemon.steps_to_run(options["read_at_start"], must_restart, options["at_boot_only"])
    reload_command = options["reload_command"] if _must_reload(module, steps, stamp) else []
    if not module.check_mode:
        daemon.take(steps)
        if not options["at_boot_only"]:
            daemon.wait()
        if reload_command:
            daemon.reload(reload_command)
        if reload_command or options["reload"] is False:
            stamp.touch()
    return [*steps, "reload"] if reload_command else steps


def main() -> None:
    strings = {"type": "list", "elements": "str", "default": []}
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "files": {"type": "list", "elements": "dict", "default": []},
            "create_if_missing": {"type": "list", "elements": "dict", "default": []},
            "change": {"type": "str"},
            "instead_of": {"type": "str"},
            "running": {"type": "bool", "default": True},
            "read_at_start": strings,
            "restart": {"type": "bool", "default": False},
            "at_boot_only": {"type": "bool", "default": False},
            "ready_port": {"type": "int"},
            "reload_command": strings,
            "read_at_reload": strings,
            "reload": {"type": "bool"},
            "log_file": {"type": "str"},
        },
        supports_check_mode=True,
    )
    options = module.params
    daemon = Daemon(options["name"], options["log_file"], options["ready_port"])
    written, diff = managed_files.update(
        options["files"],
        module.check_mode,
        create_if_missing=options["create_if_missing"],
        change=options["change"],
    )
    try:
        if rival := options["instead_of"]:
            diff += describe(rival, _turn_off(module, Daemon(rival)))
        steps = _turn_on(module, daemon, written) if options["running"] else _turn_off(module, daemon)
    except Refused as refusal:
        module.fail_json(msg=str(refusal), is_daemons_fault=True, changed=bool(diff), diff=diff)
    diff += describe(daemon.name, steps)
    module.exit_json(changed=bool(diff), diff=diff)


if __name__ == "__main__":
    main()

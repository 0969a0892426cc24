#!/usr/bin/python
"""Brings a daemon up, waits until it serves, and fails with its own log lines if it does not.

It restarts a daemon that is older than a file in `read_at_start`, and runs `reload_command` if one in
`read_at_reload` is newer than the last reload. A handler would forget either when a run is interrupted.
reload: true forces that command, and false says that the daemon has just been reloaded by other means.
running: false stops and disables it instead, if there is such a unit.
"""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright.daemon import Daemon
from ansible.module_utils._slurmwright.system import Refused, is_older_than, unit_state
from ansible.module_utils.basic import AnsibleModule


def _must_reload(module: AnsibleModule, steps: list[str], stamp: Path) -> bool:
    if module.params["reload"] is not None or "restart" in steps or not module.params["read_at_reload"]:
        return bool(module.params["reload"])
    reloaded_at = stamp.stat().st_mtime if stamp.exists() else 0
    return is_older_than(
        unit_state(module.params["name"]), map(Path, module.params["read_at_reload"]), reloaded_at
    )


def _turn_off(module: AnsibleModule, daemon: Daemon) -> list[str]:
    steps: list[str] = daemon.steps_to_stop()
    if not module.check_mode:
        daemon.take(steps)
    return steps


def _turn_on(module: AnsibleModule, daemon: Daemon) -> list[str]:
    options, stamp = module.params, Path(f"/run/slurmwright-{daemon.name}.reloaded")
    steps: list[str] = daemon.steps_to_run(
        options["read_at_start"], options["restart"], options["at_boot_only"]
    )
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
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "running": {"type": "bool", "default": True},
            "read_at_start": strings,
            "restart": {"type": "bool", "default": False},
            "at_boot_only": {"type": "bool", "default": False},
            "ready_port": {"type": "int"},
            "ready_command": strings,
            "reload_command": strings,
            "read_at_reload": strings,
            "reload": {"type": "bool"},
            "log_file": {"type": "str"},
        },
        supports_check_mode=True,
    )
    daemon = Daemon(*(module.params[option] for option in Daemon._fields))
    try:
        steps = _turn_on(module, daemon) if module.params["running"] else _turn_off(module, daemon)
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=bool(steps), diff={"prepared": f"{daemon.name}: {', '.join(steps)}"})


if __name__ == "__main__":
    main()

#!/usr/bin/python
"""Brings a daemon up, waits until it serves, and fails with its own log lines if it does not.

It restarts a daemon that is older than a file in `read_at_start`. A handler would forget that restart when
a run is interrupted.
"""

from __future__ import annotations

import time
from pathlib import Path

from ansible.module_utils._slurmwright.logs import last_words
from ansible.module_utils._slurmwright.system import read_text, run, unit_state
from ansible.module_utils.basic import AnsibleModule

_WAIT_SECONDS = 90
_LISTENING = "0A"


def _steps(module: AnsibleModule) -> list[str]:
    state = unit_state(module.params["name"])
    steps = ["enable"] if state.get("UnitFileState") != "enabled" else []
    # Unlike start, restart also ends an attempt that still runs with the old settings.
    steps += ["restart"] if not module.params["at_boot_only"] and _is_behind(module, state) else []
    # NeedDaemonReload misses the first drop-in of a unit that is already loaded.
    return ["daemon-reload", *steps] if steps or state.get("NeedDaemonReload") == "yes" else []


def _is_behind(module: AnsibleModule, state: dict[str, str]) -> bool:
    if module.params["restart"] or state.get("ActiveState") != "active":
        return True
    started = time.time() - time.monotonic() + int(state["InactiveExitTimestampMonotonic"]) / 1e6
    files = [Path(name) for name in module.params["read_at_start"]]
    return any(file.exists() and file.stat().st_mtime > started for file in files)


def _is_listening(port: int) -> bool:
    tables = "".join(read_text(f"/proc/net/{name}") or "" for name in ("tcp", "tcp6"))
    rows = (line.split() for line in tables.splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == _LISTENING for row in rows)


def _wait(module: AnsibleModule) -> None:
    name, port, command = (module.params[option] for option in ("name", "ready_port", "ready_command"))
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        state = unit_state(name)
        if state["ActiveState"] in ("failed", "inactive") or state["SubState"].startswith("auto-restart"):
            _fail(module, "stopped by itself")
        if (
            state["ActiveState"] == "active"
            and (not port or _is_listening(port))
            and (not command or run(*command).ok)
        ):
            return
        time.sleep(0.2)
    _fail(module, f"is not ready after {_WAIT_SECONDS} s")


def _fail(module: AnsibleModule, what: str) -> None:
    name = module.params["name"]
    words = last_words(name, module.params["log_file"])
    module.fail_json(msg="\n".join([f"{name} {what}. Its log says:", *words]))


def main() -> None:
    strings = {"type": "list", "elements": "str", "default": []}
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "read_at_start": strings,
            "restart": {"type": "bool", "default": False},
            "at_boot_only": {"type": "bool", "default": False},
            "ready_port": {"type": "int"},
            "ready_command": strings,
            "reload_command": strings,
            "log_file": {"type": "str"},
        },
        supports_check_mode=True,
    )
    name, reload_command = module.params["name"], module.params["reload_command"]
    steps = _steps(module)
    if not module.check_mode:
        for step in steps:
            answer = run(
                "systemctl", step, *([] if step == "daemon-reload" else [name]), timeout=2 * _WAIT_SECONDS
            )
            if not answer.ok:
                _fail(module, f"did not {step} ({answer.complaint})")
        if not module.params["at_boot_only"]:
            _wait(module)
        if reload_command:
            answer = run(*reload_command, timeout=_WAIT_SECONDS)
            if not answer.ok:
                _fail(module, f"did not reload ({answer.complaint})")
            _wait(module)
    steps += ["reload"] if reload_command else []
    module.exit_json(changed=bool(steps), diff={"prepared": f"{name}: {', '.join(steps)}"})


if __name__ == "__main__":
    main()

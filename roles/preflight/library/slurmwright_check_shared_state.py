#!/usr/bin/python
"""Leaves, finds or removes a token in slurmctld's state folder, to see that two controllers share it."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils.basic import AnsibleModule


def _use_token(step: str, folder: Path, token: str) -> bool:
    # Before the first build, the folder is yet to be made.
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    path = nearest / ".slurmwright-token"
    with acting_as(nearest.stat().st_uid):
        if step == "leave":
            path.write_text(token)
        elif step == "remove":
            path.unlink(missing_ok=True)
        return read_text(path) == token


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": ["leave", "find", "remove"]},
            "folder": {"type": "path"},
            "text": {"type": "str", "default": ""},
        }
    )
    options = module.params
    try:
        is_there = _use_token(options["step"], Path(options["folder"]), options["text"])
    except OSError as error:
        module.fail_json(msg=f"StateSaveLocation cannot be used: {error}.\n  Fix: Give the folder to slurm.")
    module.exit_json(changed=False, is_there=is_there)


if __name__ == "__main__":
    main()

#!/usr/bin/python
"""Works on slurmctld's state folder.

carry: from `before` to `after`, each a folder and a cluster name.
leave, find, remove: a token in `folder`, by which two controllers see that they share it.
"""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright import saved_state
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
            "step": {"type": "str", "required": True, "choices": ["carry", "leave", "find", "remove"]},
            "before": {"type": "dict"},
            "after": {"type": "dict"},
            "folder": {"type": "path"},
            "text": {"type": "str", "default": ""},
        }
    )
    options = module.params
    try:
        if options["step"] == "carry":
            saved_state.carry(options["before"], options["after"])
            module.exit_json(changed=True)
        is_there = _use_token(options["step"], Path(options["folder"]), options["text"])
    except OSError as error:
        module.fail_json(msg=f"StateSaveLocation cannot be used: {error}.\n  Fix: Give the folder to slurm.")
    module.exit_json(changed=False, is_there=is_there)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_check_shared_state
short_description: Check that two controllers share StateSaveLocation
description: One leaves a token in the folder, and the other must find it. C(is_there) says whether it did.
options:
  step:
    description: What to do with the token.
    type: str
    choices: [leave, find, remove]
    required: true
  folder:
    description: The StateSaveLocation.
    type: path
    required: true
  text:
    description: The token's content.
    type: str
    default: ''
"""

from pathlib import Path
from typing import Literal, TypedDict

from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    step: Literal["leave", "find", "remove"]
    folder: str
    text: str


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
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": ["leave", "find", "remove"]},
            "folder": {"type": "path", "required": True},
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

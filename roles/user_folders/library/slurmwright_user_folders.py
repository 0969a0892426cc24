#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_user_folders
short_description: Make homes, scratch folders and project folders
description: Each person gets a home and a scratch folder, and each group a project folder. A folder that
  exists is left as it is.
options:
  file_systems:
    description: Those that this host looks after.
    type: list
    elements: dict
    required: true
  accounts:
    description: The declared users and groups.
    type: dict
    required: true
  enrolment:
    description: The rosters and the directory's groups, as JSON.
    type: str
    default: ''
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.process import taking_turns
from ansible.module_utils._slurmwright.storage import user_folders
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.storage import KeptFileSystem
from ansible.module_utils._slurmwright.typed_dicts.users import UnixAccounts
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    file_systems: list[KeptFileSystem]
    accounts: UnixAccounts
    enrolment: str


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "file_systems": {"type": "list", "elements": "dict", "required": True},
            "accounts": {"type": "dict", "required": True},
            "enrolment": {"type": "str", "default": ""},
        },
        supports_check_mode=True,
    )
    options = module.params
    try:
        with taking_turns("people"):
            done = user_folders.make_folders(
                module, options["file_systems"], options["accounts"], options["enrolment"]
            )
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=bool(done), diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()

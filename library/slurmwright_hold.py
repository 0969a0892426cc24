#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_hold
short_description: Hold installed packages at their version, or release them
description: Unlike C(apt-mark), it waits for another installer. It reads no repository.
options:
  packages:
    description: Their names.
    type: list
    elements: str
    required: true
  held:
    description: If false, release them.
    type: bool
    default: true
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.package_tools import package_tools
from ansible.module_utils._slurmwright.system import installed_packages
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    packages: list[str]
    held: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "packages": {"type": "list", "elements": "str", "required": True},
            "held": {"type": "bool", "default": True},
        },
        supports_check_mode=True,
    )
    installed, is_wanted, tools = installed_packages(), module.params["held"], package_tools()
    due = [
        name
        for name in module.params["packages"]
        if name in installed and installed[name].is_held != is_wanted
    ]
    if due and not module.check_mode:
        with tools.lock():
            (tools.hold if is_wanted else tools.release)(due)
    module.exit_json(changed=bool(due), packages=due)


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_fetch_upgrade
short_description: Download a host's new Slurm packages, and check that they fit
description:
  - It writes only to /var/cache/slurmwright/upgrade, and does so in check mode too.
  - C(FetchedPackages), in module_utils/_slurmwright/typed_dicts/upgrade.py, lists what it returns.
options:
  wanted:
    description: The packages, and their version.
    type: dict
    required: true
  sources:
    description: apt's files for the site's repository. They are not written.
    type: list
    elements: dict
    required: true
  is_controller:
    description: Also ask slurmctld for the version of each node.
    type: bool
    required: true
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile
from ansible.module_utils._slurmwright.typed_dicts.upgrade import PackagesToFetch
from ansible.module_utils._slurmwright.upgrade.fetch import fetch
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    wanted: PackagesToFetch
    sources: list[ManagedFile]
    is_controller: bool


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "wanted": {"type": "dict", "required": True},
            "sources": {"type": "list", "elements": "dict", "required": True},
            "is_controller": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    module.exit_json(changed=False, **fetch(**module.params))


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_package_info
short_description: Say which packages are missing or not held
description: Changes nothing. Unlike C(apt), it works in check mode on a bare host.
options:
  packages:
    description: Those that should be installed.
    type: list
    elements: str
    required: true
  held:
    description: Those that should be held at their version.
    type: list
    elements: str
    required: true
"""

from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.installation import shipped_samples, slurm_package
from ansible.module_utils._slurmwright.system import installed_packages
from ansible.module_utils.basic import AnsibleModule

_OUR_SOURCES = ("/etc/apt/preferences.d/slurmwright-slurm", "/etc/yum.repos.d/slurmwright-slurm.repo")


class Options(TypedDict):
    packages: list[str]
    held: list[str]


def main() -> None:
    names = {"type": "list", "elements": "str", "required": True}
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"packages": names, "held": names}, supports_check_mode=True
    )
    installed = installed_packages()
    module.exit_json(
        changed=False,
        slurm_version=installed[base].version if (base := slurm_package(installed)) else None,
        samples=shipped_samples(),
        has_our_source=any(Path(path).exists() for path in _OUR_SOURCES),
        missing=[name for name in module.params["packages"] if name not in installed],
        not_held=[
            name for name in module.params["held"] if name not in installed or not installed[name].is_held
        ],
    )


if __name__ == "__main__":
    main()

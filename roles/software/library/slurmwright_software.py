#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_software
short_description: Install the software tree and write its modules
description: It runs first on the tree's server or the controller, which keeps its builds for the other hosts.
  A host that shares that tree then finds nothing to do, and writes nothing.
options:
  plan:
    description: The tree.
    type: dict
    required: true
  locks:
    description: The exact packages that the first host chose, as it returned them.
    type: dict
"""

import os
import sys
from pathlib import Path
from typing import Any, TypedDict

from ansible.module_utils._slurmwright.software.common import SoftwareError
from ansible.module_utils._slurmwright.software.installer import Installer
from ansible.module_utils._slurmwright.system import STATE
from ansible.module_utils._slurmwright.typed_dicts.software import (
    SoftwarePlan,
)
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.respawn import has_respawned, respawn_module

_INCOMING = STATE / "builds"
# For EL 9, whose own is too old for the installer.
_NEWER_PYTHON = "/usr/bin/python3.11"


class Options(TypedDict):
    plan: SoftwarePlan
    locks: dict[str, Any] | None


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"plan": {"type": "dict", "required": True}, "locks": {"type": "dict"}},
        supports_check_mode=True,
    )
    if sys.version_info < (3, 10) and Path(_NEWER_PYTHON).exists() and not has_respawned():
        respawn_module(_NEWER_PYTHON)
    plan, locks = module.params["plan"], module.params["locks"]
    os.umask(0o022)
    os.environ.update(plan["environment"])
    installer = Installer(plan, locks, _INCOMING)
    try:
        work = installer.survey()
        if work and not module.check_mode:
            work = installer.update()
    except (SoftwareError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(
        changed=bool(work),
        diff=work,
        locks={prefix.plan["key"]: prefix.lock for prefix in installer.prefixes} if locks is None else {},
        lacking_builds=[
            {"from": str(prefix.archive), "name": f"{prefix.plan['key']}.tar.gz"}
            for prefix in installer.unfinished
            if prefix.origin == "source" and not prefix.archive.exists()
        ],
        measure=installer.to_measure(),
    )


if __name__ == "__main__":
    main()

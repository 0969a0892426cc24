#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_build
short_description: Build packages from a tarball, or unpack those that another host has built
description: V(wait) returns after a minute at most. C(is_over) says whether to call it again.
options:
  step:
    description: V(start) needs the tarball on the host, and V(unpack) the archive of the packages.
    type: str
    choices: [start, wait, unpack]
    required: true
  build:
    description: What to build.
    type: dict
    required: true
  script:
    description: For V(start), the shell script that builds it.
    type: str
    default: ''
  sources:
    description: For V(start), apt's files for the repository that has Slurm's headers. They are not written.
    type: list
    elements: dict
    default: []
"""

import time
from typing import Literal, TypedDict

from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.tarballs import builder, cache
from ansible.module_utils._slurmwright.typed_dicts.build import Build
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile
from ansible.module_utils.basic import AnsibleModule

_ROUND_SECONDS = 60


class Options(TypedDict):
    step: Literal["start", "wait", "unpack"]
    build: Build
    script: str
    sources: list[ManagedFile]


def _wait(build: Build) -> bool:
    deadline = time.monotonic() + _ROUND_SECONDS
    while builder.is_running():
        if time.monotonic() > deadline:
            return False
        time.sleep(1)
    builder.finish(build)
    return True


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["start", "wait", "unpack"], "required": True},
            "build": {"type": "dict", "required": True},
            "script": {"type": "str", "default": ""},
            "sources": {"type": "list", "elements": "dict", "default": []},
        }
    )
    options, is_over = module.params, True
    try:
        if options["step"] == "start":
            builder.start(options["build"], options["script"], options["sources"])
        elif options["step"] == "wait":
            is_over = _wait(options["build"])
        else:
            cache.unpack(options["build"]["key"])
    except Refused as refusal:
        module.fail_json(msg=str(refusal), is_over=True, progress="failed")
    module.exit_json(changed=is_over, is_over=is_over, progress="done" if is_over else builder.progress())


if __name__ == "__main__":
    main()

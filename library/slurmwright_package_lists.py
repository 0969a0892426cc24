#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_package_lists
short_description: Read the package lists anew, and name a source that is broken
description:
  - It first waits for any other installer, such as a new host's own updates.
  - It fails for a source of ours. For any other, C(broken) says what is wrong, and in which file.
options: {}
"""

import re
import time
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.files import without_passwords
from ansible.module_utils._slurmwright.package_tools import package_tools
from ansible.module_utils._slurmwright.process import INSTALLER_SECONDS
from ansible.module_utils._slurmwright.system import Failed, has_rpm, read_text, run
from ansible.module_utils.basic import AnsibleModule

_SOURCES = (
    "apt/sources.list",
    "apt/sources.list.d/*.list",
    "apt/sources.list.d/*.sources",
    "yum.repos.d/*.repo",
)


class Options(TypedDict):
    pass


def _complaint() -> str:
    command = (
        ("dnf", "--quiet", "--assumeyes", "--refresh", "makecache") if has_rpm() else ("apt-get", "update")
    )
    deadline = time.monotonic() + INSTALLER_SECONDS
    while True:
        with package_tools().lock():
            pass
        try:
            run(*command, timeout=INSTALLER_SECONDS)
        except Failed as failure:
            # apt's lists have a lock of their own, for which it never waits.
            if "Could not get lock" not in failure.err or time.monotonic() > deadline:
                errors = re.findall(r"(?m)^(?:E|Error): (.*)", failure.err)
                return " ".join(dict.fromkeys(errors)) or failure.complaint
            time.sleep(2)
        else:
            return ""


def _files_behind(complaint: str) -> list[Path]:
    """apt names a source by its file or its address, and dnf by its id."""
    found = []
    for path in sorted(path for glob in _SOURCES for path in Path("/etc").glob(glob)):
        text = re.sub(
            r"(?m)^\s*#.*|//[^/\s]*@", lambda hit: "//" * hit[0].endswith("@"), read_text(path) or ""
        )
        names = [f"'{name}'" for name in re.findall(r"(?m)^\[(.+)\]", text)]
        names += [address.rstrip("/") for address in re.findall(r"\b(?:https?:/|file:/*)(/[^\s\]]+)", text)]
        found += [path] * any(name in complaint for name in (f"{path} ", *names))
    return found


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(argument_spec={})
    complaint = _complaint()
    if not complaint:
        module.exit_json(changed=False, broken="")
    files = _files_behind(complaint)
    theirs = [path for path in files if not path.name.startswith("slurmwright")]
    source = (
        f"The package source in {' or '.join(map(str, theirs or files))}" if files else "A package source"
    )
    message = f"{source} is broken: {without_passwords(complaint)[:600]}"
    if files and not theirs:
        module.fail_json(msg=f"{message}\n  Fix: Check its address and its key in the inventory.")
    module.exit_json(changed=False, broken=message)


if __name__ == "__main__":
    main()

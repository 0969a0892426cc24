#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_apt_components
short_description: Turn on further Debian components, such as non-free
description: They come from whichever Debian mirrors the host already uses.
options:
  components:
    description: The components that are needed.
    type: list
    elements: str
    required: true
"""

from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.apt.components import stanzas
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import MARKER, read_text
from ansible.module_utils.basic import AnsibleModule

_OURS = Path("/etc/apt/sources.list.d/slurmwright-debian.sources")


class Options(TypedDict):
    components: list[str]


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"components": {"type": "list", "elements": "str", "required": True}},
        supports_check_mode=True,
    )
    wanted = "\n".join([f"{MARKER}\n", *stanzas(module.params["components"], "Debian", str(_OURS))])
    changed = read_text(_OURS) != wanted
    if changed and not module.check_mode:
        write_atomically(_OURS, wanted.encode(), 0o644)
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()

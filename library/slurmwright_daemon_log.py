#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_daemon_log
short_description: Return a daemon's last errors
description: They come from its log file and from the journal.
options:
  name:
    description: The systemd unit.
    type: str
    required: true
  log_file:
    description: Its log.
    type: str
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.daemon_logs import last_words
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    name: str
    log_file: str | None


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"name": {"type": "str", "required": True}, "log_file": {"type": "str"}},
        supports_check_mode=True,
    )
    module.exit_json(changed=False, lines=last_words(module.params["name"], module.params["log_file"]))


if __name__ == "__main__":
    main()

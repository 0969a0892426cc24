#!/usr/bin/python
"""Returns a daemon's last complaints."""

from __future__ import annotations

from ansible.module_utils._slurmwright.daemon_logs import last_words
from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        argument_spec={"name": {"type": "str", "required": True}, "log_file": {"type": "str"}},
        supports_check_mode=True,
    )
    module.exit_json(changed=False, lines=last_words(module.params["name"], module.params["log_file"]))


if __name__ == "__main__":
    main()

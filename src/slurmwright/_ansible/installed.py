"""The lookup behind a site folder's playbooks, which also tells Ansible where our roles and plugins are."""

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.loader import add_all_plugin_dirs
from ansible.plugins.lookup import LookupBase

from slurmwright._base import automation
from slurmwright._site_folder import installed


class PlaybookLookup(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], format: int = 1) -> list[str]:
        known = installed.playbooks()
        if format > installed.FORMAT or not known.keys() >= set(terms):
            raise AnsibleError(
                f"This Slurmwright has no playbook {', '.join(terms)} of format {format}. "
                "Fix: Upgrade the package to the release that made this site folder."
            )
        home = automation.HOME
        add_all_plugin_dirs(str(home))
        # First, so that a role named munge from Galaxy does not stand in for ours.
        constants.DEFAULT_ROLES_PATH.insert(0, str(home / "roles"))
        return [str(known[name]) for name in terms]

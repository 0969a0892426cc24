"""The lookup behind a site folder's playbooks, which also tells Ansible where our roles and plugins are."""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import add_all_plugin_dirs
from ansible.plugins.lookup import LookupBase

from slurmwright._ansible.role_search import put_our_roles_first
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
        add_all_plugin_dirs(str(automation.HOME))
        put_our_roles_first()
        return [str(known[name]) for name in terms]

"""The lookup `_hosts_with_work`: the hosts for which a play of site.yml would do anything.

Ansible takes several milliseconds to find that one role has no work on one host. This asks each role's own
skip condition, the `when` of its first `meta: end_role`, once for all hosts that are alike. What it cannot
answer counts as work, and the roles still ask for themselves in the play.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.lookup import LookupBase
from ansible.template import Templar

from slurmwright._ansible.variables import plain

_SAME_FOR_ALL = {"_slurm_inventory", "_slurm_hosts", "_slurm_cluster", "ansible_check_mode", "groups"}
_JINJA = re.compile(r"(?s)\{[{%].*?[%}]\}(?!\})")


class HostsWithWorkLookup(LookupBase):
    # Otherwise an undefined variable in a condition would raise before its `default` is applied.
    accept_lazy_markers = True

    def run(
        self, terms: list[str], variables: dict[str, Any], followers: bool = False, everyone: bool = False
    ) -> list[Any]:
        """The term is the play's `hosts`. Followers only follow Slurm's config, and are not prepared."""
        hostvars = variables["hostvars"]
        present = {
            host for host in variables["ansible_play_hosts"] if "_slurm_stopped" not in hostvars.raw_get(host)
        }
        plans = {
            host: plan
            for host, plan in plain(variables["_slurm_hosts"]["plan"]["hosts"]).items()
            if host in present and (followers or not plan["is_follower"])
        }
        # Some host must be there for the tasks that run once, and to go on if the only one with work dies.
        chosen = [host for host, plan in plans.items() if plan["rank"] != "other"] or list(plans)[:1]
        others = [host for host in plans if host not in chosen]
        folder = Path(variables["playbook_dir"])
        play = next(
            play for play in _load(self._loader, folder / "site.yml") if play.get("hosts") == terms[0]
        )
        conditions = None if everyone else skip_conditions(play["tasks"], folder / "roles", self._loader)
        if conditions is None:
            return chosen + others
        callers_own = hostvars.raw_get(variables["inventory_hostname"])
        shared = {name: value for name, value in variables.items() if name not in callers_own}
        shared |= play.get("vars", {})
        for host in others:
            own = hostvars.raw_get(host)
            if not all(skip.holds(self._templar, shared, own, plans[host]) for skip in conditions):
                chosen.append(host)
        return chosen


class SkipCondition:
    def __init__(self, role: Path, when: list[str], variables: dict[str, Any]) -> None:
        self._role = role.name
        self._when = when
        self._variables = variables | {"role_path": str(role), "ansible_search_path": [str(role)]}
        self._words = _words_in(when, variables, role)
        self._answers: dict[str, bool] = {}

    def holds(
        self, templar: Templar, shared: Mapping[str, Any], own: Mapping[str, Any], plan: dict[str, Any]
    ) -> bool:
        """The condition sees no more of the host's plan than goes into the key of its answer."""
        part = {key: value for key, value in plan.items() if key in self._words}
        part["settled"] = {role: kept for role, kept in plan["settled"].items() if role == self._role}
        is_personal = any(name in own for name in self._words - _SAME_FOR_ALL - {"group_names"})
        groups = own["group_names"] if "group_names" in self._words else None
        key = str(own["inventory_hostname"]) if is_personal else json.dumps([part, groups])
        if key not in self._answers:
            variables = {**shared, **own, **self._variables, "_slurm_host": part}
            templar = templar.copy_with_new_env(available_variables=variables)
            try:
                self._answers[key] = all(map(templar.evaluate_conditional, self._when))
            except AnsibleError:
                # Such as under --tags, when a stage of the plan has not run.
                self._answers[key] = False
        return self._answers[key]


def skip_conditions(tasks: list[Any], roles: Path, loader: DataLoader) -> list[SkipCondition] | None:
    """One for each entry that does something on each host. None if such an entry has no condition."""
    conditions = []
    for entry in _outside_rescue(tasks):
        imported = entry.get("ansible.builtin.import_role")
        if imported is None:
            return None
        role = roles / imported["name"]
        listed = _load(loader, role / "tasks" / f"{imported.get('tasks_from', 'main')}.yml")
        first = next((task for task in listed if task.get("run_once") is not True), None)
        if first is None:
            continue
        if first.get("ansible.builtin.meta") != "end_role" or "when" not in first:
            return None
        when = first["when"] if isinstance(first["when"], list) else [first["when"]]
        path = role / "vars/main.yml"
        variables = (_load(loader, path) if path.exists() else {}) | entry.get("vars", {})
        conditions.append(SkipCondition(role, when, variables | first.get("vars", {})))
    return conditions


def _outside_rescue(tasks: list[Any]) -> Iterator[Any]:
    for task in tasks:
        yield from _outside_rescue(task["block"] + task.get("always", [])) if "block" in task else [task]


def _words_in(when: list[str], variables: dict[str, Any], role: Path) -> frozenset[str]:
    """Every name that the condition might read: its own, and those in the role's variables and templates."""
    code = [*when, *(found for text in _texts_in(variables) for found in _JINJA.findall(text))]
    lenders = re.findall(r"""role=['"](\w+)""", " ".join(code))
    for path in (path for name in (role.name, *lenders) for path in role.with_name(name).glob("templates/*")):
        code += _JINJA.findall(path.read_text("utf-8"))
    return frozenset(re.findall(r"\w+", " ".join(code)))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)


def _load(loader: DataLoader, path: Path) -> Any:
    """Without a copy, so nothing may change what this returns."""
    return loader.load_from_file(str(path), unsafe=True, trusted_as_template=True)

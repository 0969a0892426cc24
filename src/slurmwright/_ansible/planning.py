"""The action behind `_slurm_plan`. It runs once a stage, on the control machine, and changes nothing."""

import base64
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from slurmwright._ansible.loading import load_inventory
from slurmwright._ansible.variables import plain, read_inventory
from slurmwright._hosts.first_round import plan_hosts, plan_probe
from slurmwright._hosts.second_round import plan_cluster
from slurmwright._hosts.survey import Probe, take_survey
from slurmwright._model.faults import Refusal, Report
from slurmwright._model.inventory import concerns_us
from slurmwright._model.site import Site, read_site


class PlanAction(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        stages = ["inventory", "hosts", "munge_key", "cluster"]
        _, args = self.validate_argument_spec({"stage": {"required": True, "choices": stages}})
        try:
            return {"changed": False} | self._plan(args["stage"], task_vars or {})
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}

    def _plan(self, stage: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        report = Report()
        if stage == "inventory":
            load_inventory(plain(task_vars["ansible_inventory_sources"]), self._loader, report)
        inventory = read_inventory(
            task_vars["groups"], task_vars["hostvars"], report, self._play_variables(task_vars)
        )
        site = read_site(inventory, None, report)
        report.raise_if_refused()
        if stage == "munge_key":
            return {"content": base64.b64encode(site.munge_key or b"").decode()}
        if stage == "inventory":
            # Ansible removes its local folder when the run ends.
            return {
                "plan": plan_probe(site),
                "scratch": constants.DEFAULT_LOCAL_TMP,
                "warnings": report.warnings,
            }

        already_shown = report.warnings
        survey = take_survey(site, *_probe_results(site, task_vars), report)
        if stage == "hosts":
            plan = plan_hosts(inventory, site, survey, report)
        else:
            plan = plan_cluster(site, survey, self._task.check_mode, report)
        return {"plan": plan, "warnings": [line for line in report.warnings if line not in already_shown]}

    def _play_variables(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Variables that a playbook which imports ours has set, and which hostvars therefore lacks."""
        own = task_vars["hostvars"].raw_get(task_vars["inventory_hostname"])
        names = [name for name in task_vars if name not in own and concerns_us(name)]
        return {name: plain(self._templar.template(task_vars[name])) for name in names}


def _probe_results(site: Site, task_vars: dict[str, Any]) -> tuple[dict[str, Probe], set[str]]:
    """Each host's latest probe, as the roles preflight and hardware register it, and the hosts in --limit."""
    results = {}
    for host in site.members:
        registered = task_vars["hostvars"].raw_get(host)
        for name in ("_slurm_probe", "_slurm_hardware_probe"):
            if name in registered and not registered[name].get("skipped"):
                results[host] = plain(registered[name])
    limit = set(results)
    if not task_vars["_slurm_controller_probe"].get("skipped"):
        results[site.controller] = plain(task_vars["_slurm_controller_probe"])
    return results, limit

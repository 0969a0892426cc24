"""The action behind `_slurm_plan`. It runs once a stage, on the control machine, and changes nothing."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from slurmwright._ansible.loading import load_inventory
from slurmwright._ansible.variables import plain, read_inventory, refuse_lasting_switches
from slurmwright._base.faults import Refusal, Report
from slurmwright._base.inventory import Inventory, concerns_us
from slurmwright._cluster.run_options import Request, read_request
from slurmwright._cluster.site import Site, read_site
from slurmwright._cluster.survey import Probe, take_survey
from slurmwright._doctor import diagnosis
from slurmwright._doctor.case import open_case
from slurmwright._features.accounting.plan import associations
from slurmwright._features.backup import plan as backups
from slurmwright._features.login.plan import access
from slurmwright._features.munge.plan import key as munge
from slurmwright._run.configure import plan_cluster
from slurmwright._run.prepare import plan_followers, plan_hosts, plan_probe, private_files_for
from slurmwright._site_folder.commits import check_clone

_STAGES = [
    *("inventory", "followers", "hosts", "cluster"),
    *("rotation", "examination", "diagnosis", "backup_copy", "restore"),
]
# Their results are for tasks with no_log alone.
_SECRETS = ["munge_key", "database_password", "private_files"]
# The names that the roles register a host's probes under, the latest last.
_PROBES = ("_slurm_probe", "_slurm_follower_probe", "_slurm_hardware_probe")


class PlanAction(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec({"stage": {"required": True, "choices": _STAGES + _SECRETS}})
        try:
            return {"changed": False} | self._plan(args["stage"], task_vars or {})
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}

    def _plan(self, stage: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        report = Report()
        if stage == "inventory":
            load_inventory(plain(task_vars["ansible_inventory_sources"]), self._loader, report)
        inventory = read_inventory(
            task_vars["groups"], task_vars["hostvars"], self._loader, report, self._play_variables(task_vars)
        )
        refuse_lasting_switches(inventory, self._task.get_variable_manager().extra_vars, report)
        site = read_site(inventory, None, report)
        playbook = str(task_vars.get("_slurm_playbook", "site"))
        # A site's own playbook may well have a variable of this name for something else.
        named = (
            None if playbook in ("site", "restore") else plain(self._templar.template(task_vars.get("nodes")))
        )
        request = read_request(playbook, named, inventory.groups, report)
        report.raise_if_refused()
        if stage == "munge_key":
            return {"content": base64.b64encode(site.munge_key or b"").decode()}
        if stage == "database_password":
            return {"content": site.accounting and site.accounting.password}
        if stage == "private_files":
            paths = private_files_for(site, str(task_vars["inventory_hostname"]))
            return {"content": {path: site.files.private[path] for path in paths}}
        if stage == "backup_copy":
            backups.check_archive(str(task_vars["_backup_copy"]["dest"]), "slurm_backup_to", report)
            return {}
        if stage == "inventory":
            # Ansible removes its local folder when the run ends.
            return {
                "plan": plan_probe(site, request),
                "scratch": constants.DEFAULT_LOCAL_TMP,
                "warnings": report.warnings,
            }
        already_shown = report.warnings
        plan = self._plan_from_probes(stage, inventory, site, request, task_vars, report)
        return {"plan": plan, "warnings": [line for line in report.warnings if line not in already_shown]}

    def _plan_from_probes(
        self,
        stage: str,
        inventory: Inventory,
        site: Site,
        request: Request,
        task_vars: dict[str, Any],
        report: Report,
    ) -> dict[str, Any]:
        results, limit = _probe_results(site, task_vars, stage)
        if stage == "examination":
            return diagnosis.plan_examination(open_case(site, results, limit, {}))
        if stage == "diagnosis":
            case = open_case(site, results, limit, _registered(site, task_vars, "_slurm_examination"))
            return diagnosis.diagnose(case, plain(task_vars.get("_doctor_jobs", {})))
        site, survey = take_survey(site, request, results, limit, report)
        tags = plain(task_vars["ansible_run_tags"])
        # Jobs come and go during a run, so the first round decides.
        waits = (
            task_vars["_slurm_hosts"]["plan"]["adoption_waits"]
            if stage == "cluster"
            else access.why_adoption_waits(site, survey, tags)
        )
        site = access.without_adoption(site) if waits else site
        if stage == "followers":
            return plan_followers(site, survey)
        if stage == "rotation":
            return munge.plan_rotation(site, survey, report)
        if stage == "restore":
            return backups.plan_restore(site, survey, report)
        if stage == "hosts":
            associations.check_tags(site, survey, tags, report)
            source = Path(task_vars["ansible_inventory_sources"][0]).resolve()
            clone = check_clone(source, survey.live["applied"], site.operations.allow_older_commit, report)
            plan = plan_hosts(inventory, site, survey, report)
            if waits:
                report.warn("slurm_ssh_adopt", access.ADOPTION_WAITS.format(why=waits))
            return plan | {"adoption_waits": waits, "applied": asdict(clone), "clone": str(clone)}
        return plan_cluster(site, survey, self._task.check_mode, report)

    def _play_variables(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Variables that a playbook which imports ours has set, and which hostvars therefore lacks."""
        own = task_vars["hostvars"].raw_get(task_vars["inventory_hostname"])
        names = [name for name in task_vars if name not in own and concerns_us(name)]
        return {name: plain(self._templar.template(task_vars[name])) for name in names}


def _registered(site: Site, task_vars: dict[str, Any], *names: str) -> dict[str, Probe]:
    """For each host, the last of these results that it has."""
    results = {}
    for host in site.members:
        registered = task_vars["hostvars"].raw_get(host)
        found = [
            registered[name] for name in names if not registered.get(name, {"skipped": True}).get("skipped")
        ]
        if found:
            results[host] = plain(found[-1])
    return results


def _probe_results(site: Site, task_vars: dict[str, Any], stage: str) -> tuple[dict[str, Probe], set[str]]:
    """Each host's latest probe, and the hosts in --limit."""
    # A rotation has just looked again, maybe after remove_node.yml's own run.
    results = _registered(site, task_vars, *_PROBES[:1] if stage == "rotation" else _PROBES)
    if stage == "cluster":
        groups, present = task_vars["groups"], set(task_vars["ansible_play_hosts"])
        for host in {*groups.get("_slurm_reached", ()), *groups.get("_slurm_followers", ())} - present:
            results[host] = {"unreachable": True}
        missed = _registered(site, task_vars, "_slurm_bystander")
        results |= {host: result for host, result in missed.items() if result.get("unreachable")}
    limit = set(results)
    if not task_vars["_slurm_controller_probe"].get("skipped"):
        results[site.controller] = plain(task_vars["_slurm_controller_probe"])
    if stage == "cluster" and "jobs" in task_vars.get("_slurm_change", {}):
        results[site.controller]["controller"]["jobs"] = plain(task_vars["_slurm_change"]["jobs"])
    return results, limit

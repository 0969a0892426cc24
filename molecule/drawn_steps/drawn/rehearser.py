"""Plans an edit as a run would, and calls the rehearsal's module on the controller without Ansible."""

import io
import json
import shlex
import tarfile
import uuid
from pathlib import Path

import ansible.module_utils

from drawn.site import PROJECT
from slurmwright._base.faults import Report
from slurmwright._base.inventory import GROUPS, Inventory
from slurmwright._cluster.run_options import read_request
from slurmwright._cluster.survey import take_survey
from slurmwright._run.configure import plan_cluster
from slurmwright._run.read_site import read_site

_CODE = "/srv/drawn/code"
_LONGEST = 300


class Rehearser:
    def __init__(self, site):
        self._site = site
        self._ship_the_module()
        probes = site.folder / "probes.json"
        run = site.play(Path(__file__).with_name("probe.yml"), probes_to=str(probes))
        assert run.ok, run.complaint
        self._probes = probes.read_text()

    def _ship_the_module(self):
        parts = {
            "ansible/module_utils": Path(ansible.module_utils.__file__).parent,
            "ansible/module_utils/_slurmwright": PROJECT / "module_utils/_slurmwright",
            "rehearse.py": PROJECT / "library/slurmwright_rehearse.py",
        }
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
            for name, path in parts.items():
                archive.add(path, name, filter=lambda entry: None if "__pycache__" in entry.name else entry)
        hosts = self._site.hosts
        hosts.output(f"rm -rf {_CODE} && mkdir -p {_CODE}/ansible && touch {_CODE}/ansible/__init__.py")
        hosts.docker.put_archive(hosts.container("node0"), _CODE, packed.getvalue())

    def plan(self, variables, **extra):
        """The plan of the change. Raises the product's Refusal."""
        listed, report = self._site.inventory(variables), Report()
        groups = {group: list(listed[group]["hosts"]) for group in GROUPS if group in listed}
        shared = {name: value for name, value in listed["all"]["vars"].items() if name.startswith("slurm_")}
        own = {
            host: shared | listed["all"]["hosts"].get(host, {}) | extra
            for hosts in groups.values()
            for host in hosts
        }
        site, request = (
            read_site(Inventory(groups, own), None, report),
            read_request("site", None, groups, report),
        )
        report.raise_if_refused()
        site, survey = take_survey(site, request, json.loads(self._probes), set(own), report)
        return plan_cluster(site, survey, False, report)["change"]

    def rehearse(self, plan):
        """The module's result, or None and what it printed if it gave none."""
        arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {"plan": plan, "run": str(uuid.uuid4())}})
        call = f"printf %s {shlex.quote(arguments)} | python3 {_CODE}/rehearse.py"
        status, printed = self._site.hosts.run(call, seconds=_LONGEST)
        try:
            return json.loads(printed), printed
        except ValueError:
            return None, f"status {status}: {printed[-800:]}"

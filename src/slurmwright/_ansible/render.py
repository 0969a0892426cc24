"""`slurmwright render`: checks an inventory and writes Slurm's files, contacting no host."""

import gc
from pathlib import Path

import ansible.vars.manager
from ansible import constants
from ansible.cli import CLI
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.vars.clean import clean_facts
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

from slurmwright._ansible.loading import load_inventory, refuse_unreadable
from slurmwright._ansible.variables import read_inventory, refuse_lasting_switches
from slurmwright._base.faults import Report, name_hosts
from slurmwright._base.inventory import COMPUTE, Inventory
from slurmwright._base.release import Release
from slurmwright._base.templating import MARKER
from slurmwright._cluster.cluster import build_cluster, left_to_detection
from slurmwright._cluster.render_conf import render_files
from slurmwright._cluster.setting_warnings import warn_of_unworkable
from slurmwright._run.read_site import read_site
from slurmwright._run.variables import SECRETS, name_unread


def render(
    sources: list[str], release: Release, folder: Path, vault_files: list[str], ask_vault: bool
) -> list[str]:
    """Returns the lines to show."""
    report = Report()
    inventory = _read(sources, vault_files, ask_vault, report)
    site = read_site(inventory, release, report)
    report.raise_if_refused()
    cluster = build_cluster(site, release, {}, report)
    warn_of_unworkable(site, cluster, report)
    files = render_files(cluster)
    for path in map(folder.joinpath, files):
        if path.exists() and not path.read_bytes().startswith(MARKER.encode()):
            report.refuse(str(path), "it exists, and Slurmwright did not write it", "Choose another folder.")
    report.raise_if_refused()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    return [
        *(f"Warning: {warning}" for warning in report.warnings),
        *name_unread(inventory),
        *(
            f"Left to detection: {what} of {name_hosts(hosts)}"
            for what, hosts in left_to_detection(site).items()
        ),
        f"Wrote {', '.join(files)} for Slurm {release} to {folder}",
    ]


def compute_nodes(sources: list[str]) -> list[str]:
    report = Report()
    init_plugin_loader()
    groups = load_inventory(sources, DataLoader(), report).get_groups_dict()
    report.raise_if_refused()
    return [str(host) for host in groups.get(COMPUTE, ())]


def _read(sources: list[str], vault_files: list[str], ask_vault: bool, report: Report) -> Inventory:
    # A large inventory is a million lasting objects, which Python would keep searching for garbage.
    gc.set_threshold(100_000)
    init_plugin_loader()
    # For each host, Ansible would list its plugin folders just to clean an empty set of facts.
    ansible.vars.manager.clean_facts = lambda facts: facts and clean_facts(facts)
    loader = DataLoader()
    try:
        secrets = CLI.setup_vault_secrets(
            loader, list(constants.DEFAULT_VAULT_IDENTITY_LIST), vault_files, ask_vault, auto_prompt=False
        )
        manager = load_inventory(sources, loader, report)
        hostvars = HostVars(manager, VariableManager(loader, manager), loader)
        unread = () if secrets else SECRETS
        inventory = read_inventory(
            sources, manager.get_groups_dict(), hostvars, loader, report, unread=unread
        )
        refuse_lasting_switches(inventory, (), report)
        return inventory
    except AnsibleError as error:
        refuse_unreadable("group_vars or host_vars", error, report)
        raise report.refusal() from None

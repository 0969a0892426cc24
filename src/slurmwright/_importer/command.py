"""`slurmwright import`."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from slurmwright._base.faults import Refusal, Report
from slurmwright._base.inventory import COMPUTE, CONTROLLER, Inventory
from slurmwright._base.release import KNOWN
from slurmwright._base.templating import MARKER
from slurmwright._cluster.cluster import build_cluster
from slurmwright._cluster.members import short_name
from slurmwright._features.accounting.settings import enforces
from slurmwright._features.site_files.settings import NO_INVENTORY, read_text
from slurmwright._importer import (
    accounts,
    controllers,
    database,
    gres,
    layout,
    nodes,
    partitions,
    reservations,
    settings,
    site_files,
)
from slurmwright._importer.layout import Layout, Template
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Source, Statement, fault
from slurmwright._run.read_site import read_site

_RECORDS = ("nodename", "partitionname", "nodeset", "downnodes", "frontendname")
_LEFT_ALONE = {
    "slurm_manage_hosts_file": "list the members in /etc/hosts",
    "slurm_manage_time": "run a time daemon",
    "slurm_manage_firewall": "add rules to ufw or firewalld",
    "slurm_ssh_adopt": "let users log in only to the nodes where they have a job",
}
_HOSTS_HEADING = (
    "---\n# slurm.conf does not name login hosts. List them in a group slurm_login, so that they follow it.\n"
)
_VARIABLES_HEADING = (
    "---\n# A null keeps Slurm's own default in place of Slurmwright's. REPORT.txt lists those.\n"
)


class Listings(NamedTuple):
    """What sacctmgr and scontrol have printed."""

    accounts: Path | None = None
    qos: Path | None = None
    reservations: Path | None = None


_NO_LISTINGS = Listings()


def import_cluster(main: Path, folder: Path, listings: Listings) -> list[str]:
    """Returns the lines to show."""
    if folder.exists() or folder.is_symlink():
        raise Refusal(f"{folder} exists, and is not overwritten. Name a new folder.")
    if bool(listings.accounts) != bool(listings.qos):
        raise Refusal("--accounts and --qos go together, since an account names its QOS.")
    files, lines = inventory_files(main / "slurm.conf" if main.is_dir() else main, listings)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Built aside, so that the folder is there whole or not at all.
    with tempfile.TemporaryDirectory(prefix=".slurmwright-", dir=folder.parent) as scratch:
        draft = Path(scratch, "inventory")
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")
        draft.rename(folder)
    return [
        *lines,
        f"Wrote {folder}. To see what would change: ansible-playbook -i {folder} site.yml --check --diff",
    ]


def inventory_files(main: Path, listings: Listings = _NO_LISTINGS) -> tuple[dict[str, str], list[str]]:
    source, notes = Source(main), Notes()
    statements = source.read(main, "slurm")
    is_ours = source.text(main, str(main)).startswith(MARKER)
    found = nodes.read_nodes(statements, source, is_ours, notes)
    if not found and not any(statement.key.lower() == "maxnodecount" for statement in statements):
        raise fault(f"{main}:1", "it names no node", "Name the main file, with its includes beside it.")
    if not found:
        notes.add(
            Kind.LEFT,
            f"the nodes are dynamic, so the files name none. List the hosts in {COMPUTE}, in hosts.yml",
        )
    heads = controllers.read_controllers(statements, list(found), str(main), notes)
    gres.add_gres(found, statements, _beside(source, "gres"), source, notes)
    sets = partitions.read_sets(statements, found, source, notes)
    queues = partitions.read_partitions(statements, found, sets, source, notes)
    if any(statement.key.lower() == "frontendname" for statement in statements):
        notes.add(Kind.LEFT, "FrontendName was not copied: front-end mode is not supported")
    laid_out = Layout(found, heads, sets)
    variables = _variables(statements, source, heads, bool(listings.accounts), notes)
    partitions.drop_idle_preemption(queues, variables["slurm_config"].get("PreemptType"), notes)
    variables |= {"slurm_partitions": {name: laid_out.partition(own) for name, own in queues.items()}}
    variables |= _from_listings(listings, variables, {COMPUTE: list(found)}, source, notes)
    copies = site_files.find_files(variables["slurm_config"], source.folder, notes)
    if found:
        _check(
            main, found, heads, laid_out, variables | {"slurm_files": {n: str(c) for n, c in copies.items()}}
        )
    places = {name: f"files/{name.lstrip('/')}" for name in copies}
    variables["slurm_files"] = {
        name: Template(f"{{{{ inventory_dir }}}}/{at}") for name, at in places.items()
    }
    brought = {places[name]: read_text(copy) for name, copy in copies.items()}
    brought |= (
        {f"files/{NO_INVENTORY}": "This folder holds slurm_files, and no inventory.\n"} if copies else {}
    )
    for remark in source.remarks:
        notes.add(Kind.LEFT, remark)
    lines = [
        f"Imported {len(found):,} nodes of {len(laid_out.kinds)} kinds, and {len(queues)} partitions.",
        *notes.lines(),
    ]
    return {
        **brought,
        "hosts.yml": _HOSTS_HEADING + layout.dump(laid_out.hosts()).replace(": null\n", ":\n"),
        "group_vars/all.yml": _VARIABLES_HEADING + "\n".join(map(layout.dump, _paragraphs(variables))),
        "REPORT.txt": "".join(f"{line}\n" for line in lines),
    }, lines


def _beside(source: Source, section: str) -> list[Statement]:
    path = source.folder / f"{section}.conf"
    return source.read(path, section) if path.exists() else []


def _variables(
    statements: list[Statement], source: Source, heads: dict[str, str], has_accounts: bool, notes: Notes
) -> dict[str, Any]:
    plain = [each for each in statements if each.key.lower() not in (*_RECORDS, *controllers.KEYS)]
    config = settings.read_config(plain, notes)
    cgroup = settings.read_cgroup(_beside(source, "cgroup"), notes)
    of_database = database.take_database_over(config, source, notes) if has_accounts else {}
    if "slurmdbd" in (config.get("AccountingStorageType") or ""):
        notes.add(
            Kind.STAYS, "slurmdbd.conf, and the accounts, users and QOS, unless you import with --accounts"
        )
    head, address = next(iter(heads.items()))
    if address:
        config = {"SlurmctldHost": f"{short_name(head)}({address})"} | config
    if not (name := config.pop("ClusterName", None)):
        notes.add(Kind.LEFT, "there is no ClusterName, so it becomes cluster")
    variables = {"slurm_cluster_name": (name or "cluster").lower(), "slurm_take_over": True}
    off = dict(_LEFT_ALONE)
    if "enable_configless" not in (config.get("SlurmctldParameters") or "").lower():
        off["slurm_configless"] = "let the nodes fetch their files from the controller"
    rules = ["AccountingStorageEnforce", "JobSubmitPlugins", "Prolog", "PrologSlurmctld"]
    if any(map(config.get, rules)) or (config.get("SlurmUser"), config.get("DisableRootJobs")) == (
        "root",
        "YES",
    ):
        off["slurm_test_jobs"] = "run test jobs as the SlurmUser, which the site's rules may reject"
    for variable, effect in off.items():
        notes.add(Kind.DEFAULTS, f"{variable}: {effect}")
    return {
        **variables,
        **dict.fromkeys(off, False),
        **of_database,
        "slurm_config": layout.as_typed("slurm", config),
        "slurm_cgroup_config": layout.as_typed("cgroup", cgroup),
    }


def _from_listings(
    listings: Listings, variables: dict[str, Any], groups: dict[str, list[str]], source: Source, notes: Notes
) -> dict[str, Any]:
    config, found = variables["slurm_config"], {}
    if listings.accounts and listings.qos:
        qos = accounts.read_qos(listings.qos, config.get("PreemptType") == "preempt/qos", source, notes)
        name = variables["slurm_cluster_name"]
        found["slurm_qos"] = qos
        found["slurm_accounts"] = accounts.read_accounts(
            listings.accounts, name, {"normal", *qos}, list(variables["slurm_partitions"]), source, notes
        )
    if listings.reservations:
        is_enforced = enforces({key: str(value or "") for key, value in config.items()})
        found["slurm_reservations"] = reservations.read_reservations(
            listings.reservations, groups, list(variables["slurm_partitions"]), is_enforced, source, notes
        )
    return found


def _paragraphs(variables: dict[str, Any]) -> list[dict[str, Any]]:
    switches = {name: value for name, value in variables.items() if not isinstance(value, dict)}
    return [switches, *({name: value} for name, value in variables.items() if value and name not in switches)]


def _check(
    main: Path,
    found: dict[str, nodes.Node],
    heads: dict[str, str],
    laid_out: Layout,
    variables: dict[str, Any],
) -> None:
    """No inventory is written that `render` would refuse."""
    groups = {CONTROLLER: list(heads), COMPUTE: list(found)} | laid_out.kinds
    groups |= {name: list(members) for name, members in laid_out.sets.items()}
    own = {
        name: {"slurm_node": node.settings, "slurm_gpus": node.gpus, "slurm_gres": node.other_gres}
        for name, node in found.items()
    }
    head, report = next(iter(heads)), Report()
    given: dict[str, dict[str, Any]] = {name: {} for name in heads} | own
    site = read_site(Inventory(groups, given | {head: given[head] | variables}), None, report)
    if not report.has_faults:
        build_cluster(site, KNOWN[0], {}, report)
    if report.has_faults:
        raise Refusal(f"Nothing was imported: an inventory cannot say what {main} does. {report.refusal()}")

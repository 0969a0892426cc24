"""`slurmwright import`."""

import tempfile
from pathlib import Path
from typing import Any

from slurmwright._base.faults import Refusal, Report
from slurmwright._base.inventory import COMPUTE, CONTROLLER, Inventory
from slurmwright._base.release import KNOWN
from slurmwright._base.templating import MARKER
from slurmwright._cluster.cluster import build_cluster
from slurmwright._cluster.members import short_name
from slurmwright._importer import controllers, gres, layout, nodes, partitions, settings
from slurmwright._importer.layout import Layout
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


def import_cluster(main: Path, folder: Path) -> list[str]:
    """Returns the lines to show."""
    if folder.exists() or folder.is_symlink():
        raise Refusal(f"{folder} exists, and is not overwritten. Name a new folder.")
    files, lines = inventory_files(main / "slurm.conf" if main.is_dir() else main)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Built aside, so that the folder is there whole or not at all.
    with tempfile.TemporaryDirectory(prefix=".slurmwright-", dir=folder.parent) as scratch:
        draft = Path(scratch, "inventory")
        (draft / "group_vars").mkdir(parents=True)
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8")
        draft.rename(folder)
    return [
        *lines,
        f"Wrote {folder}. To see what would change: ansible-playbook -i {folder} site.yml --check --diff",
    ]


def inventory_files(main: Path) -> tuple[dict[str, str], list[str]]:
    source, notes = Source(main), Notes()
    statements = source.read(main, "slurm")
    is_ours = source.text(main, str(main)).startswith(MARKER)
    found = nodes.read_nodes(statements, source, is_ours, notes)
    if not found:
        raise fault(f"{main}:1", "it names no node", "Name the main file, with its includes beside it.")
    heads = controllers.read_controllers(statements, list(found), str(main), notes)
    gres.add_gres(found, statements, _beside(source, "gres"), source, notes)
    sets = partitions.read_sets(statements, found, source, notes)
    queues = partitions.read_partitions(statements, found, sets, source, notes)
    if any(statement.key.lower() == "frontendname" for statement in statements):
        notes.add(Kind.LEFT, "FrontendName was not copied: front-end mode is not supported")
    laid_out = Layout(found, heads, sets)
    variables = _variables(statements, source, heads, notes)
    partitions.drop_idle_preemption(queues, variables["slurm_config"].get("PreemptType"), notes)
    variables |= {"slurm_partitions": {name: laid_out.partition(own) for name, own in queues.items()}}
    _check(main, found, heads, laid_out, variables)
    for remark in source.remarks:
        notes.add(Kind.LEFT, remark)
    lines = [
        f"Imported {len(found):,} nodes of {len(laid_out.kinds)} kinds, and {len(queues)} partitions.",
        *notes.lines(),
    ]
    return {
        "hosts.yml": _HOSTS_HEADING + layout.dump(laid_out.hosts()).replace(": null\n", ":\n"),
        "group_vars/all.yml": _VARIABLES_HEADING + "\n".join(map(layout.dump, _paragraphs(variables))),
        "REPORT.txt": "".join(f"{line}\n" for line in lines),
    }, lines


def _beside(source: Source, section: str) -> list[Statement]:
    path = source.folder / f"{section}.conf"
    return source.read(path, section) if path.exists() else []


def _variables(
    statements: list[Statement], source: Source, heads: dict[str, str], notes: Notes
) -> dict[str, Any]:
    plain = [each for each in statements if each.key.lower() not in (*_RECORDS, *controllers.KEYS)]
    config = settings.read_config(plain, notes)
    cgroup = settings.read_cgroup(_beside(source, "cgroup"), notes)
    settings.note_files(config, source.folder, notes)
    head, address = next(iter(heads.items()))
    if address:
        config = {"SlurmctldHost": f"{short_name(head)}({address})"} | config
    if not (name := config.pop("ClusterName", None)):
        notes.add(Kind.LEFT, "there is no ClusterName, so it becomes cluster")
    variables = {"slurm_cluster_name": (name or "cluster").lower(), "slurm_take_over": True}
    off = dict(_LEFT_ALONE)
    if "enable_configless" not in (config.get("SlurmctldParameters") or "").lower():
        off["slurm_configless"] = "let the nodes fetch their files from the controller"
    if any(
        config.get(key)
        for key in ("AccountingStorageEnforce", "JobSubmitPlugins", "Prolog", "PrologSlurmctld")
    ):
        off["slurm_test_jobs"] = "run test jobs as the user slurm, which the site's rules may reject"
    for variable, effect in off.items():
        notes.add(Kind.DEFAULTS, f"{variable}: {effect}")
    return {
        **variables,
        **dict.fromkeys(off, False),
        "slurm_config": layout.as_typed("slurm", config),
        "slurm_cgroup_config": layout.as_typed("cgroup", cgroup),
    }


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

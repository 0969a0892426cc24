"""What a take-over would lose of the hand-built hosts' own config files. The import saw only a copy."""

from collections.abc import Iterator

from slurmwright._base import hostlist
from slurmwright._base.faults import Report
from slurmwright._cluster import parse_conf
from slurmwright._cluster.change import name_changes
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm.keys import Settings

_SETTING = "slurm_take_over"
# Detection finds the rest of a GPU's line.
_NOT_DETECTED = ("Cores", "Links", "Flags")


def _files_of(survey: Survey, host: str) -> dict[str, str]:
    found = survey.probes[host].get("hand_built")
    if not found:
        return {}
    return {name: parse_conf.with_includes(text, found["includes"]) for name, text in found["config"].items()}


def check_nodes(survey: Survey, live: Cluster, planned: Cluster, report: Report) -> None:
    """Every node gets the same files, so a setting that only some have would go unnoticed."""
    for node in (node for node in planned.nodes if node.name in survey.probes):
        files = _files_of(survey, node.name)
        if "slurm.conf" not in files:
            continue
        own = parse_conf.read_files(files, live.release)
        for name, variable, sides in (
            ("slurm.conf", "slurm_config", [each.settings for each in (own, live, planned)]),
            ("cgroup.conf", "slurm_cgroup_config", [each.cgroup_settings for each in (own, live, planned)]),
        ):
            if keys := ", ".join(_of_its_own(*sides)):
                fix = f"Set it for all hosts in {variable}, or make the host's file like the controller's."
                report.refuse(_SETTING, f"its {name} differs from the controller's: {keys}", fix, [node.name])
        declared = {key for line in node.gpus for key in line}
        names = {"gpu", *(line.get("Name", "").lower() for line in node.other_gres)}
        if lost := ", ".join(
            sorted(set(_undetected(files.get("gres.conf", ""), node.name, declared, names)))
        ):
            fix = "Declare that in the host's slurm_gpus or slurm_gres, or take it out of the host's file."
            report.refuse(_SETTING, f"its gres.conf has {lost}, which would be lost", fix, [node.name])


def _of_its_own(own: Settings, live: Settings, planned: Settings) -> Iterator[str]:
    for key in own | live:
        if own.get(key) not in (live.get(key), planned.get(key)):
            yield f"{key}={own[key]}" if key in own else f"no {key}"


def _undetected(text: str, node: str, declared: set[str], names: set[str]) -> Iterator[str]:
    for line in parse_conf.read_gres_lines(text):
        if "Name" in line and node in hostlist.expand(line.get("NodeName", node)):
            if line["Name"].lower() not in names:
                yield f"Name={line['Name']}"
            elif line["Name"].lower() == "gpu":
                yield from (f"{key}=" for key in _NOT_DETECTED if key in line and key not in declared)


def check_database(site: Site, survey: Survey, report: Report) -> list[str]:
    """Returns what changes in slurmdbd.conf."""
    text = _files_of(survey, site.controller).get("slurmdbd.conf")
    if site.accounting is None or text is None:
        return []
    live, planned = parse_conf.read_plain("dbd", text), site.accounting.dbd_settings
    for key in (key for key in live | planned if key.startswith(("Purge", "Archive"))):
        if live.get(key, "").lower() != planned.get(key, "").lower():
            cause = f"the controller has {live.get(key, 'none')}, so the take-over may delete records"
            fix = "Give it the controller's value, or import again. A later run may change it."
            report.refuse(f"slurm_dbd_config.{key}", cause, fix)
    return [f"In slurmdbd.conf: Set {item}." for item in name_changes(live, planned)]

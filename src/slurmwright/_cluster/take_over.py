"""Checks that a hand-built cluster may be taken over, and can be with its jobs running."""

import hashlib
import json
import re
from fnmatch import fnmatch

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._cluster.members import LOCALHOST
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting import settings as accounting
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings

WAY_OVER = "docs/import.md shows the way over."

_SETTING = "slurm_take_over"
_WAYS = {
    "SlurmUser": "With no job running, give its state and logs to a user slurm, and set SlurmUser=slurm.",
    "AuthType": "With no job running, change it to auth/munge by hand.",
    "SlurmdUser": "With no job running, take the key out by hand.",
}


def location_record(prefix: str, config_folder: str) -> ManagedFile:
    """What module_utils/_slurmwright/location.py reads."""
    content = json.dumps({"format": 1, "prefix": prefix, "config": config_folder}) + "\n"
    return ManagedFile(path="/var/lib/slurmwright/slurm-location.json", content=content)


def hand_built_hosts(survey: Survey) -> list[str]:
    return [host for host, probe in survey.probes.items() if probe["slurm"]["has_foreign_config"]]


def check_take_over(site: Site, survey: Survey, live: Settings, report: Report) -> None:
    hand_built = hand_built_hosts(survey)
    _check_user(site, live, report)
    if site.controller == LOCALHOST and not (live["SlurmctldHost"] or survey.is_restoring):
        reached = survey.probes[LOCALHOST]["network"]["hostname"]
        cause = f"the machine that this run has reached, {reached}, has no cluster"
        report.refuse(
            _SETTING, cause, "Run on the cluster's machine, or set ansible_host and ansible_connection."
        )
    if hand_built and not site.takes_over:
        fix = "Write an inventory that takes it over with `slurmwright import`, or move the file away."
        report.refuse("slurm.conf", "Slurmwright did not write it", fix, hand_built)
        return
    # A node that fetches its files has none to know it by.
    for host in survey.probes if site.takes_over else ():
        found = survey.probes[host].get("hand_built")
        for cause, fix in found["obstacles"] if found else ():
            report.refuse(_SETTING, cause, fix, [host])
    if hand_built and not live["SlurmctldHost"]:
        cause = f"these hosts belong to a cluster, but {site.controller} has no slurm.conf of it"
        report.refuse(_SETTING, cause, "List that cluster's controller first.", hand_built)
    if site.controller in hand_built:
        _check_controller(site, survey, live, report)
        _check_database(site, survey, live, report)
        for host in survey.probes:
            _check_files(site, survey, host, report)


def _check_user(site: Site, live: Settings, report: Report) -> None:
    """Running steps and srun trust only the user that they began with."""
    found = live.get("SlurmUser", "root")
    if live["SlurmctldHost"] and found != site.slurm_user and found in config.FIXED["SlurmUser"]:
        cause = f"the cluster runs as {found}, and the inventory says {site.slurm_user}"
        report.refuse(
            "slurm_config.SlurmUser", cause, f"Set it to {found}. To change it, see docs/import.md."
        )


def _check_files(site: Site, survey: Survey, host: str, report: Report) -> None:
    """The import saw only the controller's, and every member gets the same."""
    probe = survey.probes[host]
    for path, text in site.files.public.items() if "hand_built" in probe else ():
        setting, present = (
            f"slurm_files.{path.removeprefix('/etc/slurm/')}",
            probe["hand_built"]["files"].get(path),
        )
        fix = "Make the hosts alike, or take it out of slurm_files, which leaves each host as it is."
        if present is None:
            if _would_take_effect(site, survey, host, path):
                report.refuse(setting, "the host lacks it, and would begin to use it", fix, [host])
        elif present["sha256"] is None:
            fix = (
                "If it holds a secret, vault your copy. If not, let everyone read the host's, with chmod a+r."
            )
            report.refuse(setting, "not everyone may read it, and everyone could afterwards", fix, [host])
        elif present["sha256"] != hashlib.sha256(text.encode()).hexdigest():
            fix = (
                "Put the right one into the inventory's files/ and on every host. "
                "Or take it out of slurm_files, which leaves each host as it is."
            )
            report.refuse(
                setting, "the host's differs from the inventory's, which would replace it", fix, [host]
            )


def _would_take_effect(site: Site, survey: Survey, host: str, path: str) -> bool:
    """Slurm uses these just because they are there."""
    patterns = [value for key in ("Prolog", "Epilog") if "*" in (value := site.config.get(key, ""))]
    is_plugin = "/plugstack.conf" in path and re.search(
        r"(?m)^\s*(required|optional)", site.files.public[path]
    )
    return (host in site.nodes and any(fnmatch(path, pattern) for pattern in patterns)) or bool(
        is_plugin and survey.probes[host]["slurm"]["has_foreign_config"]
    )


def _check_controller(site: Site, survey: Survey, live: Settings, report: Report) -> None:
    if (head := live["SlurmctldHost"].partition("(")[0]) and head.lower() not in _names_of(site, survey):
        cause = f"the cluster's controller is {head}, and {site.controller} is listed first"
        report.refuse(_SETTING, cause, f"List {head} first in slurm_controller.")
    for key, way in _WAYS.items():
        found = live.get(key, "root" if key == "SlurmUser" else "")
        if found not in config.FIXED[key] and f"auth/{found}" not in config.FIXED[key]:
            cause = f"the cluster has {key}={found}, and Slurmwright supports only {config.name_allowed(key)}"
            report.refuse(_SETTING, cause, way)
    if survey.outside_limit or survey.request.nodes:
        report.refuse(_SETTING, "the take-over is for all hosts at once", "Run site.yml with no --limit.")


def _check_database(site: Site, survey: Survey, live: Settings, report: Report) -> None:
    if site.accounting is None:
        return
    keep_it = "Import again without --accounts, which leaves your slurmdbd as it is."
    found = survey.probes[site.controller].get("hand_built")
    if accounting.has_database(live) and not survey.live["has_database"]:
        cause = f"the cluster's slurmdbd is not on {site.controller}, where a second one would start"
        report.refuse("slurm_accounting", cause, f"Move it there first. Or: {keep_it}")
    if found and found["has_mysql"]:
        cause = "the controller has MySQL, which MariaDB's packages would remove"
        report.refuse("slurm_accounting", cause, f"Move to MariaDB first. Or: {keep_it}")


def _names_of(site: Site, survey: Survey) -> set[str]:
    network = survey.probes[site.controller]["network"]
    names = {site.controller.lower(), network["hostname"].lower()}
    return {LOCALHOST, *names, *(name.partition(".")[0] for name in names), *network["addresses"]}

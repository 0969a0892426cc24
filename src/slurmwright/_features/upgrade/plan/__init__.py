"""What every run knows of upgrades: that one is owed, or was cut off."""

from collections.abc import Iterator
from typing import Any

from slurmwright._base.faults import lines_with_hosts
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._cluster import slurm_versions
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.system_checks import system_of
from slurmwright._cluster.take_over import location_record
from slurmwright._features.upgrade.plan import checks
from slurmwright._features.upgrade.settings import read_upgrades

_FINISH = "Run playbooks/upgrade.yml, which finishes the upgrade."


def _unfinished(site: Site, probes: dict[str, Probe]) -> Iterator[tuple[str, str]]:
    """Each host on which an upgrade has left work that cannot wait, with the cause."""
    for host, probe in probes.items():
        if probe["slurm"]["is_being_swapped"]:
            yield host, "an upgrade is swapping it, or was cut off"
    if site.controller in probes:
        own = (probes[site.controller]["slurm"]["version"] or "")[:5]
        for host in slurm_versions.left_behind(site, probes).intersection(site.controllers):
            if (probes[host]["slurm"]["version"] or "")[:5] < own:
                yield host, "this backup controller could not read the state of the upgraded controller"


def _check_hosts(run: Run) -> None:
    probes = run.survey.probes
    for host, cause in _unfinished(run.site, probes):
        if not run.survey.is_upgrading:
            run.report.refuse("Slurm", cause, _FINISH, [host])
        elif probes[host]["slurm"]["is_being_swapped"]:
            run.report.refuse("Slurm", cause, "Run upgrade.yml without --check.", [host])
    for host, probe in probes.items():
        if (probe["slurm"]["version"] or "").startswith(("25.11.3-", "25.11.4-")):
            message = (
                "on cgroup v2, slurmd 25.11.3 and 25.11.4 fail to reconfigure. Upgrade to 25.11.5 or later."
            )
            run.report.warn("Slurm", message, [host])
        if probe["slurm"]["has_left_source"] and probe["slurm"]["other_builds"]:
            message = (
                f"packages have replaced the build that holds {probe['slurm']['other_builds'][0]}, which "
                "users may still run. Remove it when its last job has ended, as docs/import.md shows."
            )
            run.report.warn("Slurm", message, [host])
        if probe["slurm"]["newer_version"] == "":
            run.report.warn("Slurm", "apt-cache fails, so it is not known whether a patch is owed.", [host])
    if run.survey.is_upgrading:
        checks.check_before_fetching(run)


def _describe_owed(site: Site, probes: dict[str, Probe]) -> list[str]:
    line = "An upgrade is owed: Slurm {} to {} on HOSTS. Run playbooks/upgrade.yml."
    owed = slurm_versions.owed_upgrades(site, probes)
    return lines_with_hosts(
        (line.format(probes[host]["slurm"]["version"], owed[host]), host) for host in owed
    )


def _plan_host(run: Run, host: str) -> dict[str, Any]:
    if not run.survey.is_upgrading:
        return {}
    probe = run.survey.probes[host]
    system = system_of(probe)
    packaging = probe["slurm"]["packaging"], slurm_versions.wanted_packaging(run.site, probe, system)
    return {
        "upgrade": {
            "version": str(run.release_to_serve(host))
            if system.family == "el"
            else slurm_versions.wanted_version(run.site, system),
            "replaces_debians": packaging == ("debian", "smd"),
            # From the swap on, the packages' programs come ahead of the build's.
            "location": location_record("/usr", "/etc/slurm") if packaging[0] == "source" else None,
        }
    }


def _find_faults(case: Case) -> Iterator[Finding]:
    for host, cause in _unfinished(case.site, case.probes):
        yield Finding("unfinished_upgrade", host, cause, _FINISH)


FEATURE = Feature(
    read_settings=read_upgrades,
    check_hosts=_check_hosts,
    plan_host=_plan_host,
    summary=lambda site, survey: _describe_owed(site, survey.probes),
    find_faults=_find_faults,
    notes=lambda case: _describe_owed(case.site, case.probes),
)

"""The steps of upgrade.yml: what each host swaps, and in which order the hosts go."""

from dataclasses import replace
from typing import Any, cast

from slurmwright._base.faults import lines_with_hosts, name_hosts
from slurmwright._base.hostlist import natural_order
from slurmwright._base.typed_dicts.probe import Probe
from slurmwright._base.typed_dicts.upgrade import ControllerSwap, DaemonToSwap, FetchedPackages
from slurmwright._cluster import slurm_versions
from slurmwright._cluster.drain_and_resume import plan_admission
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._cluster.system_checks import system_of
from slurmwright._features.upgrade.settings import read_upgrades
from slurmwright._slurm import drain_reasons

NEW_PROGRAMS = "/var/cache/slurmwright/upgrade/unpacked"


def as_upgraded(site: Site, survey: Survey, fetched: dict[str, FetchedPackages]) -> Survey:
    """As the probe will see the hosts, so that the usual checks and plans are made for the new Slurm."""

    def upgraded(probe: Probe, found: FetchedPackages) -> Probe:
        packaging = slurm_versions.wanted_packaging(site, probe, system_of(probe))
        new = {"version": found["version"], "plugins": found["plugins"], "packaging": packaging}
        new |= {"prefix": "/usr", "other_builds": []}
        return cast(Probe, probe | {"slurm": probe["slurm"] | new})

    probes = {host: upgraded(survey.probes[host], found) for host, found in fetched.items()}
    return replace(survey, probes=survey.probes | probes)


def plan_steps(
    site: Site, survey: Survey, fetched: dict[str, FetchedPackages], cluster: dict[str, Any]
) -> dict[str, Any]:
    """`cluster` is the plan that site.yml would make once the hosts are upgraded."""
    asked, drained = read_upgrades(site.variables), survey.live["drained"]
    in_slurm = {host for host, kept in survey.record.items() if host in site.nodes and not kept.is_removed}
    # They could not pass their checks, and would stop the run.
    unfit = {
        host
        for host in in_slurm.intersection(fetched).difference(site.controllers)
        if host not in cluster["slurmd"] or drained.get(host, "").startswith(drain_reasons.HEALTH)
    }
    swaps = {
        host: _plan_swap(site, survey, host, found, cluster)
        for host, found in fetched.items()
        if found["installs"] and host not in unfit
    }
    stay_drained = {host for host, reason in drained.items() if reason != drain_reasons.UPGRADE}

    def place_in_line(host: str) -> tuple[Any, ...]:
        """Those that only await their test, then the empty ones. The first swap is one that gets a test."""
        is_busy = bool(survey.probes[host]["running_jobs"])
        return host in swaps, host in stay_drained, is_busy, natural_order(host)

    due = (host for host in cluster["slurmd"] if host in swaps or drained.get(host) == drain_reasons.UPGRADE)
    nodes = sorted(due, key=place_in_line)
    away = sorted(in_slurm.intersection(survey.unreachable))
    controllers = [host for host in site.controllers if host in swaps]
    return {
        "swaps": swaps,
        "controllers": controllers,
        "backups_to_stop": site.controllers[1:] if site.controller in swaps else [],
        "to_empty_first": [] if asked.in_place else [host for host in controllers if host in nodes],
        "nodes": nodes,
        # The first goes alone.
        "batches": [1, asked.batch or max(len(in_slurm) // 10, 1)],
        "in_place": asked.in_place,
        "others": [host for host in swaps if host not in nodes and host not in site.controllers],
        "away": away if site.controller in swaps else [],
        "drain": {
            "reason": drain_reasons.UPGRADE,
            # The health check would end this one by itself.
            "takes_over": [drain_reasons.HEALTH],
            "timeout": site.operations.drain_timeout,
            "kill": site.operations.kill_jobs,
        },
        "admit": plan_admission(site, [drain_reasons.UPGRADE])
        | {"nodes": [host for host in nodes if host not in stay_drained]},
        "rehearsal": cluster["change"]["rehearsal"] | {"new_programs": NEW_PROGRAMS},
        "lines": _describe(swaps) or ["Slurm is up to date on every host that this run reaches."],
        "left": _describe_left(survey, {host for host in unfit if fetched[host]["installs"]}),
    }


def _plan_swap(
    site: Site, survey: Survey, host: str, found: FetchedPackages, cluster: dict[str, Any]
) -> dict[str, Any]:
    """The role adds `held` and `files`, to make it a Swap."""
    plans = {"slurmctld": cluster["slurmctld"] if host in site.controllers else None}
    plans["slurmd"] = cluster["slurmd"].get(host)
    return {
        "old_version": survey.probes[host]["slurm"]["version"],
        "new_version": found["version"],
        "installs": list(found["installs"]),
        "removes": found["removes"],
        "may_lose_jobs": site.operations.allow_job_loss,
        "daemons": [
            DaemonToSwap(name=name, port=plan["port"], log_file=plan["log_file"])
            for name, plan in plans.items()
            if plan
        ],
        "controller": _plan_controller(site, cluster) if host == site.controller else None,
    }


def _plan_controller(site: Site, cluster: dict[str, Any]) -> ControllerSwap:
    database = site.accounting and site.accounting.dbd_settings
    first, last = cluster["slurmctld"]["port"], site.config.get("SlurmctldPort", "").partition("-")[2]
    return {
        "ports": list(range(first, int(last or first) + 1)),
        "state_folder": site.state_folder,
        "trial_files": cluster["change"]["rehearsal"]["new"],
        "slurmdbd": {
            "name": "slurmdbd",
            "port": int(database["DbdPort"]),
            "log_file": database.get("LogFile"),
        }
        if database
        else None,
        "timeout": site.registration_timeout,
        "test_jobs": site.test_jobs,
        "drain_reason": drain_reasons.UPGRADE,
    }


def _describe(swaps: dict[str, dict[str, Any]]) -> list[str]:
    lines = [
        (f"Slurm {swap['old_version']} to {swap['new_version']} on HOSTS.", h) for h, swap in swaps.items()
    ]
    lines += [
        (f"In place of {', '.join(sorted(swap['removes']))} on HOSTS.", host)
        for host, swap in swaps.items()
        if swap["removes"]
    ]
    return lines_with_hosts(lines)


def _describe_left(survey: Survey, unfit: set[str]) -> list[str]:
    left = {
        "it cannot be reached. Run upgrade.yml again when it is back": survey.unreachable,
        "it is outside --limit": survey.outside_limit,
        "it is drained for a fault. Run upgrade.yml again when it is repaired": sorted(unfit),
    }
    return [f"Left as it is ({name_hosts(hosts)}): {why}." for why, hosts in left.items() if hosts]

"""Decides where the cluster's munge key comes from. Only fingerprints pass through here."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from slurmwright._base.faults import Report, describe_sides, name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._cluster.change import OVERRIDE
from slurmwright._cluster.feature import Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.munge.settings import read_munge
from slurmwright._slurm import drain_reasons
from slurmwright._slurm.queue import UnknownQueue, name_jobs


@dataclass(frozen=True)
class KeyPlan:
    source: Literal["supplied", "held", "new"]
    holder: str
    fingerprint: str | None


def fingerprint(key: bytes) -> str:
    """The same as on the hosts, in module_utils/_slurmwright/munge/munge_key.py."""
    return hashlib.sha256(b"slurmwright munge key\0" + key).hexdigest()[:16]


@lru_cache(maxsize=1)
def plan_key(run: Run) -> KeyPlan:
    plan = _choose_key(run.site, run.survey, run.report)
    _refuse_switching_under_jobs(run.site, run.survey, plan, run.report)
    return plan


def _choose_key(site: Site, survey: Survey, report: Report) -> KeyPlan:
    # A probe gives a fingerprint only for a key that we installed, never for the package's own.
    holders = grouped((key, host) for host, probe in survey.probes.items() if (key := probe["munge_key"]))
    controllers_key = survey.probes[site.controller]["munge_key"]
    given = read_munge(site.variables)
    if given.key:
        plan = KeyPlan("supplied", site.controller, fingerprint(given.key))
        if controllers_key not in (None, plan.fingerprint) and survey.outside_limit:
            cause = "it is a new key, and the hosts outside --limit would be cut off"
            report.refuse("slurm_munge_key", cause, "Run playbooks/rotate_munge_key.yml, without --limit.")
        elif controllers_key not in (None, plan.fingerprint):
            _refuse_cutting_off_jobs(site, survey, report)
        return plan
    if controllers_key:
        return KeyPlan("held", site.controller, controllers_key)
    if len(holders) > 1:
        sides = {f"key {index}": hosts for index, hosts in enumerate(holders.values(), 1)}
        report.refuse(
            "munge key",
            f"the controller has none, and the members disagree: {describe_sides(sides)}",
            "Set slurm_munge_key to the right one, in base64 and in a vault.",
        )
    for held, hosts in holders.items():
        return KeyPlan("held", hosts[0], held)
    if survey.unseen and not given.is_new_cluster:
        report.refuse(
            "munge key",
            f"no host in this run holds the cluster's key, but {name_hosts(survey.unseen)} could not be "
            "asked (unreachable, or outside --limit) and may hold it",
            "Run with every host, or add -e slurm_new_cluster=true if this cluster never had a key.",
        )
    return KeyPlan("new", site.controller, None)


def _refuse_switching_under_jobs(site: Site, survey: Survey, plan: KeyPlan, report: Report) -> None:
    """If the controller and a node both change keys, they may work together now, and will not in between."""
    switching = {
        host
        for host, probe in survey.probes.items()
        if probe["munged_holds_key"] is not None
        and not (probe["munged_holds_key"] and plan.fingerprint and probe["munge_key"] == plan.fingerprint)
    }
    nodes = switching & site.nodes.keys() & survey.record.keys()
    if site.controller not in switching or not nodes or site.operations.allow_job_loss:
        return
    queue = survey.running_jobs if isinstance(survey.queue, UnknownQueue) else survey.queue
    if isinstance(queue, UnknownQueue):
        at_risk = "any job there, and the queue cannot be read"
    else:
        # A waiting job may start at that very moment.
        at_risk = name_jobs([job for job in queue if job.is_pending or nodes & job.nodes])
    if at_risk:
        report.refuse(
            "munge key",
            f"munged would change keys on the controller and on these nodes, which can end {at_risk}",
            f"Run playbooks/rotate_munge_key.yml, which waits for the running jobs. {OVERRIDE}",
            nodes,
        )


def plan_rotation(site: Site, survey: Survey, report: Report) -> dict[str, Any]:
    held = survey.probes[site.controller]["munge_key"]
    if held is None or survey.live["jobs"] is None:
        report.refuse("munge key", "the controller is not running with a key of ours", "Run site.yml first.")
    elif (given := read_munge(site.variables).key) and fingerprint(given) == held:
        cause = "the inventory names the key in use, so site.yml would undo a rotation"
        report.refuse("slurm_munge_key", cause, "Put a new key there, and run this playbook again.")
    if left_out := set(site.controllers).difference(survey.reached):
        report.refuse("munge key", "a controller is unreachable or outside --limit", "Bring it in.", left_out)
    _refuse_cutting_off_jobs(site, survey, report)
    report.raise_if_refused()
    away = [host for host in survey.unseen if host in survey.record]
    running = survey.running_jobs
    return {
        "controller": site.controller,
        "running": "" if isinstance(running, UnknownQueue) else name_jobs(running),
        "timeout": site.operations.rotation_timeout,
        "allow_job_loss": site.operations.allow_job_loss,
        "holds": {host: drain_reasons.OLD_KEY for host in away if host in site.nodes},
        "hosts": {host: True for host in survey.reached if host in survey.record},
        "away": name_hosts(away),
    }


def _refuse_cutting_off_jobs(site: Site, survey: Survey, report: Report) -> None:
    """A node that SSH does not reach may well be running jobs, which end once it has the wrong key."""
    away = set(survey.unseen)
    # plan_rotation refuses a queue that is not known.
    queue = [] if isinstance(survey.queue, UnknownQueue) else survey.queue
    jobs = [job for job in queue if not away.isdisjoint(job.nodes)]
    if jobs and not site.operations.allow_job_loss:
        report.refuse(
            "munge key",
            f"a new key would cut off nodes that this run does not reach, and so end {name_jobs(jobs)}",
            f"Bring those nodes into the run, or wait for their jobs. {OVERRIDE}",
            away.intersection(node for job in jobs for node in job.nodes),
        )

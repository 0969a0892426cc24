"""What the probe saw on each host (see library/slurmwright_probe.py), and which hosts it did not see."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

from slurmwright._base.faults import Report
from slurmwright._base.grouping import grouped
from slurmwright._base.typed_dicts.probe import ControllerProbe, Probe
from slurmwright._cluster import host_record, scope
from slurmwright._cluster.run_options import Request
from slurmwright._cluster.site import Site
from slurmwright._features.site_roles.settings import Progress
from slurmwright._slurm.queue import Job, Queue, UnknownQueue, read_jobs

# As Ansible registers it: what the module returned, or why it did not.
TaskResult = dict[str, Any]


@dataclass(frozen=True)
class Survey:
    # The controller is probed even when --limit leaves it out, since it holds the record.
    probes: dict[str, Probe]
    unreachable: list[str]
    outside_limit: list[str]
    record: host_record.Record
    # The controller's files, queue and drains.
    live: ControllerProbe
    request: Request
    bystanders: frozenset[str]
    # As the probes found them. A later look at the queue leaves these, so that it plans the same files.
    busy_nodes: frozenset[str] = frozenset()
    do_jobs_wait: bool = False
    site_roles: Progress = field(default_factory=Progress)

    @cached_property
    def reached(self) -> list[str]:
        """The hosts that this run may change."""
        excluded = set(self.outside_limit)
        return [host for host in self.probes if host not in excluded]

    @cached_property
    def prepared(self) -> list[str]:
        """Those of them that go through every role. A bystander only follows Slurm's configuration."""
        return [host for host in self.reached if host not in self.bystanders]

    @property
    def is_restoring(self) -> bool:
        return self.request.playbook == "restore"

    @property
    def is_upgrading(self) -> bool:
        return self.request.playbook == "upgrade"

    @property
    def is_maintenance(self) -> bool:
        """Such a run leaves the configuration as it is."""
        return self.request.playbook in ("maintain", "upgrade", "burn_in")

    @property
    def unseen(self) -> list[str]:
        return [host for host in self.unreachable + self.outside_limit if host not in self.probes]

    @cached_property
    def queue(self) -> Queue:
        return read_jobs(self.live["jobs"])

    @cached_property
    def jobs_on_nodes(self) -> list[Job]:
        """Those that the hosts in this run say they run, whatever slurmctld holds."""
        nodes = grouped(
            (job, host) for host, probe in self.probes.items() for job in probe["running_jobs"] or ()
        )
        return [Job(job, "", "RUNNING", frozenset(hosts)) for job, hosts in nodes.items()]

    @cached_property
    def running_jobs(self) -> Queue:
        """If slurmctld does not answer, they are still known when every node does."""
        if not isinstance(self.queue, UnknownQueue):
            return [job for job in self.queue if not job.is_pending]
        nodes = [host for host, kept in self.record.items() if kept.hardware and not kept.is_removed]
        if all(host in self.probes and self.probes[host]["running_jobs"] is not None for host in nodes):
            return self.jobs_on_nodes
        return UnknownQueue()


def take_survey(
    site: Site, request: Request, results: dict[str, TaskResult], limit: set[str], report: Report
) -> tuple[Site, Survey]:
    """The site comes back without the nodes that were removed."""
    known = _load_record(site.controller, results.get(site.controller, {}), report)
    removed = {host for host, kept in known.items() if kept.is_removed} - request.nodes_if("add_node")
    site = site.without_nodes(request.nodes_if("remove_node") | removed)
    site = site.without_hosts(request.nodes_if("remove_node") - site.lasting_hosts)
    probes = probes_among(site, results)
    for host in site.members:
        if host in results and host not in probes and not results[host].get("unreachable"):
            fix = "Check that the host has python3, and that ansible_user is root or may use sudo."
            report.refuse("probe", f"it failed: {why_unseen(results[host])}", fix, [host])
        elif host not in probes and "pam_slurm_adopt" in why_unseen(results.get(host, {})):
            fix = "Run as an admin, such as the last run's user, and list this login in slurm_admin_users."
            report.refuse("slurm_ssh_adopt", "the node is up, but this run's login is no admin", fix, [host])
    report.raise_if_refused()
    survey = Survey(
        probes,
        unreachable=[host for host in site.members if host in limit and host not in probes],
        outside_limit=[host for host in site.members if host not in limit],
        record=known,
        live=probes[site.controller]["controller"],
        request=request,
        bystanders=scope.bystanders(site, request),
    )
    if isinstance(survey.queue, UnknownQueue):
        # A job may hold a node and have no process there. So each node that Slurm has had may be busy.
        busy = frozenset(known if survey.live["has_live_state"] else ())
        return site, replace(survey, busy_nodes=busy.union(*(job.nodes for job in survey.jobs_on_nodes)))
    busy = frozenset(node for job in (*survey.queue, *survey.jobs_on_nodes) for node in job.nodes)
    return site, replace(survey, busy_nodes=busy, do_jobs_wait=any(job.is_pending for job in survey.queue))


def probes_among(site: Site, results: dict[str, TaskResult]) -> dict[str, Probe]:
    return {host: cast(Probe, results[host]) for host in site.members if "system" in results.get(host, {})}


def _load_record(controller: str, result: TaskResult, report: Report) -> host_record.Record:
    with report.refusing(host_record.PATH, [controller]):
        if "controller" in result:
            return host_record.load(result["controller"]["record"])
        refuse_unreachable_controller(controller, result, report)
    return {}


def refuse_unreachable_controller(controller: str, result: TaskResult, report: Report) -> None:
    fix = "Check ansible_host, ansible_user or --user, and that ssh logs in without a prompt."
    cause = f"the controller cannot be reached: {why_unseen(result)}"
    report.refuse("slurm_controller", cause, fix, [controller])


def why_unseen(result: TaskResult) -> str:
    return " ".join(str(result.get("msg", "no answer")).removeprefix("Task failed: ").split()).rstrip(".")

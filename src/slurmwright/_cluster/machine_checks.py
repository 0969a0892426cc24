"""Checks that each host is the machine that the cluster knows, and that the controller has the queue."""

from slurmwright._base.faults import Report, name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._base.inventory import CONTROLLER
from slurmwright._cluster.change import OVERRIDE
from slurmwright._cluster.change_checks import controller_aliases
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm.queue import UnknownQueue, name_jobs

_HOW_TO_MOVE = (
    "To move the controller, run playbooks/backup.yml with the old one listed, disable its slurmctld, "
    "and run playbooks/restore.yml with the new one listed."
)


def check_identities(site: Site, survey: Survey, report: Report) -> None:
    names = grouped((probe["identity"], host) for host, probe in survey.probes.items())
    for hosts in (hosts for hosts in names.values() if len(hosts) > 1):
        fix = "Check ansible_host. If they are clones of one image, give each its own /etc/machine-id."
        report.refuse("identity", "these names lead to one machine", fix, hosts)
    members = set(site.members)
    known_as = {kept.identity: host for host, kept in survey.record.items() if host in members}
    for host, probe in survey.probes.items():
        if (other := known_as.get(probe["identity"], host)) != host and other not in names[probe["identity"]]:
            fix = f"Check ansible_host. To rename the machine, take {other} out of the inventory first."
            report.refuse("identity", f"this is the machine that the cluster knows as {other}", fix, [host])
    if not site.operations.allow_job_loss:
        _refuse_strangers_under_jobs(survey, report)


def _refuse_strangers_under_jobs(survey: Survey, report: Report) -> None:
    """A node may be installed anew, or replaced. But the jobs of the old machine would end."""
    strangers = [
        host
        for host, probe in survey.probes.items()
        if host in survey.record and survey.record[host].identity not in (None, probe["identity"])
    ]
    running = survey.running_jobs
    for host in strangers:
        jobs = [] if isinstance(running, UnknownQueue) else [job for job in running if host in job.nodes]
        if jobs and not survey.probes[host]["running_jobs"]:
            cause = f"this is not the machine that the cluster knows, on which {name_jobs(jobs)} runs"
            fix = f"Check ansible_host, or let the jobs end before you replace the machine. {OVERRIDE}"
            report.refuse("identity", cause, fix, [host])


def refuse_second_controller(site: Site, survey: Survey, report: Report) -> None:
    answering = {name for probe in survey.probes.values() for name in probe["unlisted_controllers"]}
    if answering:
        cause = f"it leaves out {name_hosts(answering)}, whose slurmctld still serves these hosts"
        fix = f"List it again, or disable its slurmctld if it is a backup that is to go. {_HOW_TO_MOVE}"
        report.refuse(CONTROLLER, cause, fix)


def check_saved_state(site: Site, survey: Survey, report: Report) -> None:
    """Whether state that is there holds the nodes' jobs is for the rehearsal to show."""
    live = survey.live
    if live["has_live_state"] or survey.is_restoring or site.operations.allow_job_loss:
        return
    if others := _other_controllers(site, survey):
        cause = f"the queue is on {' and '.join(others)}, and {site.controller} would start an empty one"
        report.refuse(CONTROLLER, cause, f"List the old controller again. {_HOW_TO_MOVE} {OVERRIDE}")
    elif live["last_good"]:
        cause = "the folder holds no saved queue, so slurmctld would start an empty one"
        fix = f"Mount its file system again, or bring a backup back with playbooks/restore.yml. {OVERRIDE}"
        report.refuse("StateSaveLocation", cause, fix, [site.controller])
    elif live["jobs"] is None and (jobs := survey.jobs_on_nodes):
        cause = f"it has no saved queue, and an empty one would end {name_jobs(jobs)}"
        fix = f"Bring a backup back with playbooks/restore.yml. {OVERRIDE}"
        report.refuse(CONTROLLER, cause, fix, [site.controller])


def _other_controllers(site: Site, survey: Survey) -> list[str]:
    """Whom the members obey that know none of the inventory's. A take-over has its own check."""
    own = controller_aliases(site, survey)
    found = set()
    for probe in survey.probes.values():
        # Each is NAME or NAME(ADDRESS), and Slurm calls the address.
        called = {host.removesuffix(")").rpartition("(")[2] for host in probe["controllers"]}
        if called and own.isdisjoint(called) and not probe["slurm"]["has_foreign_config"]:
            found.add(probe["controllers"][0])
    return sorted(found)

"""Shared file systems, with their quotas and the purge of scratch."""

from collections.abc import Iterator

from slurmwright._base.faults import lines_with_hosts
from slurmwright._base.templating import render_template
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.storage.plan import checks, mounts

_RPCBIND, _RQUOTAD = "111", "875"


def _withdrawals(run: Run) -> Iterator[tuple[str, str]]:
    for host in run.survey.prepared:
        probe = run.survey.probes[host]
        for path in mounts.withdrawn_on(run.site, host, probe, run.addresses):
            yield f"Unmount {path} on HOSTS.", host
        served = {system.folder for system in mounts.served_by(run.site, host)}
        for folder in sorted(set(probe["storage"]["exported"]) - served):
            yield f"Stop exporting {folder} from HOSTS.", host


def _packages(run: Run, host: str) -> Iterator[str]:
    if mounts.served_by(run.site, host):
        yield "nfs-kernel-server"
    if any(system.is_ours_to_mount for system in run.site.storage):
        yield "nfs-common"
    if run.site.storage:
        yield "quota"


def _ports(site: Site, host: str) -> dict[str, list[str]]:
    served = mounts.served_by(site, host)
    for_quotas = [_RPCBIND, _RQUOTAD] if any(system.quota_kinds for system in served) else []
    return {"tcp": ["2049", *for_quotas], "udp": for_quotas} if served else {}


def _summary(site: Site, survey: Survey) -> list[str]:
    named = [f"{s.path} ({s.server or s.source or 'already mounted'})" for s in site.storage]
    return [f"Storage: {', '.join(named)}"] * bool(named)


def _find_faults(case: Case) -> Iterator[Finding]:
    cause = "the last purge of scratch failed, or was refused"
    fix = "See journalctl -u slurmwright-purge, and run systemctl start slurmwright-purge."
    for host, exam in case.exams.items():
        if exam["has_purge_failed"]:
            yield Finding("purge_failed", host, cause, fix, stops_jobs=False)


FEATURE = Feature(
    plan_probe=lambda site: {"storage": mounts.what_to_probe(site)},
    check_hosts=checks.check_storage,
    describe_changes=lambda run: lines_with_hosts(_withdrawals(run)),
    plan=lambda run: {"storage": mounts.plan_for_all(run.site)},
    plan_host=lambda run, host: {"storage": mounts.plan_for_host(run, host)},
    packages=_packages,
    ports=_ports,
    guide=lambda site, cluster: [render_template("guide/storage.md", site=site)],
    summary=_summary,
    find_faults=_find_faults,
)

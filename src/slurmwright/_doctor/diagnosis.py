"""Puts the doctor's findings into words, and into its JSON report."""

from collections.abc import Iterator
from typing import Any

from slurmwright._base.faults import name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.node_report import describe_test_jobs
from slurmwright._cluster.survey import why_unseen
from slurmwright._doctor import jobs, slurm
from slurmwright._run.features import FEATURES

_FORMAT = 1


def plan_examination(case: Case) -> dict[str, Any]:
    return {
        host: {
            "names": case.names_to_resolve(host),
            "ports": {target: list(place) for target, place in case.ports_to_try(host).items()},
        }
        for host in case.probes
    }


def _unexamined(case: Case) -> Iterator[Finding]:
    for host, result in case.silent.items():
        fix = "Bring it back, or take a node out with playbooks/remove_node.yml."
        yield Finding("unreachable", host, f"Ansible cannot look at it: {why_unseen(result)}", fix)
    fix = "Run the doctor again, with -v to see why."
    for host in case.probes:
        if host not in case.exams and host in case.limit:
            yield Finding("not_examined", host, "it answered at first, but its examination did not run", fix)
    if not any(host in case.limit for host in (*case.probes, *case.silent)):
        cause, fix = "--limit leaves no member of the cluster", "Name a member, or give no --limit."
        yield Finding("not_examined", case.site.controller, cause, fix)


def diagnose(case: Case, tried: dict[str, Any]) -> dict[str, Any]:
    """`tried` is the result of the test jobs on `nodes_to_try`. The first diagnosis comes before that."""
    of_features = (finding for feature in FEATURES for finding in feature.find_faults(case))
    found = [*_unexamined(case), *of_features, *slurm.find_faults(case)]
    to_try, not_run = jobs.choose_nodes(case, [finding for finding in found if finding.stops_jobs])
    test_jobs = not_run | tried.get("test_jobs", {})
    found += list(jobs.find_faults(case, found, to_try, tried))
    alike = grouped(((finding.kind, finding.cause, finding.fix), finding.host) for finding in found)
    findings = [
        {"kind": kind, "hosts": hosts, "cause": cause, "fix": fix}
        for (kind, cause, fix), hosts in alike.items()
    ]
    drained = case.live["drained"] if case.live else {}
    skipped = [host for host in case.site.members if host not in case.exams]
    count = f"{len(findings)} fault{'s' * (len(findings) > 1)}:" if findings else "no fault."
    lines = [
        f"Examined {name_hosts(case.exams) or 'no host'}, and found {count}",
        *(
            f"- {kind} ({name_hosts(hosts)}): {cause}.\n  Fix: {fix}"
            for (kind, cause, fix), hosts in alike.items()
        ),
        *(line for feature in FEATURES for line in feature.notes(case)),
        *(f"Out of service: {name} ({reason})" for name, reason in drained.items()),
        *([f"Not examined: {name_hosts(skipped)}"] if skipped else []),
        *describe_test_jobs(test_jobs),
    ]
    return {
        "text": "\n".join(lines),
        "report": {
            "format": _FORMAT,
            "examined": list(case.exams),
            "not_examined": skipped,
            "findings": findings,
            "drained": drained,
            "test_jobs": test_jobs,
        },
        "json_path": case.site.operations.doctor_json,
        "nodes_to_try": to_try,
        "controller": case.site.controller,
    }

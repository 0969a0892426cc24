"""Which nodes the doctor tries a job on, and the faults that this shows."""

from collections.abc import Iterator
from typing import Any

from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.node_report import Outcomes, not_run
from slurmwright._slurm import drain_reasons

# With any other fault on the controller, a job would fail on every node and say nothing new.
_HARMLESS_TO_JOBS = ("stale_config", "low_memory", "missing_gpus", "driver_mismatch", "unhealthy")


def choose_nodes(case: Case, found: list[Finding]) -> tuple[list[str], Outcomes]:
    """The nodes to try, and why each of the others is not tried."""
    faulty = {finding.host for finding in found}
    is_blocked = any(
        each.host == case.site.controller and each.kind not in _HARMLESS_TO_JOBS for each in found
    )
    to_try: list[str] = []
    others: Outcomes = {}
    for node in case.site.nodes:
        if node not in case.exams:
            others[node] = not_run("it was not examined")
        elif not case.site.test_jobs:
            others[node] = not_run("slurm_test_jobs is false")
        elif node in faulty:
            others[node] = not_run("it has another fault")
        elif is_blocked:
            others[node] = not_run("the controller has a fault")
        else:
            to_try.append(node)
    return to_try, others


def find_faults(
    case: Case, found: list[Finding], to_try: list[str], tried: dict[str, Any]
) -> Iterator[Finding]:
    outcomes = tried.get("test_jobs", {})
    for node in to_try:
        if node not in outcomes:
            cause = f"its test job could not be tried: {tried.get('msg', 'the controller gave no answer')}"
            yield Finding("not_examined", node, cause.rstrip("."), "Run the doctor again.")
        elif outcomes[node]["status"] == "failed":
            fix = "Fix the error that Slurm reports. Its log on the node, in /var/log/slurm/, says more."
            yield Finding("job_fails", node, outcomes[node]["detail"], fix)
    faulty = {finding.host for finding in found}
    for node, reason in case.live["broken"].items() if case.live else ():
        if node in case.exams and node not in faulty:
            cause = f"it is down or drained, and no admin did that: {reason or 'Slurm gives no reason'}"
            yield Finding("drained", node, cause, drain_reasons.how_to_lift(reason))

"""The last lines of a run: which nodes ran a test job, which did not and why, and which fail the run."""

from collections.abc import Iterable
from typing import Any

from slurmwright._base.faults import name_hosts
from slurmwright._base.grouping import grouped
from slurmwright._base.typed_dicts.nodes import JobOutcome, NodeOutOfService
from slurmwright._slurm import drain_reasons

Outcomes = dict[str, JobOutcome]
_NOT_ASKED = "the run did not get to it"


def not_run(why: str) -> JobOutcome:
    return {"status": "not run", "detail": why}


def describe_test_jobs(outcomes: Outcomes) -> list[str]:
    alike = grouped(
        ((outcome["status"], "" if outcome["status"] == "failed" else outcome["detail"]), node)
        for node, outcome in outcomes.items()
    )
    wording = {
        "ran": "A test {detail} ran on {nodes}.",
        "not run": "No test job ran on {nodes}: {detail}.",
        "failed": "The test job failed on {nodes}.",
    }
    return [
        line.format(detail=detail, nodes=name_hosts(nodes))
        for wanted, line in wording.items()
        for (status, detail), nodes in sorted(alike.items())
        if status == wanted
    ]


def report_nodes(
    results: Iterable[dict[str, Any]], expected: list[str], unvisited: dict[str, list[str]]
) -> dict[str, Any]:
    """`results` are those of slurmwright_verify_nodes and slurmwright_admit_nodes, the latest last.

    `expected` holds the nodes that should take jobs, and `unvisited` the other nodes, by the reason.
    """
    ran = [result for result in results if "test_jobs" in result]
    if not ran:
        return {"lines": ["No test job ran: this is check mode."], "faults": {}, "controller_log": []}
    outcomes: Outcomes = {}
    faults: dict[str, str] = {}
    for result in ran:
        outcomes |= result["test_jobs"]
        faults |= result["faults"]
    out_of_service: dict[str, NodeOutOfService] = ran[-1]["out_of_service"]
    for node in expected:
        if node in out_of_service and node not in faults:
            outcomes.setdefault(node, not_run(f"it is out of service ({out_of_service[node]['reason']})"))
            if out_of_service[node]["is_broken"]:
                reason = out_of_service[node]["reason"]
                faults[node] = f"it is out of service ({reason}). {drain_reasons.how_to_lift(reason)}"
        outcomes.setdefault(node, not_run("it failed an earlier check" if node in faults else _NOT_ASKED))
    for why, nodes in unvisited.items():
        outcomes = dict.fromkeys(nodes, not_run(why)) | outcomes
    let_in = [node for result in ran for node in result.get("let_in", [])]
    admitted = {
        "Checked and in service": [node for node in let_in if outcomes[node]["status"] == "ran"],
        "In service with no test job": [node for node in let_in if outcomes[node]["status"] != "ran"],
    }
    return {
        "lines": [
            *(note for result in ran for note in result.get("notes", [])),
            *describe_test_jobs(outcomes),
            *(f"{label}: {name_hosts(nodes)}" for label, nodes in admitted.items() if nodes),
            *(f"Out of service: {node}, {shown['state']}" for node, shown in out_of_service.items()),
        ],
        "faults": faults,
        "controller_log": next((log for result in reversed(ran) if (log := result["controller_log"])), []),
    }

"""Judges what the two GPU test jobs print. One job holds a single GPU, and the other all of the node's."""

from __future__ import annotations

import inspect
import json
import re

from ansible.module_utils._slurmwright.gpus import cuda
from ansible.module_utils._slurmwright.gpus.cuda import Result

# It takes a task of cuda.main, and reads PROGRAM from its standard input.
COMMAND = ("/usr/bin/python3", "-I", "-")
# Read here, since inspect fails now and then in threads that read from a zip file at once.
PROGRAM = inspect.getsource(cuda)
# In a test job's failure, the words of `fault_with_one` and `fault_in` that blame the card or its driver.
CUDA_ERROR = re.compile(r"CUDA (does not start|fails on GPU \d+): .*")


def reports_in(printed: str) -> dict[str, Result]:
    """By node. A task prolog may print too."""
    reports = (json.loads(line) for line in printed.splitlines() if line.startswith('{"node": '))
    return {report["node"]: report for report in reports}


def fault_with_one(report: Result | None) -> str | None:
    if report is None or not report["given"]:
        return "it did not print the node's name, or got no GPU"
    for result in report["results"]:
        if "error" in result:
            return f"CUDA does not start: {result['error']}"
        if result["count"] != 1:
            return f"a job with one GPU sees {result['count']} through CUDA"
    return None


def fault_with_all(report: Result | None, with_one: Result, count: int, is_confined: bool) -> str | None:
    if report is None or report["given"] != count or len(report["results"]) not in (0, count):
        return f"it did not get all {count} GPUs"
    if fault := fault_in(report["results"]):
        return fault
    kept_from = set(with_one["forbidden"]).difference(report["forbidden"])
    if is_confined and report["results"] and len(kept_from) < count - 1:
        return "a job with one GPU can open the others, although ConstrainDevices is on"
    return None


def fault_in(results: list[Result]) -> str | None:
    """Of `cuda.prove` on each GPU."""
    for number, result in enumerate(results):
        if "error" in result:
            return f"CUDA fails on GPU {number}: {result['error']}"
    if len({result["uuid"] for result in results}) < len(results):
        return "CUDA leads to the same card for two of its GPUs"
    return None

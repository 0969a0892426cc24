"""Judges a burn-in: each GPU, and each node's all-reduce, against the others of its kind."""

import statistics
from typing import Any

from slurmwright._base.grouping import grouped
from slurmwright._base.hostlist import natural_order
from slurmwright._slurm import drain_reasons

_ALL_REDUCE = "all-reduce"
# Of the peers' median. Sound cards of one kind differ by a few percent, and their links by more.
_SLOWEST_LOAD, _SLOWEST_ALL_REDUCE = 0.9, 0.8


def judge(measured: dict[str, dict[str, dict[str, Any]]]) -> dict[str, Any]:
    """`measured` holds each node's results by their labels. A result has an error, or a name and a speed."""
    results = [
        (node, *item) for node in sorted(measured, key=natural_order) for item in measured[node].items()
    ]
    speeds = grouped((result["name"], result["speed"]) for _, _, result in results if "speed" in result)
    lines = []
    faults = [(node, "it shows no GPU") for node, own in measured.items() if not own]
    for node, label, result in results:
        if "error" in result:
            faults.append((node, f"{label}: {result['error']}"))
            lines.append(f"{node} {label}: FAILED: {result['error']}")
            continue
        unit, slowest = ("GB/s", _SLOWEST_ALL_REDUCE) if label == _ALL_REDUCE else ("GFLOPS", _SLOWEST_LOAD)
        peers = speeds[result["name"]]
        # Of two, the faster one is the measure.
        share = result["speed"] / statistics.median_high(peers)
        verdict = f"{share:.0%} of its peers" if len(peers) > 1 else "no peer to compare it with"
        if share < slowest:
            faults.append((node, f"{label} is slow: {verdict}"))
        speed = f"{result['speed']:,.1f} {unit}"
        lines.append(f"{node} {label} ({result['name']}): {speed}, {verdict}{': SLOW' * (share < slowest)}")
    lines += [
        f"{node}: no all-reduce, which needs two whole cards"
        for node, own in measured.items()
        if _ALL_REDUCE not in own
    ]
    return {
        "lines": lines,
        "reasons": {
            node: (drain_reasons.FAILED_BURN_IN + "; ".join(found)).replace('"', "'")[:250].rstrip()
            for node, found in grouped(faults).items()
        },
    }

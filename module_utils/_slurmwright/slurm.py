"""Asks the controller about its nodes."""

from __future__ import annotations

import re
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import run

# What slurmctld writes when a node registers with less than slurm.conf gives it.
_MISMATCH = re.compile(
    r"Low (RealMemory|CPUs|socket|TmpDisk)|count (reported lower|too low)|socket boundaries"
)


class NodeState(NamedTuple):
    flags: frozenset[str]
    has_registered: bool
    has_gpus: bool
    partitions: list[str]
    reason: str

    @property
    def is_out_of_service(self) -> bool:
        return bool(self.flags & {"DRAIN", "DOWN", "FAIL"})

    @property
    def may_run_jobs(self) -> bool:
        return not self.is_out_of_service or bool(self.flags & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def has_mismatch_reason(self) -> bool:
        return bool(_MISMATCH.search(self.reason))

    def __str__(self) -> str:
        return "+".join(sorted(self.flags)) + (f" ({self.reason})" if self.reason else "")


def node_states() -> dict[str, NodeState]:
    """Empty if the controller does not answer."""
    return parse_nodes(run("scontrol", "--all", "show", "nodes").out)


def parse_nodes(listing: str) -> dict[str, NodeState]:
    nodes = {}
    for name, text in re.findall(r"(?ms)^NodeName=(\S+)(.*?)(?=^NodeName=|\Z)", listing):
        # Free text, such as a reason, comes after the fields that we read, so the first of a name counts.
        fields = dict(reversed(re.findall(r"(\w+)=(\S*)", text)))
        reason = re.search(r"(?m)^\s*Reason=(.*?)( \[\S+@\S+\])?$", text)
        nodes[name] = NodeState(
            flags=frozenset(fields["State"].replace("*", "+NOT_RESPONDING").split("+")),
            has_registered=fields.get("SlurmdStartTime", "None") != "None",
            has_gpus=bool(re.search(r"(^|,)gpu:", fields.get("Gres", ""))),
            partitions=[partition for partition in fields.get("Partitions", "").split(",") if partition],
            reason=reason[1] if reason else "",
        )
    return nodes

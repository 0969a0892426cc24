"""Asks the controller about its nodes and jobs, and drains and resumes nodes."""

from __future__ import annotations

import re
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import Result, run, unit_state

# What slurmctld writes when a node registers with less than slurm.conf gives it.
_MISMATCH = re.compile(
    r"Low (RealMemory|CPUs|socket|TmpDisk)|count (reported lower|too low)|socket boundaries"
)
# One argument of a command holds at most 128 KB.
_NODES_A_CALL = 1000


class NodeState(NamedTuple):
    flags: frozenset[str]
    # When its slurmd started, or None if that has not registered.
    started: str | None
    has_gpus: bool
    partitions: list[str]
    reason: str
    address: str
    port: int | None

    @property
    def is_out_of_service(self) -> bool:
        return bool(self.flags & {"DRAIN", "DOWN", "FAIL"})

    @property
    def is_only_away(self) -> bool:
        """Down because slurmctld lost sight of it, and not by anyone's choice."""
        return "DRAIN" not in self.flags and self.reason.startswith(("Not responding", "Node unexpectedly"))

    @property
    def is_busy(self) -> bool:
        return bool(self.flags & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def may_run_jobs(self) -> bool:
        return not self.is_out_of_service or self.is_busy

    @property
    def has_mismatch_reason(self) -> bool:
        return bool(_MISMATCH.search(self.reason))

    def __str__(self) -> str:
        return "+".join(sorted(self.flags)) + (f" ({self.reason})" if self.reason else "")


def is_controller_running() -> bool:
    return unit_state("slurmctld").get("ActiveState") == "active"


def node_states() -> dict[str, NodeState]:
    """Empty if the controller does not answer."""
    return parse_nodes(run("scontrol", "--all", "show", "nodes").out)


def out_of_service() -> dict[str, str]:
    return {name: str(node) for name, node in node_states().items() if node.is_out_of_service}


def parse_nodes(listing: str) -> dict[str, NodeState]:
    nodes = {}
    for name, text in re.findall(r"(?ms)^NodeName=(\S+)(.*?)(?=^NodeName=|\Z)", listing):
        reason = re.search(r"(?m)^\s*Reason=(.*?)( \[\S+@\S+\])?$", text)
        # Free text, such as a reason, comes after the fields that we read.
        fields = dict(re.findall(r"(\w+)=(\S*)", re.split(r"(?m)^\s*(?:Reason|Comment|Extra)=", text)[0]))
        started = fields.get("SlurmdStartTime", "None")
        nodes[name] = NodeState(
            flags=frozenset(fields["State"].replace("*", "+NOT_RESPONDING").split("+")),
            started=None if started == "None" else started,
            has_gpus=bool(re.search(r"(^|,)gpu:", fields.get("Gres", ""))),
            partitions=[partition for partition in fields.get("Partitions", "").split(",") if partition],
            reason=reason[1] if reason else "",
            address=fields.get("NodeAddr", name),
            port=int(fields["Port"]) if "Port" in fields else None,
        )
    return nodes


def setting(key: str) -> str | None:
    """As the running slurmctld has it."""
    found = re.search(rf"(?m)^{key}\s*= (\S+)", run("scontrol", "show", "config").out)
    return found[1] if found else None


def queue(fields: str, *filters: str) -> str | None:
    """squeue's lines for the jobs that have not ended, or None if the controller does not answer."""
    answer = run("squeue", "--all", "--noheader", f"--format={fields}", *filters)
    return answer.out if answer.ok else None


def job_listing() -> str | None:
    """In the form that slurmwright._model.hazards reads."""
    return queue("%i|%u|%T|%P|%N|%n")


def update_nodes(names: list[str], *changes: str) -> Result:
    for start in range(0, len(names), _NODES_A_CALL):
        answer = run(
            "scontrol", "update", f"NodeName={','.join(names[start : start + _NODES_A_CALL])}", *changes
        )
        if not answer.ok:
            return answer
    return Result(True, "", "")


def drain(reasons: dict[str, str]) -> list[str]:
    """Returns Slurm's complaints."""
    alike: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        alike.setdefault(reason, []).append(name)
    answers = [update_nodes(names, "State=DRAIN", f"Reason={reason}") for reason, names in alike.items()]
    return [answer.complaint for answer in answers if not answer.ok]


def resume(nodes: dict[str, NodeState]) -> list[str]:
    """Returns Slurm's complaints."""
    # RESUME also marks a node as not responding until the next ping, so it is kept for those that need it.
    down = [name for name, node in nodes.items() if "DOWN" in node.flags]
    answers = [
        update_nodes(down, "State=RESUME"),
        update_nodes([n for n in nodes if n not in down], "State=UNDRAIN"),
    ]
    return [answer.complaint for answer in answers if not answer.ok]

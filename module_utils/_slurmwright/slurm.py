"""Asks the controller about its nodes and jobs, and drains and resumes nodes."""

from __future__ import annotations

import re
from typing import NamedTuple

from ansible.module_utils._slurmwright.system import Failed, run, unit_state
from ansible.module_utils._slurmwright.typed_dicts.nodes import NodeOutOfService

# Ours, for a registration that Slurm refused and gave no reason for.
INVALID_REASON = "Invalid registration"
# What slurmctld writes when a node registers with less than slurm.conf gives it.
_MISMATCH = re.compile(
    r"Low (RealMemory|CPUs|socket|TmpDisk)|count (reported lower|too low)|socket boundaries|CoreSpec differ"
    rf"|reported but not configured|^{INVALID_REASON}$|^$"
)
# Slurm's own drains mostly carry the user slurm. These may carry root, as an admin's do.
_BY_SLURM = re.compile(
    r"Kill task failed|SlurmdSpoolDir is full|(Prolog|Epilog|Job env setup) error|batch job complete failure"
    r"|Not responding|Node unexpectedly rebooted"
)
# From 23.11 on, Slurm appends these to a reason that it has kept.
_AWAY = re.compile(r"(.* : )?(Not responding|Node unexpectedly)")
# Those of ours that are left out are the admin's wish. NHC is a site's usual health check.
_BY_A_CHECK = re.compile(r"slurmwright: (?!maintenance|being removed|waits for |burn-in)|NHC: ")
# As in gpu:2,gpu:a100:4(S:0-1).
_GPU_COUNT = re.compile(r"(?:^|,)gpu:(?:[^:,(]+:)*([0-9]+)(?=[,(]|$)")
# One argument of a command holds at most 128 KB.
_NODES_A_CALL = 1000


class NodeState(NamedTuple):
    flags: frozenset[str]
    # When its slurmd started, or None if that has not registered.
    started: str | None
    gpu_count: int
    partitions: list[str]
    reason: str
    address: str
    port: int | None
    reason_by: str
    free_cpus: int
    free_memory_mb: int

    @property
    def is_out_of_service(self) -> bool:
        return bool(self.flags & {"DRAIN", "DOWN", "FAIL"})

    @property
    def is_only_away(self) -> bool:
        """Down because slurmctld lost sight of it, and not by anyone's choice."""
        return "DRAIN" not in self.flags and bool(_AWAY.match(self.reason))

    @property
    def is_busy(self) -> bool:
        return bool(self.flags & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def may_run_jobs(self) -> bool:
        return not self.is_out_of_service or self.is_busy

    @property
    def has_mismatch_reason(self) -> bool:
        return bool(_MISMATCH.search(self.reason))

    @property
    def is_slurms_doing(self) -> bool:
        return self.reason_by == "slurm" or self.has_mismatch_reason or bool(_BY_SLURM.match(self.reason))

    @property
    def is_broken(self) -> bool:
        """Out of service for a fault, and not by the admin's choice."""
        return self.is_out_of_service and (self.is_slurms_doing or bool(_BY_A_CHECK.match(self.reason)))

    @property
    def is_powered_down(self) -> bool:
        return bool(self.flags & {"FUTURE", "POWERED_DOWN", "POWERING_DOWN", "POWERING_UP"})

    def __str__(self) -> str:
        return "+".join(sorted(self.flags)) + (f" ({self.reason})" if self.reason else "")


def is_controller_running() -> bool:
    return unit_state("slurmctld").get("ActiveState") == "active"


def node_states(*names: str) -> dict[str, NodeState]:
    """Of all nodes, unless one is named. Raises NoAnswer."""
    return parse_nodes(ask("scontrol", "--all", "show", "nodes", *names))


def node_states_if_known() -> dict[str, NodeState] | None:
    try:
        return node_states() if is_controller_running() else None
    except NoAnswer:
        return None


def out_of_service() -> dict[str, NodeOutOfService]:
    return {
        name: {"state": str(node), "reason": node.reason, "is_broken": node.is_broken}
        for name, node in node_states().items()
        if node.is_out_of_service
    }


def parse_nodes(listing: str) -> dict[str, NodeState]:
    nodes = {}
    for name, text in re.findall(r"(?ms)^NodeName=(\S+)(.*?)(?=^NodeName=|\Z)", listing):
        reason = re.search(r"(?m)^\s*Reason=(.*?)(?: \[(\S+)@\S+\])?$", text)
        # Free text, such as a reason, comes after the fields that we read.
        fields = dict(re.findall(r"(\w+)=(\S*)", re.split(r"(?m)^\s*(?:Reason|Comment|Extra)=", text)[0]))
        started = fields.get("SlurmdStartTime", "None")
        nodes[name] = NodeState(
            flags=frozenset(fields["State"].replace("*", "+NOT_RESPONDING").split("+")),
            started=None if started == "None" else started,
            gpu_count=sum(map(int, _GPU_COUNT.findall(fields.get("Gres", "")))),
            partitions=[partition for partition in fields.get("Partitions", "").split(",") if partition],
            reason=reason[1] if reason else "",
            address=fields.get("NodeAddr", name),
            port=int(fields["Port"]) if "Port" in fields else None,
            reason_by=(reason[2] or "") if reason else "",
            free_cpus=_left(fields, "CPUEfctv", "CPUAlloc"),
            free_memory_mb=_left(fields, "RealMemory", "AllocMem", "MemSpecLimit"),
        )
    return nodes


def _left(fields: dict[str, str], whole: str, *taken: str) -> int:
    return int(fields.get(whole, 0)) - sum(int(fields.get(key, 0)) for key in taken)


def settings() -> dict[str, str]:
    """As the running slurmctld has them."""
    return dict(re.findall(r"(?m)^(\w+) *= (\S+)", ask("scontrol", "show", "config")))


def setting(key: str) -> str | None:
    return settings().get(key)


class NoAnswer(Exception):
    """slurmctld did not say what it holds, which is not the same as holding nothing."""


def ask(*command: str) -> str:
    try:
        return run(*command, env={"SLURM_TIME_FORMAT": "standard", "SLURM_BITSTR_LEN": "0"})
    except Failed as failure:
        raise NoAnswer(failure.complaint) from None


def does_controller_answer() -> bool:
    try:
        return " is UP" in ping()
    except Failed:
        return False


def ping() -> str:
    """A line for each controller. The exit status tells only of those that are down."""
    try:
        return run("scontrol", "ping")
    except Failed as failure:
        if failure.status is None:
            raise
        return failure.out


def partition_states() -> dict[str, str]:
    """As scontrol update takes them."""
    rows = (row.split() for row in ask("sinfo", "--all", "--noheader", "--format=%R %a").splitlines())
    return {name: "inactive" if state == "inact" else state for name, state in rows}


def hostnames(hostlist: str) -> list[str]:
    return ask("scontrol", "show", "hostnames", hostlist).split()


def queue(fields: str, *filters: str) -> str:
    """squeue's lines for the jobs that have not ended. Raises NoAnswer."""
    return ask("squeue", "--all", "--noheader", f"--format={fields}", *filters)


def has_jobs(node: str) -> bool:
    """A node's own state does not tell: one with a suspended job shows as idle. Raises NoAnswer."""
    # --states would miss a running job that has a flag, such as SIGNALING.
    return bool(queue("%i", f"--nodelist={node}").strip())


def job_listing() -> str | None:
    """In the form that slurmwright._slurm.queue reads."""
    try:
        return queue("%i|%u|%T|%N|%L")
    except NoAnswer:
        return None


def nodes_of_shard_jobs() -> list[str]:
    """Hostlists. It includes the jobs that have ended and that slurmctld still remembers."""
    requests = ",".join(f"tres-per-{unit}:|" for unit in ("job", "node", "socket", "task"))
    rows = ask(
        "squeue", "--all", "--noheader", "--states=all", f"--Format=NodeList:|,{requests}"
    ).splitlines()
    return sorted(
        {nodes for nodes, _, asked in (row.partition("|") for row in rows) if nodes and "shard" in asked}
    )


def update_nodes(names: list[str], *changes: str) -> list[str]:
    """Returns Slurm's complaints."""
    try:
        for start in range(0, len(names), _NODES_A_CALL):
            run("scontrol", "update", f"NodeName={','.join(names[start : start + _NODES_A_CALL])}", *changes)
    except Failed as failure:
        return [failure.complaint]
    return []


def as_reason(text: str) -> str:
    """Short, and without the quotes that scontrol would drop."""
    return text.replace('"', "'")[:250].rstrip()


def drain(reasons: dict[str, str]) -> list[str]:
    """Returns Slurm's complaints."""
    alike: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        alike.setdefault(reason, []).append(name)
    return [
        complaint
        for reason, names in alike.items()
        for complaint in update_nodes(names, "State=DRAIN", f"Reason={reason}")
    ]


def resume(nodes: dict[str, NodeState]) -> list[str]:
    """Returns Slurm's complaints."""
    # RESUME also marks a node as not responding until the next ping, so it is kept for those that need it.
    down = [name for name, node in nodes.items() if "DOWN" in node.flags]
    return update_nodes(down, "State=RESUME") + update_nodes(
        [n for n in nodes if n not in down], "State=UNDRAIN"
    )

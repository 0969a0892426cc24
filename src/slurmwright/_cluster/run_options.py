"""What the admin asks of this one run: which playbook, for which nodes, and how far it may go."""

from dataclasses import dataclass
from typing import Any

from slurmwright._base import node_selection, values
from slurmwright._base.faults import Report
from slurmwright._base.inventory import COMPUTE, Variables
from slurmwright._base.values import BadValue

TAKE_NODES = ("add_node", "remove_node", "maintain", "burn_in")
ALLOW_REMOVALS = (
    "Check that no file is missing or truncated. If it is meant, add -e slurm_allow_removals=true."
)


@dataclass(frozen=True)
class Operations:
    allow_job_loss: bool
    allow_removals: bool
    allow_older_commit: bool
    disks_gone: frozenset[str]
    accepted_hardware: frozenset[str]
    drain_timeout: int
    rotation_timeout: int
    kill_jobs: bool
    batch: int
    upgrade: bool
    reboot: bool
    doctor_json: str | None


def _hosts(value: Any) -> frozenset[str]:
    if value is True or str(value).lower() in ("true", "yes"):
        raise BadValue("it takes the names of hosts", "Write it like slurm_disk_gone=gpu07.")
    return frozenset(
        () if values.is_off(value) else node_selection.select(values.text(value), {}, frozenset())[1]
    )


def read_operations(variables: Variables, groups: dict[str, list[str]]) -> Operations:
    setting, compute = variables.of_cluster, frozenset(groups.get(COMPUTE, ()))

    def nodes(value: Any) -> frozenset[str]:
        if value is True or str(value).lower() in ("true", "yes"):
            raise BadValue("it takes the names of nodes", "Write it like slurm_accept_hardware=gpu07.")
        return node_selection.known_nodes(values.text(value), groups, compute)

    timeout = setting("slurm_drain_timeout", values.whole_number, None)
    return Operations(
        allow_job_loss=setting("slurm_allow_job_loss", values.truth, False),
        allow_removals=setting("slurm_allow_removals", values.truth, False),
        allow_older_commit=setting("slurm_allow_older_commit", values.truth, False),
        disks_gone=setting("slurm_disk_gone", _hosts, frozenset()),
        accepted_hardware=setting("slurm_accept_hardware", nodes, frozenset()),
        drain_timeout=3600 if timeout is None else timeout,
        # While a rotation waits, no job starts anywhere, so a long wait has to be asked for.
        rotation_timeout=60 if timeout is None else timeout,
        kill_jobs=setting("slurm_kill_jobs", values.truth, False),
        batch=setting("slurm_maintain_batch", lambda value: values.whole_number(value, low=1), 1),
        upgrade=setting("slurm_maintain_upgrade", values.truth, True),
        reboot=setting("slurm_maintain_reboot", values.truth, False),
        doctor_json=setting("slurm_doctor_json", values.one_line, None),
    )


@dataclass(frozen=True)
class Request:
    playbook: str = "site"
    nodes: frozenset[str] = frozenset()
    # Without names, maintain.yml takes every node.
    are_named: bool = True

    def nodes_if(self, playbook: str) -> frozenset[str]:
        return self.nodes if self.playbook == playbook else frozenset()


def read_request(playbook: str, given: Any, groups: dict[str, list[str]], report: Report) -> Request:
    """`given` is the variable `nodes`, which only some of the playbooks take."""
    if playbook not in TAKE_NODES:
        return Request(playbook)
    compute = frozenset(groups.get(COMPUTE, ()))
    if playbook == "maintain" and given is None:
        return Request(playbook, compute, are_named=False)
    with report.refusing("nodes"):
        text = "" if given is None else values.text(given)
        if playbook == "remove_node":
            # The admin may have taken it out of the inventory first.
            listed, others = node_selection.select(text, groups, compute)
            nodes = listed.union(others)
        else:
            nodes = node_selection.known_nodes(text, groups, compute)
        if not nodes:
            raise BadValue("no node is named", "Add -e nodes=HOSTLIST, such as -e 'nodes=gpu[05-08]'.")
        return Request(playbook, nodes)
    return Request(playbook)

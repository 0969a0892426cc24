"""The jobs that slurmctld lists, and the answer for when it lists none because it does not answer."""

from dataclasses import dataclass
from typing import NoReturn

from slurmwright._base import hostlist

_MOST_JOBS_NAMED = 20
_WAITING = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT")


@dataclass(frozen=True)
class Job:
    id: str
    # Empty if only its nodes told of it.
    user: str
    state: str
    nodes: frozenset[str]
    # It runs on past its time limit, as OverTimeLimit allows.
    is_overdue: bool = False

    @property
    def is_pending(self) -> bool:
        return self.state in _WAITING


class UnknownQueue:
    """It can be neither looped over nor tested, so it cannot pass for an empty queue."""

    def __bool__(self) -> NoReturn:
        raise TypeError("The queue is not known.")


Queue = list[Job] | UnknownQueue


def read_jobs(listing: str | None) -> Queue:
    """From the probe's squeue. None means that slurmctld did not answer."""
    if listing is None:
        return UnknownQueue()
    return [
        Job(job, user, _true_state(state, nodes), _node_set(nodes), left == "INVALID")
        for job, user, state, nodes, left in (row.split("|") for row in listing.splitlines())
    ]


def _true_state(shown: str, nodes: str) -> str:
    """A running job shows as held too, once its user may no longer use its reservation."""
    return "RUNNING" if shown == "RESV_DEL_HOLD" and _node_set(nodes) else shown


def _node_set(text: str) -> frozenset[str]:
    return frozenset(hostlist.expand(text)) if text and not text.startswith("(") else frozenset()


def name_jobs(jobs: list[Job]) -> str:
    named = [
        f"{job.id} ({job.user or 'on ' + hostlist.fold(job.nodes)}, {job.state.lower()})"
        for job in jobs[:_MOST_JOBS_NAMED]
    ]
    more = f" and {len(jobs) - len(named):,} more" if len(jobs) > len(named) else ""
    return ", ".join(named) + more

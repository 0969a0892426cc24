"""What the admin does in one step on the cluster."""

import random
from dataclasses import dataclass

from drawn.edits import Edit, draw_edit
from drawn.faults import StoppedDaemon, draw_fault
from drawn.site import NODES


@dataclass(frozen=True)
class Step:
    playbook: str
    options: tuple[str, ...] = ()
    edit: Edit | None = None
    fault: object = None
    # The run is killed when it has shown this many tasks from its plan on.
    killed_after: int | None = None
    node: str | None = None
    # For remove_node: with only such jobs in the queue as do not need the node.
    is_spare: bool = False
    overwrite: str | None = None

    def __str__(self):
        parts = [
            self.edit,
            " ".join([self.playbook, *self.options]),
            self.node and f"nodes={self.node}{', which no job needs' if self.is_spare else ''}",
            self.overwrite and f"slurm_restore_overwrite={self.overwrite}",
            self.fault and f"during {self.fault}",
            self.killed_after and f"killed after task {self.killed_after}",
        ]
        return "; ".join(str(part) for part in parts if part)


def dice(seed, number):
    """Each step has its own, so that it can be replayed without the others."""
    return random.Random(f"{seed}/{number}")


def draw_step(draw):
    edit, node, fault = draw_edit(draw), draw.choice(NODES), draw_fault(draw)
    # The switches of features need roles that the narrow runs leave out.
    tags = () if len(edit.path) == 2 else ("--tags=accounting" if edit.is_accounting else "--tags=slurm",)
    stopped = draw.choice([None, StoppedDaemon("node0", "slurmctld")])
    weighted = [
        (22, Step("site", (), edit)),
        (40, Step("site", tags, edit)),
        (4, Step("site", ("--check",), edit)),
        (4, Step("site", (f"--limit={draw.choice([f'node0,{node}', 'node0', node])}",), edit)),
        (13, Step("site", (), edit, fault)),
        (5, Step("site", (), edit, killed_after=draw.randint(1, 10))),
        (2, Step("remove_node", node=node, is_spare=draw.random() < 0.5)),
        (1, Step("add_node", node=node)),
        (2, Step("maintain", node=node)),
        (2, Step("rotate_munge_key")),
        (1, Step("backup")),
        (2, Step("restore", fault=stopped, overwrite=draw.choice([None, "state", "state", "database"]))),
        (2, Step("doctor")),
    ]
    weights, steps = zip(*weighted, strict=True)
    return draw.choices(steps, weights)[0]

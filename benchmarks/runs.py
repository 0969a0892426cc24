"""The playbooks on a lab, in floors: the time of one trivial call on every host."""

import re
from collections.abc import Iterator

from benchmarks.cluster import Cluster, settings
from benchmarks.timing import Row, middle_of_three


def _in_floors(work: str, seconds: float, floor: float, most: int) -> Row:
    figure = f"{seconds / floor:.1f} floors ({seconds:.0f} s; floor {floor:.1f} s)"
    return Row(work, figure, f"{most} floors", seconds / floor < most)


def _unchanged(cluster: Cluster) -> float:
    run = middle_of_three(*cluster.command("site.yml"))
    if re.search(r"changed=[1-9]", run.output):
        raise SystemExit(f"{run.output[-5000:]}\nThis run was meant to change nothing.")
    return run.seconds


def _add(cluster: Cluster, number: int) -> float:
    cluster.grow(number)
    return cluster.play("playbooks/add_node.yml", f"--extra-vars=nodes=node{number}").seconds


def _change_a_key(cluster: Cluster) -> float:
    cluster.variables["slurm_config"] = cluster.variables.get("slurm_config", {}) | {"KillWait": 31}
    cluster.grow(cluster.nodes)
    run = cluster.play("site.yml")
    if "TASK [rehearsal : Rehearse" not in run.output:
        raise SystemExit(f"{run.output[-5000:]}\nThis run was meant to rehearse its change.")
    return run.seconds


def default(nodes: int) -> Iterator[Row]:
    cluster = Cluster(nodes)
    floor = cluster.floor()
    yield _in_floors("First run, packages installed", cluster.play("site.yml").seconds, floor, 10)
    yield _in_floors("Run that changes nothing", _unchanged(cluster), floor, 2)
    yield _in_floors("One Slurm key changed, with its rehearsal", _change_a_key(cluster), floor, 3)
    yield _in_floors(f"Add one node to {nodes}", _add(cluster, nodes + 1), floor, 2)


def everything(nodes: int) -> Iterator[Row]:
    cluster = Cluster(nodes, **settings(is_full=True))
    cluster.play("site.yml")
    yield _in_floors("Run that changes nothing, everything on", _unchanged(cluster), cluster.floor(), 2)


def dns(nodes: int) -> Iterator[Row]:
    """Both clusters run at once and take turns, so idle containers and a drifting machine slow them alike."""
    large = Cluster(nodes, slurm_manage_hosts_file=False)
    large.play("site.yml")
    small = Cluster(4, lab="bench-small", slurm_manage_hosts_file=False)
    try:
        small.play("site.yml")
        pairs = [(_add(large, nodes + step), _add(small, 4 + step)) for step in (1, 2, 3)]
    finally:
        small.remove()
    many, few = sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]
    figure = f"{many / few:.2f} times ({many:.0f} s against {few:.0f} s)"
    yield Row(f"Add one node to {nodes} against 4, with site DNS", figure, "1.3 times", many / few <= 1.3)

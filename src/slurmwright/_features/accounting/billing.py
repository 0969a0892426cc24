"""What fair share charges a job: its largest share of a node, in that node's CPUs."""

from dataclasses import replace

from slurmwright._slurm import gpus
from slurmwright._slurm.hardware import cpu_count
from slurmwright._slurm.keys import Settings, number, with_items
from slurmwright._slurm.nodes import Node
from slurmwright._slurm.partitions import Partition

_KEY = "TRESBillingWeights"


def with_weights(
    given: Settings, settings: Settings, partitions: list[Partition], nodes: list[Node]
) -> tuple[Settings, list[Partition]]:
    # The flag holds for the whole cluster, and would change what the admin's own weights mean.
    takes_largest = "MAX_TRES" in given.get("PriorityFlags", "").upper() or not (
        given.get("PriorityFlags") == "" or any(_KEY in partition.settings for partition in partitions)
    )
    # Slurm refuses a weight for what it does not track.
    shards = {
        node.name: gpus.gres_counts(node.settings.get("Gres", ""))["shard", ""]
        for node in (nodes if "gres/shard" in settings.get("AccountingStorageTRES", "") else ())
    }
    weighted = []
    for partition in partitions:
        weights = _weights([node for node in nodes if node.name in partition.nodes], shards, takes_largest)
        own = (
            partition.settings | {_KEY: weights}
            if weights and _KEY not in partition.settings
            else partition.settings
        )
        weighted.append(replace(partition, settings=own))
    settings = dict(settings)
    if takes_largest:
        settings |= with_items(settings, "PriorityFlags", ["MAX_TRES"])
    return settings, weighted


def _weights(nodes: list[Node], shards: dict[str, int], with_memory: bool) -> str:
    """Slurm has one set for a partition, so unlike nodes give their average."""
    known = [(cpus, node) for node in nodes if (cpus := cpu_count(node.settings))]
    amounts: dict[str, list[tuple[int, float]]] = {
        "Mem": [
            (cpus, (number(node.settings, "RealMemory") or 0) / 1024 * with_memory) for cpus, node in known
        ],
        "GRES/gpu": [(cpus, sum(gpus.count_by_type(node.gpus).values())) for cpus, node in known],
        "GRES/shard": [(cpus, shards.get(node.name, 0)) for cpus, node in known],
    }
    items = []
    for name, pairs in amounts.items():
        if total := sum(amount for _, amount in pairs):
            weight = sum(cpus for cpus, amount in pairs if amount) / total
            items.append(f"{name}={round(weight, 3):g}{'G' * (name == 'Mem')}")
    return ",".join(["CPU=1", *items]) if items else ""

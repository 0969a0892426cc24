"""Large clusters that exist only in an inventory: the control machine's own work."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.cluster import Cluster
from benchmarks.timing import Row, Timing, middle_of_three


def _declare(count: int, groups: int, path: Path, **other_groups: Any) -> Path:
    kinds = {
        f"kind{kind}": {
            "hosts": {f"k{kind}n[0001:{count // groups:04}]": None},
            "vars": {
                "slurm_node": {"Sockets": 2, "CoresPerSocket": 8 + kind, "RealMemory": f"{64 + kind}G"},
                "slurm_gpus": [{"Type": "v100", "File": f"/dev/nvidia[0-{1 + kind % 7}]"}],
                # No run may reach for one of them.
                "ansible_ssh_executable": "/bin/false",
            },
        }
        for kind in range(groups)
    }
    path.write_text(yaml.safe_dump({"slurm_compute": {"children": kinds}, **other_groups}))
    return path


def render() -> Iterator[Row]:
    """Each group holds 10 nodes and declares their hardware."""

    def rendered(count: int, folder: Path) -> Timing:
        head = {"hosts": {"head": None}}
        inventory = _declare(count, count // 10, folder / "hosts.yml", slurm_controller=head)
        return middle_of_three("slurmwright", "render", "-i", inventory, "-o", folder / "out")

    with tempfile.TemporaryDirectory() as folder:
        small, large = rendered(1_000, Path(folder)), rendered(10_000, Path(folder))
    growth = large.seconds / small.seconds
    yield Row(
        "`render`, 10,000 nodes in 1,000 groups",
        f"{large.seconds:.1f} s, {large.megabytes:.0f} MB, {growth:.1f} times 1,000 nodes",
        "8 s and 1 GB; 12 times",
        large.seconds < 8 and large.megabytes < 1024 and growth <= 12,
    )


def limit() -> Iterator[Row]:
    """In check mode, so the declared nodes reach no live slurm.conf."""
    cluster = Cluster(nodes=1)
    cluster.play("site.yml")
    cpu = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (500, 1_000, 2_000):
            declared = _declare(count, 20, Path(folder, "hosts.yml"))
            command = cluster.command("site.yml", "-i", declared, "--check", "--limit=node0,node1")
            cpu.append(middle_of_three(*command).cpu_seconds)
    # Linear growth gives 2, and quadratic 4.
    growth = (cpu[2] - cpu[1]) / (cpu[1] - cpu[0])
    yield Row(
        "`--check --limit` to 2 hosts, with 500, 1,000 and 2,000 declared",
        ", ".join(f"{seconds:.1f}" for seconds in cpu) + " s of CPU",
        "linear: the second step under 3 times the first",
        growth < 3,
    )

"""A class arrives as a spreadsheet: accounts, homes, keys and associations for all of it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cluster import Cluster
from benchmarks.timing import Row

_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"


def _add(count: int, file: Path) -> tuple[float, float]:
    """The run that adds them to a new cluster, and the one after it."""
    cluster = Cluster(2, slurm_accounting=True, slurm_accounts={"staff": {"Users": ["demo"]}})
    cluster.play("site.yml")
    rows = (f"student{number},Student {number},{_KEY} student{number}\n" for number in range(count))
    file.write_text("".join(["username,name,ssh_key\n", *rows]))
    cluster.variables["slurm_rosters"] = {"class": {"file": str(file), "expires": "2099-01-01"}}
    cluster.variables["slurm_accounts"]["class"] = {"Groups": ["class"], "EachUser": {"GrpTRES": {"gpu": 1}}}
    cluster.grow(2)
    seconds = cluster.play("site.yml").seconds
    cluster.shell("srun --gres=gpu:1 grep -q ssh-ed25519 .ssh/authorized_keys", f"student{count - 1}")
    cluster.shell(f"[ $(sacctmgr -nP show assoc account=class format=user | grep -c student) = {count} ]")
    return seconds, cluster.play("site.yml").seconds


def roster() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, again = _add(2_000, Path(folder, "class.csv"))
        yield Row(
            "A roster of 2,000 is added", f"{small:.0f} s; the next run {again:.0f} s", "60 s", small < 60
        )
        large, again = _add(20_000, Path(folder, "class.csv"))
    figure = f"{large / small:.1f} times that ({large:.0f} s); the next run {again:.0f} s"
    yield Row("A roster of 20,000", figure, "12 times", large <= 12 * small)

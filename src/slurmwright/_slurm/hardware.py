"""A node's detected hardware, and how declared values override its CPU layout and memory."""

import enum
import math
from dataclasses import dataclass, replace

from slurmwright._base.typed_dicts.probe import DetectedHardware
from slurmwright._base.values import BadValue
from slurmwright._slurm.cards import Card
from slurmwright._slurm.keys import Settings, number

LAYOUT_KEYS = ("CPUs", "Boards", "SocketsPerBoard", "Sockets", "CoresPerSocket", "ThreadsPerCore")

_MOST_CPUS = 2**16 - 1
# Less than the smallest margin, so that a node which has drifted this far still registers.
_MEMORY_DRIFT_MB = 128


class Affinity(enum.StrEnum):
    """How Slurm learns which cores each GPU is near."""

    NONE = "none"
    # From AutoDetect=nvml, which also gives the links between cards, and their use in sacct.
    NVML = "nvml"
    # From a Cores= that we write. NVML gives only the use in sacct, and the MIG slices.
    CORES = "cores"


@dataclass(frozen=True)
class Hardware:
    boards: int
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    memory_mb: int
    gpus: tuple[Card, ...] = ()
    # Recorded, since it may change only while the node has no job.
    affinity: Affinity = Affinity.NONE

    @classmethod
    def from_data(cls, data: DetectedHardware) -> "Hardware":
        return cls(
            boards=int(data["boards"]),
            sockets=int(data["sockets"]),
            cores_per_socket=int(data["cores_per_socket"]),
            threads_per_core=int(data["threads_per_core"]),
            memory_mb=int(data["memory_mb"]),
            gpus=tuple(sorted(map(Card.from_data, data["gpus"]), key=lambda card: card.minor)),
            affinity=Affinity(str(data.get("affinity", Affinity.NONE))),
        )

    @property
    def cpus(self) -> int:
        return self.sockets * self.cores_per_socket * self.threads_per_core

    @property
    def memory_for_jobs(self) -> int:
        """Leave 5% to the system (at least 256 MB, at most 16 GB), and round down."""
        margin = min(max(self.memory_mb // 20, 256), 16 * 1024)
        step = 1024 if self.memory_mb >= 16 * 1024 else 64
        return max((self.memory_mb - margin) // step * step, step)

    def steadied_by(self, recorded: "Hardware | None") -> "Hardware":
        """Keep the recorded memory through small drift, which could otherwise cross a rounding step."""
        if recorded and abs(recorded.memory_mb - self.memory_mb) <= _MEMORY_DRIFT_MB:
            return replace(self, memory_mb=recorded.memory_mb)
        return self


def cpu_layout(declared: Settings, detected: Hardware | None) -> Settings:
    given = {key: int(declared[key]) for key in LAYOUT_KEYS if key in declared}
    if given.get("Boards", 1) > 1 and "Sockets" in given:
        raise BadValue("Boards and Sockets exclude each other", "Write SocketsPerBoard in place of Sockets.")
    if (cpus := math.prod(count for key, count in given.items() if key != "CPUs")) > _MOST_CPUS:
        raise BadValue(
            f"the layout comes to {cpus:,} CPUs, past Slurm's limit of {_MOST_CPUS:,}", "Correct the counts."
        )
    if not _is_consistent(given):
        raise BadValue(
            f"CPUs ({given['CPUs']}) is not the number of sockets, cores or threads in the declared layout",
            "Correct it, or remove CPUs: it follows from the layout.",
        )
    layout = _detected_layout(detected, given) | given if detected else given
    if not _is_consistent(layout):
        layout = given
    if counts := _counts(layout):
        layout = {"CPUs": counts[-1]} | layout
    return {key: str(layout[key]) for key in LAYOUT_KEYS if key in layout}


def _detected_layout(detected: Hardware, given: dict[str, int]) -> dict[str, int]:
    layout = {"CoresPerSocket": detected.cores_per_socket, "ThreadsPerCore": detected.threads_per_core}
    if "Sockets" in given:
        return layout
    boards = given.get("Boards", detected.boards)
    if boards > 1 or "SocketsPerBoard" in given:
        return layout | {"Boards": boards, "SocketsPerBoard": max(detected.sockets // boards, 1)}
    return layout | {"Sockets": detected.sockets}


def _counts(layout: dict[str, int]) -> tuple[int, ...]:
    """Sockets, cores and threads, if the layout is complete."""
    sockets = layout.get("Sockets") or layout.get("Boards", 1) * layout.get("SocketsPerBoard", 0)
    factors = (sockets, layout.get("CoresPerSocket", 0), layout.get("ThreadsPerCore", 0))
    return tuple(math.prod(factors[:end]) for end in (1, 2, 3)) if all(factors) else ()


def _is_consistent(layout: dict[str, int]) -> bool:
    counts = _counts(layout)
    return not counts or layout.get("CPUs", counts[-1]) in counts


def cpu_count(node: Settings) -> int | None:
    """The CPUs that Slurm gives this node, if its line says."""
    if "CPUs" in node or "CoresPerSocket" not in node:
        return number(node, "CPUs")
    return math.prod(number(node, key) or 1 for key in LAYOUT_KEYS[1:])


def layout_in_slurm(node: Settings) -> dict[str, int]:
    """What Slurm makes of a node's line, which may be incomplete or contradict itself."""
    given = {key: max(found, 1) for key in LAYOUT_KEYS if (found := number(node, key)) is not None}
    boards, cores, threads = (given.get(key, 1) for key in ("Boards", "CoresPerSocket", "ThreadsPerCore"))
    cpus = given.get("CPUs")
    if "SocketsPerBoard" in given:
        sockets = boards * given["SocketsPerBoard"]
    elif "Sockets" in given:
        sockets = given["Sockets"]
    else:
        sockets = cpus // (cores * threads) if cpus and not cpus % (cores * threads) else boards
    if cpus not in (sockets, sockets * cores):
        cpus = sockets * cores * threads
    has_boards = boards > 1 and not sockets % boards
    places = {"Boards": boards, "SocketsPerBoard": sockets // boards} if has_boards else {"Sockets": sockets}
    return {"CPUs": cpus or 1, **places, "CoresPerSocket": cores, "ThreadsPerCore": threads}

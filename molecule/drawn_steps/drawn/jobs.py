"""The users' side: the kinds of job in the queue, and how they are submitted."""

from dataclasses import dataclass

FOLDER = "/home/drawn"


@dataclass(frozen=True)
class Kind:
    name: str
    user: str = "demo"
    partitions: str = "main"
    # With None, it asks for no time limit.
    hours: int | None = 2
    nodes: int = 1
    feature: str = ""
    gpus: str = ""
    licence: str = ""
    qos: str = ""
    reservation: str = ""
    required: str = ""
    excluded: str = ""
    megabytes: int = 100
    tasks: int = 0
    is_held: bool = False
    is_dependent: bool = False
    calls_srun: bool = False

    @property
    def request(self):
        """The options that say what it needs."""
        options = {
            "partition": self.partitions,
            "time": self.hours and f"{self.hours}:00:00",
            "nodes": self.nodes,
            "mem": self.megabytes,
            "constraint": self.feature,
            "gres": self.gpus,
            "licenses": self.licence,
            "qos": self.qos,
            "reservation": self.reservation,
            "nodelist": self.required,
            "exclude": self.excluded,
        }
        return " ".join(f"--{option}={value}" for option, value in options.items() if value)

    def sbatch(self, options):
        # sbatch tries again for minutes when the queue is full.
        return (
            f"timeout 10 setpriv --reuid={self.user} --regid={self.user} --init-groups"
            f" sbatch --chdir=/tmp --output=/dev/null {self.request} {options}"
            f" {FOLDER}/job.sh {'srun' if self.calls_srun else ''}"
        )

    def names(self, job_name):
        """What a submission's jobs call themselves in their marks."""
        return [f"{job_name}_{task}" for task in range(self.tasks)] or [job_name]


# The first ones find room to run.
KINDS = [
    Kind("srun", nodes=2, calls_srun=True),
    Kind("v100", gpus="gpu:v100:2"),
    Kind("reserved", user="alice", reservation="class"),
    Kind("matlab", licence="matlab:2"),
    Kind("gpu", gpus="gpu:1", user="alice"),
    Kind("endless", partitions="long", hours=None),
    Kind("array", tasks=3),
    Kind("a100", gpus="gpu:a100:1", partitions="small"),
    Kind("wide", nodes=2, feature="ib", partitions="long"),
    Kind("fast", feature="fast"),
    Kind("big", feature="big", megabytes=1200),
    Kind("day", hours=30),
    Kind("either", partitions="small,long", hours=10),
    Kind("high", qos="high"),
    Kind("required", required="node2"),
    Kind("excluded", excluded="node2", user="alice"),
    Kind("dependent", is_dependent=True),
    Kind("held", is_held=True, licence="ansys"),
]

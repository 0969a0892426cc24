"""Edits of the inventory. A draw never looks at the cluster, so a seed always gives the same edits."""

import copy
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import yaml

from drawn.site import NODES, PROJECT, START

_KEYS = yaml.safe_load((PROJECT / "src/slurmwright/_base/slurm_keys.yml").read_text())
_VALUES = yaml.safe_load(Path(__file__).with_name("values.yml").read_text())
_HOSTS, _WORDS = (
    {key: pool for keys, pool in _VALUES[group].items() for key in keys.split()}
    for group in ("hosts", "words")
)
_PARTITIONS = list(START["all"]["slurm_partitions"])
GONE = "<removed>"


@dataclass(frozen=True)
class Edit:
    # `all` or a node, a variable, and the keys within it.
    path: tuple[str, ...]
    value: object
    # It can hurt no job, whatever was edited before.
    is_harmless: bool = False
    is_silly: bool = False

    @property
    def name(self):
        return ".".join(self.path).removeprefix("all.")

    def __str__(self):
        return f"{self.name} = {self.value!r}"

    @property
    def is_accounting(self):
        return self.path[1] in ("slurm_accounts", "slurm_qos", "slurm_reservations")

    def applied_to(self, variables):
        edited = place = copy.deepcopy(variables)
        for key in self.path[:-1]:
            if self.value == GONE and key not in place:
                return edited
            place = place.setdefault(key, {})
        if self.value == GONE:
            place.pop(self.path[-1], None)
        else:
            place[self.path[-1]] = copy.deepcopy(self.value)
        return edited


def _at(path, value, **traits):
    """A path such as "slurm_config.KillWait" or "node1.slurm_node.Weight"."""
    keys = tuple(path.split("."))
    return Edit(keys if keys[0] in NODES else ("all", *keys), value, **traits)


def _from_the_table(draw):
    homes = {
        "slurm": "slurm_config",
        "cgroup": "slurm_cgroup_config",
        "node": f"{draw.choice(NODES)}.slurm_node",
        "partition": f"slurm_partitions.{draw.choice(_PARTITIONS)}",
    }
    section = draw.choices(list(homes), weights=(12, 1, 2, 4))[0]
    kind, key = draw.choice([(kind, key) for kind, keys in _KEYS[section]["kinds"].items() for key in keys])
    if kind in _VALUES["plausible"]:
        plausible, silly = _VALUES["plausible"][kind], _VALUES["silly"][kind]
    elif key in _HOSTS or kind == "path":
        plausible = silly = (_HOSTS | _WORDS)[key]
    elif key in _WORDS:
        plausible, silly = _WORDS[key], _VALUES["silly"][kind]
    else:
        # Nothing is known of this key, so a word might be taken for a host's name.
        plausible = silly = ["localhost"]
    pool = draw.choices([plausible, silly, [None]], weights=(15, 4, 1))[0]
    return _at(f"{homes[section]}.{key}", draw.choice(pool), is_silly=pool is not plausible)


def _harmless(draw):
    number, node = draw.randint(31, 59), draw.choice(NODES)
    choices = {
        "slurm_config.KillWait": number,
        "slurm_config.MinJobAge": number * 10,
        "slurm_config.MaxJobCount": number * 1000,
        "slurm_config.PriorityWeightAge": number,
        "slurm_config.SlurmctldDebug": draw.choice(["info", "verbose"]),
        "slurm_config.Licenses": f"matlab:{number},ansys:{number},comsol:1",
        f"{node}.slurm_node.Weight": number,
        f"{node}.slurm_node.Features": ["fast", "big", "ib", f"rack{number}"],
        f"slurm_partitions.{draw.choice(_PARTITIONS)}.MaxTime": "INFINITE",
        f"slurm_partitions.{draw.choice(_PARTITIONS)}.PriorityJobFactor": number,
        "slurm_partitions.extra": {"Nodes": node, "MaxTime": f"{number}:00:00"},
        "slurm_qos.extra": {"Priority": number},
        "slurm_accounts.chemistry": {"Fairshare": number},
    }
    return _at(*draw.choice(list(choices.items())), is_harmless=True)


def _at_what_jobs_use(draw):
    pick, node, partition = draw.choice, draw.choice(NODES), draw.choice(_PARTITIONS)
    account, qos = pick(["physics", "biology"]), pick(["normal", "high"])
    limit, amount = pick(
        [
            ("MaxWall", pick(["1:00:00", "5:00:00", "3-00:00:00"])),
            ("GrpJobs", pick([0, 2, 100])),
            ("GrpSubmitJobs", pick([1, 100])),
            ("GrpTRES", pick([{"gpu": 0}, {"gpu": 1}, {"cpu": 1}, {"cpu": 100}])),
            ("MaxTRES", pick([{"gpu": 1}, {"node": 1}, {"mem": "50M"}, {"cpu": 100}])),
            ("GrpTRESMins", pick([{"cpu": 1}, {"cpu": 10_000_000}])),
        ]
    )
    window = {"Nodes": pick([node, "ALL"]), "Users": ["root"], "Duration": "4:00:00"}
    # A single one must be far ahead, or jobs would rightly wait for it for days.
    once = {"StartTime": "2036-01-07T08:00", "Flags": ["maint"]}
    weekly = {"StartTime": f"{date.today() + timedelta(days=4)}T08:00", "Flags": ["weekly", "maint"]}
    card = {"node1": "v100", "node2": "a100"}[node]
    choices = [
        ("slurm_config.MaxJobCount", pick([4, 10, 20, 500])),
        ("slurm_config.Licenses", pick([GONE, *_WORDS["Licenses"]])),
        (f"slurm_partitions.{partition}", pick([GONE, START["all"]["slurm_partitions"][partition]])),
        (f"slurm_partitions.{partition}.MaxTime", pick(["1:00:00", "5:00:00", "1-00:00:00", "9-00:00:00"])),
        (f"slurm_partitions.{partition}.Nodes", pick(_HOSTS["Nodes"])),
        (f"slurm_partitions.{partition}.MaxNodes", pick([1, 2])),
        (f"{node}.slurm_node.Features", pick([GONE, *_WORDS["Features"]])),
        (f"{node}.is_listed", False),
        (f"{node}.slurm_node.RealMemory", pick([500, 1000, 3000])),
        (f"{node}.slurm_gpus", pick([GONE, [], [{"Type": "tesla", "Count": 2}]])),
        (f"{node}.slurm_gpus", [{"Type": card, "File": f"/dev/nvidia{pick([0, 1])}"}]),
        (f"slurm_accounts.{account}", pick([GONE, START["all"]["slurm_accounts"][account]])),
        (f"slurm_accounts.{account}.Users", pick([[], ["demo"], ["alice"], ["demo", "alice"]])),
        ("slurm_accounts.physics.QOS", pick([["normal"], ["high"], ["normal", "high"]])),
        (f"slurm_accounts.{account}.{limit}", pick([amount, amount, GONE])),
        (f"slurm_qos.{qos}.{limit}", pick([amount, amount, GONE])),
        (f"slurm_qos.{qos}", pick([GONE, {"Flags": ["DenyOnLimit"]}, {"Preempt": ["normal"]}])),
        ("slurm_reservations.class", pick([GONE, START["all"]["slurm_reservations"]["class"]])),
        ("slurm_reservations.class.Users", pick([["demo"], ["demo", "alice"]])),
        ("slurm_reservations.upkeep", window | pick([once, weekly, weekly])),
        ("slurm_reservations.upkeep", pick([GONE, {"Nodes": node, "Users": ["root"]}])),
        (
            pick(["slurm_job_tmpdir", "slurm_ssh_adopt", "slurm_configless", "slurm_accounting"]),
            pick([True, False]),
        ),
    ]
    return _at(*pick(choices))


def draw_edit(draw):
    return draw.choices([_from_the_table, _at_what_jobs_use, _harmless], weights=(11, 6, 3))[0](draw)

"""Reads a mapping of Slurm keys: any letter case in, Slurm's spelling and checked values out."""

from dataclasses import dataclass
from typing import Any

from slurmwright._base import hostlist, values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.release import Release
from slurmwright._base.slurm_keys import Key, find, key_names

Settings = dict[str, str]

_VARIABLE_FOR = {
    "slurm": "slurm_config",
    "node": "slurm_node",
    "partition": "slurm_partitions",
    "cgroup": "slurm_cgroup_config",
    "gres": "slurm_gpus",
    "dbd": "slurm_dbd_config",
}
# Keys that start a record of their own, or name hosts that the inventory already names.
STRUCTURAL = {
    "nodename": "List the host in the group slurm_compute, and set its keys in slurm_node.",
    "partitionname": "Partitions go in slurm_partitions, each under its name.",
    "nodeset": "Use an inventory group: a partition's Nodes takes group names.",
    "downnodes": "Use scontrol update, or State in slurm_node.",
    "frontendname": "Remove it: front-end mode is not supported.",
    "include": "Put the included settings in the inventory.",
    "controlmachine": "List the host in the group slurm_controller.",
    "controladdr": "Set slurm_network, or SlurmctldHost: NAME(ADDRESS).",
    "backupcontroller": "List the host second in the group slurm_controller.",
    "storagepass": "Set slurm_database_password, from a vault.",
    "backupaddr": "List the host second in the group slurm_controller, and set slurm_network.",
}
_EXCLUSIVE = [
    ("DefMemPerCPU", "DefMemPerNode"),
    ("MaxMemPerCPU", "MaxMemPerNode"),
    ("PropagateResourceLimits", "PropagateResourceLimitsExcept"),
    ("AllowAccounts", "DenyAccounts"),
    ("AllowQos", "DenyQos"),
    ("CoreSpecCount", "CPUSpecList"),
    ("Sockets", "SocketsPerBoard"),
    ("File", "MultipleFiles"),
]
AT_MOST = [
    ("DefMemPerCPU", "MaxMemPerCPU"),
    ("DefMemPerNode", "MaxMemPerNode"),
    ("MinNodes", "MaxNodes"),
    ("MemSpecLimit", "RealMemory"),
]

# Slurm sets memory aside for these counts, or has no use for more.
_HIGHEST = {
    "MaxArraySize": 4_000_001,
    "MaxJobCount": 2**26,
    "MaxNodeCount": hostlist.MAX_NODES,
    "Port": 2**16 - 1,
}
_HOSTLISTS = ("AllocNodes", "SuspendExcNodes")


@dataclass(frozen=True)
class KeyReader:
    """Without a release, a key passes if any known release has it."""

    report: Report
    release: Release | None
    forced: frozenset[str] = frozenset()

    def read(self, section: str, given: Any, setting: str, hosts: tuple[str, ...] = ()) -> Settings:
        """A key that is null or empty comes back as "", which drops a default."""
        if values.is_empty(given) or given == []:
            return {}
        if not isinstance(given, dict):
            self.report.refuse(setting, "it is not a mapping", "Write it as {Key: value, ...}.", hosts)
            return {}
        settings: Settings = {}
        for typed, value in given.items():
            name = str(typed).strip()
            try:
                key = self._find(section, name)
                name = key.name
                text = "" if values.is_empty(value) else values.CONVERTERS[key.kind](value)
                _check_size(name, text)
                if settings.setdefault(name, text) != text:
                    raise values.BadValue("it is given twice, with different values", "Keep one.")
            except values.BadValue as bad:
                label = name if name.isprintable() else repr(name)
                self.report.refuse(f"{setting}.{label}", bad.cause, bad.fix, hosts)
        for cause in _contradictions(settings):
            self.report.refuse(setting, cause, "Change or remove one of them.", hosts)
        return settings

    def _find(self, section: str, name: str) -> Key:
        if name.lower() in STRUCTURAL:
            raise values.BadValue("this key cannot be set here", STRUCTURAL[name.lower()])
        key = find(section, name)
        if name.lower() in self.forced:
            return key or Key(name, "forced")
        if key is None:
            raise values.BadValue("Slurm has no such key here", _advice_for_unknown(section, name))
        if key.removed and key.removed <= (self.release or (22, 5)):
            raise values.BadValue(f"it was removed from Slurm in {key.removed}", key.instead)
        if key.added and self.release and self.release < key.added:
            raise values.BadValue(
                f"Slurm {self.release} lacks this key, which came in {key.added}", "Remove it."
            )
        return key


def _check_size(name: str, text: str) -> None:
    if name in _HIGHEST and text.isdecimal() and int(text) > _HIGHEST[name]:
        raise values.BadValue(f"{text} is past the limit of {_HIGHEST[name]:,}", "Lower it.")
    if name not in _HOSTLISTS:
        return
    try:
        hostlist.expand(text)
    except hostlist.HostlistError as error:
        raise values.BadValue(f"it is not a usable hostlist: {error}", "Write it like gpu[01-04].") from None


def _advice_for_unknown(section: str, name: str) -> str:
    homes = [_VARIABLE_FOR[other] for other in _VARIABLE_FOR if find(other, name)]
    if homes:
        return f"Move it to {' or '.join(homes)}."
    guess = did_you_mean(name, key_names(section))
    return f"{guess}If it is a key of a newer Slurm, list it in slurm_force_keys."


def _contradictions(settings: Settings) -> list[str]:
    found = [f"{a} and {b} exclude each other" for a, b in _EXCLUSIVE if settings.get(a) and settings.get(b)]
    for low, high in AT_MOST:
        least, most = number(settings, low), number(settings, high)
        if least and most and least > most:
            found.append(f"{low} ({least}) is more than {high} ({most})")
    default, limit = settings.get("DefaultTime"), settings.get("MaxTime")
    if default and limit and values.seconds(default) > values.seconds(limit):
        found.append(f"DefaultTime ({default}) is longer than MaxTime ({limit})")
    return found


def number(settings: Settings, key: str) -> int | None:
    """The key's value, unless it is missing or unlimited."""
    text = settings.get(key, "")
    return int(text) if text.isdigit() else None


def without_empty(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if value}


def with_items(settings: Settings, key: str, items: list[str]) -> Settings:
    """The key alone, with those of the items that its list lacks in any letter case."""
    kept: dict[str, str] = {}
    for item in filter(None, [*settings.get(key, "").split(","), *items]):
        kept.setdefault(item.lower(), item)
    return {key: ",".join(kept.values())}

"""Reads Slurm's files back into a Cluster, so that what is live can be compared with what is planned.

The files may have been written or edited by hand. Lines that make no sense are passed over.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from slurmwright._base import hostlist, slurm_keys, values
from slurmwright._base.release import Release
from slurmwright._cluster.cluster import Cluster
from slurmwright._slurm import syntax
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import ADDRESS_KEYS, Node
from slurmwright._slurm.partitions import Partition

_OLD_CONTROLLERS = (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))


def read_files(files: dict[str, str], release: Release) -> Cluster:
    settings: Settings = {}
    controllers = []
    sets: dict[str, Settings] = {}
    records: dict[str, list[tuple[str, Settings]]] = {"node": [], "partition": []}
    defaults: dict[str, Settings] = {"node": {}, "partition": {}}
    for pairs in _lines(files.get("slurm.conf", "")):
        (first, name), *rest = pairs
        section = first.lower().removesuffix("name")
        if section == "nodeset":
            sets[name] = {key.lower(): value for key, value in rest}
        elif section == "downnodes":
            continue
        elif section not in records:
            controllers += [value for key, value in pairs if key.lower() == "slurmctldhost"]
            settings |= _spelt("slurm", pairs)
        elif name.upper() == "DEFAULT":
            defaults[section] |= _spelt(section, rest)
        else:
            records[section].append(
                (name, syntax.without_weak_spellings(defaults[section] | _spelt(section, rest)))
            )
    nodes = _nodes(records["node"], files.get("gres.conf", ""))
    controllers = controllers or _old_controllers(settings)
    if "ClusterName" in settings:
        settings["ClusterName"] = settings["ClusterName"].lower()
    return Cluster(
        release=release,
        settings=settings | {"SlurmctldHost": next(iter(controllers), "")},
        cgroup_settings=read_plain("cgroup", files.get("cgroup.conf", "")),
        nodes=nodes,
        partitions=[_partition(name, own, nodes, sets) for name, own in records["partition"]],
        backups=controllers[1:],
        files_digest=_digest_of("slurm_files", files),
        topology_digest=_digest_of("slurm_topology", files),
    )


def _digest_of(setting: str, files: dict[str, str]) -> str:
    return "".join(re.findall(rf"(?m)^# Digest of {setting}: (\w+)", files.get("slurm.conf", "")))


def _lines(text: str) -> Iterator[list[syntax.Pair]]:
    return filter(None, (syntax.pairs_of(line)[0] for _, line in syntax.logical_lines(text)))


def _old_controllers(settings: Settings) -> list[str]:
    """Takes the keys from before SlurmctldHost out of the settings."""
    typed = {key.lower(): key for key in settings}
    found = ([settings.pop(typed.get(key.lower(), key), "") for key in pair] for pair in _OLD_CONTROLLERS)
    return [f"{name}({address})" if address else name for name, address in found if name]


def with_includes(text: str, included: dict[str, str], depth: int = 16) -> str:
    """`included` holds each file's text under its path as written."""
    # Lazily, so that a large file with no Include is not parsed.
    paths = (syntax.included_path(line) for _, line in syntax.logical_lines(text))
    inner = (with_includes(included.get(path, ""), included, depth - 1) for path in paths if path and depth)
    return re.sub(r"(?im)^include[ \t]+\S.*", lambda _: next(inner, ""), text)


def _spelt(section: str, pairs: list[tuple[str, str]]) -> Settings:
    return {
        syntax.weak_spelling(key) or slurm_keys.spelling(section, key): _as_we_write(section, key, value)
        for key, value in pairs
    }


def _as_we_write(section: str, name: str, value: str) -> str:
    """So that a yes by hand and our YES are no change."""
    key = slurm_keys.find(section, name)
    if key and key.kind == "switch":
        with suppress(values.BadValue):
            return values.CONVERTERS["switch"](value)
    return value


def _names(text: str) -> list[str]:
    try:
        return hostlist.expand(text)
    except hostlist.HostlistError:
        return []


def _nodes(records: list[tuple[str, Settings]], gres_conf: str) -> list[Node]:
    gpus: dict[str, list[Settings]] = defaultdict(list)
    others: dict[str, list[Settings]] = defaultdict(list)
    for pairs in _lines(gres_conf):
        line = _spelt("gres", [pair for pair in pairs if pair[0].lower() != "nodename"])
        is_gpu = line.get("Name", "").lower() == "gpu"
        for name in _names(",".join(value for key, value in pairs if key.lower() == "nodename")):
            (gpus if is_gpu else others)[name].append(
                {k: v for k, v in line.items() if k != "Name" or not is_gpu}
            )
    nodes = []
    for names, settings in records:
        addresses = {key: _names(settings[key]) for key in ADDRESS_KEYS if key in settings}
        for index, name in enumerate(_names(names)):
            own = {key: listed[index] for key, listed in addresses.items() if index < len(listed)}
            nodes.append(Node(name, settings | own, gpus[name], others[name]))
    return sorted(nodes, key=lambda node: hostlist.natural_order(node.name))


def _partition(name: str, settings: Settings, nodes: list[Node], sets: dict[str, Settings]) -> Partition:
    members = set()
    for item in _names(settings.pop("Nodes", "")):
        if item.upper() == "ALL":
            members |= {node.name for node in nodes}
        elif item in sets:
            feature = sets[item].get("feature")
            members |= {
                node.name for node in nodes if feature in node.settings.get("Features", "").split(",")
            }
            members |= set(_names(sets[item].get("nodes", "")))
        else:
            members.add(item)
    return Partition(name, frozenset(members), settings)


def read_plain(section: str, text: str) -> Settings:
    """For a file that has only keys, and no lines of nodes."""
    return _spelt(section, [pair for line in _lines(text) for pair in line])


def read_gres_lines(text: str) -> list[Settings]:
    return [_spelt("gres", line) for line in _lines(text)]

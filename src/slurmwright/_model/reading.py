"""Reads Slurm's files back into a Cluster, so that what is live can be compared with what is planned.

The files are ours, but may have been edited by hand. Lines that make no sense are passed over.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from slurmwright._model import hostlist, keys
from slurmwright._model.cluster import Cluster
from slurmwright._model.keys import Settings
from slurmwright._model.nodes import ADDRESS_KEYS, Node
from slurmwright._model.partitions import Partition
from slurmwright._model.release import Release

_COMMENT = re.compile(r"(?m)(?<!\\)((?:\\\\)*)#.*$")
_CONTINUATION = re.compile(r"(?<!\\)((?:\\\\)*)\\[ \t\r]*\n")
_PAIR = re.compile(r'(\w+)\s*=\s*(?:"([^"]*)"|(\S+))')


def read_files(files: dict[str, str], release: Release) -> Cluster:
    settings: Settings = {}
    controllers = []
    records: dict[str, list[tuple[str, Settings]]] = {"node": [], "partition": []}
    defaults: dict[str, Settings] = {"node": {}, "partition": {}}
    for pairs in _lines(files.get("slurm.conf", "")):
        (first, name), *rest = pairs
        section = first.lower().removesuffix("name")
        if section not in records:
            controllers += [value for key, value in pairs if key.lower() == "slurmctldhost"]
            settings |= _spelt("slurm", pairs)
        elif name.upper() == "DEFAULT":
            defaults[section] |= _spelt(section, rest)
        else:
            records[section].append((name, defaults[section] | _spelt(section, rest)))
    nodes = _nodes(records["node"], files.get("gres.conf", ""))
    return Cluster(
        release=release,
        settings=settings | {"SlurmctldHost": next(iter(controllers), "")},
        cgroup_settings=_spelt("cgroup", [p for line in _lines(files.get("cgroup.conf", "")) for p in line]),
        nodes=nodes,
        partitions=[_partition(name, own, nodes) for name, own in records["partition"]],
        backups=controllers[1:],
    )


def _lines(text: str) -> Iterator[list[tuple[str, str]]]:
    for line in _CONTINUATION.sub(r"\1", _COMMENT.sub(r"\1", text)).split("\n"):
        if pairs := _PAIR.findall(re.sub(r"\\(.)", r"\1", line)):
            yield [(key, quoted or bare) for key, quoted, bare in pairs]


def _spelt(section: str, pairs: list[tuple[str, str]]) -> Settings:
    return {keys.spelling(section, key): value for key, value in pairs}


def _names(text: str) -> list[str]:
    try:
        return hostlist.expand(text)
    except hostlist.HostlistError:
        return []


def _nodes(records: list[tuple[str, Settings]], gres_conf: str) -> list[Node]:
    gpus = defaultdict(list)
    for pairs in _lines(gres_conf):
        line = _spelt("gres", [pair for pair in pairs if pair[0].lower() not in ("nodename", "name")])
        for name in _names(",".join(value for key, value in pairs if key.lower() == "nodename")):
            gpus[name].append(line)
    nodes = []
    for names, settings in records:
        addresses = {key: _names(settings[key]) for key in ADDRESS_KEYS if key in settings}
        for index, name in enumerate(_names(names)):
            own = {key: listed[index] for key, listed in addresses.items() if index < len(listed)}
            nodes.append(Node(name, settings | own, gpus[name]))
    return sorted(nodes, key=lambda node: hostlist.natural_order(node.name))


def _partition(name: str, settings: Settings, nodes: list[Node]) -> Partition:
    listed = settings.pop("Nodes", "")
    members = [node.name for node in nodes] if listed.upper() == "ALL" else _names(listed)
    return Partition(name, frozenset(members), settings)

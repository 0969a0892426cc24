"""Lays the imported cluster out as an inventory, with like nodes in one group."""

import itertools
import re
from collections import defaultdict
from typing import Any

import yaml

from slurmwright._base import hostlist, slurm_keys
from slurmwright._base.inventory import COMPUTE, CONTROLLER, GROUPS
from slurmwright._cluster.members import LOCALHOST
from slurmwright._importer.nodes import PER_NODE, Node
from slurmwright._importer.partitions import Partition, Sets

# slurm_node is one mapping, so what differs from host to host comes in through a variable.
_HOST_VARIABLE = dict(
    zip(PER_NODE, ("node_addr", "node_hostname", "node_bcast_addr", "node_port"), strict=True)
)


class Time(str):
    """Always in quotes."""


class Template(str):
    """Ansible is to fill it in, unlike the site's own text."""


class Flow(dict[str, Any]):
    """On one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    if not isinstance(text, Template) and re.search(r"\{[{%#]", text):
        return dumper.represent_scalar("!unsafe", text, style='"')
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style='"' if type(text) is not str else None
    )


def _list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.Node:
    is_flat = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)
_Dumper.add_representer(list, _list)
_Dumper.add_representer(
    Flow,
    lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data.items(), flow_style=True),
)


def dump(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def as_typed(section: str, settings: dict[str, Any]) -> dict[str, Any]:
    """As a person would write the values."""

    def one(name: str, value: Any) -> Any:
        kind = key.kind if (key := slurm_keys.find(section, name)) else "text"
        if value is None or isinstance(value, Template):
            return value
        if kind == "time":
            return Time(value)
        if kind == "switch":
            return value == "YES"
        if name == "Features":
            return value.split(",")
        return int(value) if re.fullmatch(r"0|[1-9][0-9]{0,17}", value) else value

    return {name: one(name, value) for name, value in settings.items()}


def ranges(names: list[str]) -> list[str]:
    """Ansible's patterns for names that are in natural order, such as gpu[01:04].lab."""
    runs: list[tuple[str, list[str], str]] = []
    for name in names:
        found = re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", name)
        prefix, digits, suffix = found.groups() if found else (name, "", "")
        if digits and runs and runs[-1][::2] == (prefix, suffix) and _follows(runs[-1][1], digits):
            runs[-1][1].append(digits)
        else:
            runs.append((prefix, [digits], suffix))
    return [f"{a}[{run[0]}:{run[-1]}]{z}" if len(run) > 1 else f"{a}{run[0]}{z}" for a, run, z in runs]


def _follows(run: list[str], digits: str) -> bool:
    # Ansible wants both ends of a padded range equally long.
    is_padded = len(run[0]) > 1 and run[0].startswith("0")
    expected = str(int(run[-1] or -2) + 1).zfill(len(run[0]))
    return digits == expected and (not is_padded or len(digits) == len(run[0]))


class Layout:
    def __init__(self, nodes: dict[str, Node], controllers: dict[str, str], sets: Sets) -> None:
        self._nodes, self._controllers = nodes, controllers
        self._taken = {*GROUPS, "all", "ungrouped", *(name.lower() for name in (*nodes, *controllers))}
        self._numbers: dict[str, int] = {}
        self.sets = {self._free(name): members for name, members in sets.items() if members}
        alike = defaultdict(list)
        for name, node in nodes.items():
            shared = sorted((key, "" if key in PER_NODE else value) for key, value in node.settings.items())
            alike[repr((shared, node.gpus, node.other_gres))].append(name)
        self.kinds = {self._free(self._title(names)): names for names in alike.values()}

    def _free(self, wish: str) -> str:
        stem = re.sub(r"^(?=[^A-Za-z]|$)", "group_", re.sub(r"[^A-Za-z0-9]+", "_", wish))
        numbered = (f"{stem}_{number}" for number in itertools.count(self._numbers.get(stem, 2)))
        name = next(each for each in itertools.chain([stem], numbered) if each.lower() not in self._taken)
        self._numbers[stem] = self._numbers.get(stem, 2) + (name != stem)
        self._taken.add(name.lower())
        return name

    def _title(self, names: list[str]) -> str:
        kinds = dict.fromkeys(line.get("Type", "gpu") for line in self._nodes[names[0]].gpus)
        stem = "_".join(kinds) or re.split(r"[^A-Za-z]", names[0])[0].removesuffix("node") or "cpu"
        return f"{stem.lower()}_nodes"

    def hosts(self) -> dict[str, Any]:
        controllers = {name: {"ansible_host": at} if at else None for name, at in self._controllers.items()}
        if LOCALHOST in controllers:
            controllers[LOCALHOST] = {"ansible_connection": "local"}
        children = {group: self._kind(names) for group, names in self.kinds.items()}
        sets = {
            group: {"hosts": dict.fromkeys(ranges(sorted(members, key=hostlist.natural_order)))}
            for group, members in self.sets.items()
        }
        return {
            CONTROLLER: {"hosts": controllers},
            COMPUTE: {"vars": {"slurm_gpus": []}, "children": children} if children else {"hosts": None},
        } | sets

    def _kind(self, names: list[str]) -> dict[str, Any]:
        first = self._nodes[names[0]]
        varying = [
            key
            for key in PER_NODE
            if key in first.settings
            and (key != "Port" or len({self._nodes[n].settings[key] for n in names}) > 1)
        ]
        templates = {key: Template(f"{{{{ {_HOST_VARIABLE[key]} }}}}") for key in varying}
        reached_by = next((templates[key] for key in ("NodeAddr", "NodeHostname") if key in templates), None)
        variables = {
            "ansible_host": reached_by,
            "slurm_node": as_typed("node", first.settings | templates),
            "slurm_gpus": [Flow(as_typed("gres", line)) for line in first.gpus],
            "slurm_gres": [Flow(as_typed("gres", line)) for line in first.other_gres],
        }
        own = {
            name: Flow({_HOST_VARIABLE[key]: self._nodes[name].settings[key] for key in varying})
            for name in names
        }
        group = {"hosts": own if varying else dict.fromkeys(ranges(names))}
        stated = {name: value for name, value in variables.items() if value}
        return group | ({"vars": stated} if stated else {})

    def partition(self, partition: Partition) -> dict[str, Any]:
        return {"Nodes": self._selection(partition.nodes)} | as_typed("partition", partition.settings)

    def _selection(self, members: frozenset[str] | None) -> str | list[str]:
        """Groups, where they say it exactly, so that a node which joins one joins its partitions."""
        if members is None:
            return "ALL"
        if own := [group for group, names in self.sets.items() if names == members]:
            return own[:1]
        groups = [group for group, names in self.kinds.items() if members.issuperset(names)]
        is_exact = sum(len(self.kinds[group]) for group in groups) == len(members)
        return groups if is_exact and 0 < len(groups) <= 6 else hostlist.fold(members)

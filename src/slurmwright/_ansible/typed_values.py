"""Reads the text of every place that sets variables, and refuses the values that Ansible would misread.

Only our variables count, and those that their templates name. Other roles may well want `mode: 0644`.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import yaml
from ansible import constants
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from slurmwright._ansible import sources
from slurmwright._base import misread_values, yaml_size
from slurmwright._base.faults import Report
from slurmwright._base.misread_values import Misreading
from slurmwright._run.variables import SECRETS, VARIABLES

_TEMPLATE = re.compile(r"(?s)\{[{%].*?(?:[%}]\}|$)")
_MOST_TEMPLATES = 100_000
_INI_SECTION = re.compile(r"\[[^:\]\s]+(?::(\w+))?\]\s*(#.*)?")
_ON_HOST_LINE = " On a host's line, it takes both kinds: \"'1.10'\"."


class TypedValues:
    def __init__(self, loader: DataLoader, report: Report) -> None:
        self._loader, self._report = loader, report
        # For each variable: where, what, and whether it stands in an INI file.
        self._found: dict[str, list[tuple[str, Misreading, bool]]] = defaultdict(list)
        # For each variable, how often its templates name each other one.
        self._mentions: dict[str, Counter[str]] = defaultdict(Counter)
        self._expansions: dict[str, int] = {}

    def add_inventory(self, path: Path) -> None:
        if sources.is_program(path) or path.suffix == ".toml":
            return
        text = self._text(path)
        if isinstance(groups := self._compose(str(path), text), yaml.MappingNode):
            self._add_yaml(str(path), text, _variables_of_groups(groups))
        else:
            self._add_ini(path, text)

    def add_playbook(self, path: Path) -> None:
        text = self._text(path)
        plays = _items(self._compose(str(path), text))
        self._add_yaml(str(path), text, (own for play in plays for key, own in _pairs(play) if key == "vars"))

    def add_file(self, path: Path) -> None:
        self.add_text(str(path), self._text(path))

    def add_text(self, place: str, text: str) -> None:
        top = self._compose(place, text)
        self._add_yaml(place, text, [top])
        first: dict[str, yaml.Node] = {}
        for key, _ in top.value if isinstance(top, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and first.setdefault(key.value, key) is not key:
                found = Misreading((key.value,), key.start_mark.line, key.value, None, is_repeated_key=True)
                self._found[key.value].append((f"{place}, line {found.line + 1}", found, False))

    def refuse_misread(self) -> None:
        # The secrets have checks of their own, which show no part of them.
        used = set(VARIABLES).difference(SECRETS)
        waiting = list(used)
        while waiting:
            named = self._mentions[waiting.pop()].keys() - used
            used |= named
            waiting += named
        self._refuse(used)

    def refuse_what_ansible_cannot_load(self) -> None:
        self._refuse(set())

    def _refuse(self, used: set[str]) -> None:
        # Ansible then stops at a repeated key in any variable, and names neither the file nor the line.
        is_strict = constants.DUPLICATE_YAML_DICT_KEY == "error"
        for name, findings in self._found.items():
            for place, found, is_ini in findings:
                if name in used or (is_strict and found.is_repeated_key and not is_ini):
                    bad = found.fault("Ansible" if is_ini else "YAML", is_secret=_may_be_secret(name))
                    fix = bad.fix + _ON_HOST_LINE * (is_ini and not found.is_repeated_key)
                    self._report.refuse(f"{'.'.join(found.trail):.200} ({place})", bad.cause, fix)

    def refuse_multiplying(self) -> None:
        for name in (name for name in VARIABLES if self._expansion(name, 0) > _MOST_TEMPLATES):
            cause = f"its templates name each other, and expand past the limit of {_MOST_TEMPLATES:,}"
            self._report.refuse(name, cause, "Let them repeat each other less.")

    def _expansion(self, name: str, depth: int) -> int:
        if name not in self._expansions and depth < yaml_size.MOST_LEVELS:
            # Ansible itself refuses a circle.
            self._expansions[name] = 0
            named = self._mentions.get(name, Counter()).items()
            self._expansions[name] = sum(
                count * (1 + self._expansion(other, depth + 1))
                for other, count in named
                if self._mentions.get(other)
            )
        return self._expansions.get(name, 0)

    def _text(self, path: Path) -> str:
        try:
            return str(self._loader.get_text_file_contents(str(path.absolute()))).removeprefix("\ufeff")
        except AnsibleError:
            # Ansible says why when it loads the file, if any host needs it.
            return ""

    def _compose(self, place: str, text: str) -> yaml.Node | None:
        with self._report.refusing(place), suppress(yaml.YAMLError, UnicodeError):
            # A vault could not be measured before it was decrypted.
            yaml_size.check(text)
            node: yaml.Node | None = yaml.compose(text, yaml_size.LOADER)
            return node
        return None

    def _add_yaml(self, place: str, text: str, mappings: Iterable[yaml.Node | None]) -> None:
        # Ansible tries JSON first, in which 1e3 is a number.
        is_json = bool(re.match(r'\s*\{\s*"', text))
        seen = set()
        for name, node in (pair for mapping in mappings for pair in _pairs(mapping)):
            if (name, id(node)) in seen:
                continue
            seen.add((name, id(node)))
            for found in misread_values.in_yaml(node, (name,), is_json):
                self._found[name].append((f"{place}, line {found.line + 1}", found, False))
            self._note_mentions(name, _scalars(node))

    def _add_ini(self, path: Path, text: str) -> None:
        section = "hosts"
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if heading := _INI_SECTION.fullmatch(line):
                section = heading[1] or "hosts"
            elif "=" in line and not line.startswith(("#", ";")):
                # Ansible has refused a line whose quotes do not pair up.
                with suppress(ValueError):
                    for pair in [line] if section == "vars" else shlex.split(line, comments=True)[1:]:
                        name, _, value = map(str.strip, pair.partition("="))
                        self._note_mentions(name, [value])
                        for found in misread_values.in_ini(value, (name,)):
                            self._found[name].append((f"{path}, line {number}", found, True))

    def _note_mentions(self, name: str, texts: Iterable[str]) -> None:
        templates = " ".join(template for text in texts for template in _TEMPLATE.findall(text))
        self._mentions[name] |= Counter(re.findall(r"\w+", templates))


def _may_be_secret(name: str) -> bool:
    return bool(re.search(r"(?i)vault|pass|secret|token|key", name))


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _pairs(node: yaml.Node | None) -> Iterator[tuple[str, yaml.Node]]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value == "<<":
            for merged in _items(value) or [value]:
                yield from _pairs(merged)
        elif isinstance(key, yaml.ScalarNode):
            yield key.value, value


def _scalars(node: yaml.Node) -> Iterator[str]:
    if isinstance(node, yaml.ScalarNode):
        yield node.value
    else:
        for part in _items(node) or (part for pair in node.value for part in pair):
            yield from _scalars(part)


def _variables_of_groups(groups: yaml.Node | None) -> Iterator[yaml.Node]:
    for _, group in _pairs(groups):
        for part, content in _pairs(group):
            if part == "vars":
                yield content
            elif part == "hosts":
                yield from (own for _, own in _pairs(content))
            elif part == "children":
                yield from _variables_of_groups(content)

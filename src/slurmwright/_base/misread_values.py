"""Finds the values that YAML or an INI inventory would turn into something other than what was typed.

Only the text can tell: once it is loaded, 02001 is the same number as 1025.
"""

import ast
import datetime
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from slurmwright._base import slurm_keys
from slurmwright._base.values import BadValue

Trail = tuple[str, ...]

_TAG = "tag:yaml.org,2002:"
_CONSTRUCTOR = yaml.constructor.SafeConstructor()
_CONSTRUCT = {
    f"{_TAG}{kind}": _CONSTRUCTOR.yaml_constructors[f"{_TAG}{kind}"]
    for kind in ("int", "float", "bool", "null", "timestamp")
}
_JSON_EXPONENT = re.compile(r"-?[0-9]+(\.[0-9]+)?[eE][+-]?[0-9]+")
# Our own settings that take a number. slurm_keys.yml tells which of Slurm's keys do.
_WHOLE_NUMBERS = re.compile(
    r"(?i)(slurm_\w*)?(uid|gid|timeout|memory|keep|batch|percent)|processes|files|purge_days"
    r"|fairshare|shares?|(node|core)(cnt|count)|(grp|max)(submit)?jobs\w*|(grp|max|min)tres\w*"
)
_DECIMALS = ("usagefactor", "cpus")


@dataclass(frozen=True)
class Misreading:
    # The variable, and the keys inside it.
    trail: Trail
    # Counted from 0, within the text that was parsed.
    line: int
    typed: str
    read: Any
    is_repeated_key: bool = False

    def fault(self, reader: str = "YAML", is_secret: bool = False) -> BadValue:
        if self.is_repeated_key:
            cause = f"{self.typed:.60} is given twice, and {reader} would drop the first"
            return BadValue(cause, "Merge the two into one.")
        if is_secret or self.trail[-1].lower().endswith(("pass", "password")):
            return BadValue(f"{reader} would change the value", "Put it in quotes.")
        typed = self.typed[:60]
        read = "no value" if self.read is None else self.read
        if re.fullmatch(r"[+-]?0[0-9_]+", typed):
            cause = f"with its leading zero, {reader} reads {typed} as {read}"
            return BadValue(cause, f'Write it with no leading zero, or in quotes: "{typed}".')
        plain = ", or write the number in plain digits" * (
            type(self.read) in (int, float) and ":" not in typed
        )
        return BadValue(f"{reader} reads {typed} as {read}", f'Put it in quotes, as "{typed}"{plain}.')


def in_yaml(node: yaml.Node | None, trail: Trail, is_json: bool = False) -> Iterator[Misreading]:
    """The node must have passed `yaml_size.check`."""
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if key.tag == f"{_TAG}merge":
                yield from in_yaml(value, trail, is_json)
            elif isinstance(key, yaml.ScalarNode):
                if _is_changed_name(key.value, read := _read(key, is_json)):
                    yield Misreading(trail, key.start_mark.line, key.value, read)
                elif key.value in seen:
                    yield Misreading(trail, key.start_mark.line, key.value, read, is_repeated_key=True)
                seen.add(key.value)
                yield from in_yaml(value, (*trail, key.value), is_json)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            # A null in a list would be dropped, though it may be the name of a user or a feature.
            if item.tag == f"{_TAG}null" and item.value and not is_json:
                yield Misreading(trail, item.start_mark.line, item.value, None)
            yield from in_yaml(item, trail, is_json)
    elif isinstance(node, yaml.ScalarNode) and _is_changed(trail, node.value, read := _read(node, is_json)):
        yield Misreading(trail, node.start_mark.line, node.value, read)


def in_ini(text: str, trail: Trail) -> Iterator[Misreading]:
    """Ansible reads a value as a Python literal if it is one, and otherwise keeps the text."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.strip(), mode="eval").body
        ast.literal_eval(tree)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return
    yield from _in_literal(tree, text.strip().encode(), trail)


def _in_literal(node: ast.expr, source: bytes, trail: Trail) -> Iterator[Misreading]:
    def typed(part: ast.expr) -> str:
        return source[part.col_offset : part.end_col_offset].decode()

    if isinstance(node, ast.Dict):
        seen = set()
        for key, value in zip(node.keys, node.values, strict=True):
            assert key is not None
            if _is_changed_name(typed(key), name := ast.literal_eval(key)):
                yield Misreading(trail, 0, typed(key), name)
            elif name in seen:
                yield Misreading(trail, 0, typed(key), name, is_repeated_key=True)
            seen.add(name)
            yield from _in_literal(value, source, (*trail, str(name)))
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        for item in node.elts:
            yield from _in_literal(item, source, trail)
    elif _is_changed(trail, typed(node), read := ast.literal_eval(node)):
        yield Misreading(trail, 0, typed(node), read)


def _read(node: yaml.ScalarNode, is_json: bool) -> Any:
    if is_json and not node.style and _JSON_EXPONENT.fullmatch(node.value):
        return float(node.value)
    if node.tag == "!unsafe":
        # Ansible drops the quotes of a value with this tag.
        tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, node.value, (True, False))  # type: ignore[no-untyped-call]
        node = yaml.ScalarNode(tag, node.value)
    try:
        return _CONSTRUCT[node.tag](_CONSTRUCTOR, node) if node.tag in _CONSTRUCT else node.value
    except (ValueError, KeyError, AttributeError):
        # Such as the 30th of February, which the loader itself will refuse.
        return node.value


def _is_changed_name(typed: str, read: Any) -> bool:
    return read is None or isinstance(read, bool) or _is_changed(("",), typed, read)


def _is_changed(trail: Trail, typed: str, read: Any) -> bool:
    """Booleans are left to each setting, since those that take text refuse them."""
    if read is None or isinstance(read, str | bytes | bool):
        return False
    name = trail[-1].lower()
    if isinstance(read, datetime.date):
        return name not in ("starttime", "endtime") and typed != str(read)
    if len(typed) > 100:
        return True
    if typed == str(read):
        return False
    kinds = slurm_keys.kinds_of(name)
    if (name in _DECIMALS or "decimal" in kinds) and re.fullmatch(r"\+?[0-9]*\.[0-9]{0,2}", typed):
        return False
    takes_number = kinds & {"number", "short", "memory"} or any(
        _WHOLE_NUMBERS.fullmatch(part) for part in trail[-2:] if part == trail[-1] or "tres" in part.lower()
    )
    # 64_000, +5 and 007 are the numbers that they look like.
    return not (takes_number and re.fullmatch(r"\+?[0-9_]+", typed) and int(typed.replace("_", "")) == read)

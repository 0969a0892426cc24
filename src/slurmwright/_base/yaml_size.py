"""Measures YAML before it is loaded, since a few lines of anchors can stand for more than memory holds."""

import yaml

from slurmwright._base.values import BadValue

# libyaml is ten times as fast, where PyYAML was built with it.
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
MOST_COPIED = 1_000_000
MOST_LEVELS = 64
_TOO_DEEP = f"nested past the limit of {MOST_LEVELS} levels"
# A long text counts as several values.
_LETTERS_PER_VALUE = 32


def check(text: str | bytes) -> None:
    """Text that does not parse passes, as its loader will say what is wrong."""
    try:
        _measure(text)
    except yaml.YAMLError as error:
        # libyaml reads ahead, and may meet its own, higher limit first.
        if "nesting depth" in str(error):
            raise BadValue(f"it is {_TOO_DEEP}", "Check its brackets.") from None


def _measure(text: str | bytes) -> None:
    total = copied = 0
    # For each anchor, its number of values and of levels. None while it is still open.
    anchors: dict[str | None, tuple[int, int] | None] = {}
    # For each open list or mapping: its anchor, the total before it, and the deepest level seen before it.
    opened: list[tuple[str | None, int, int]] = []
    deepest = 0
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // _LETTERS_PER_VALUE
            anchors[event.anchor] = size, 0
            total += size
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total, deepest))
            anchors[event.anchor], total, deepest = None, total + 1, len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, earlier = opened.pop()
            anchors[anchor] = total - before, deepest - len(opened)
            deepest = max(deepest, earlier)
        elif isinstance(event, yaml.AliasEvent):
            if (measured := anchors.get(event.anchor, (0, 0))) is None:
                cause = f"the anchor &{event.anchor} holds itself at {_line(event)}, so its value has no end"
                raise BadValue(cause, f"Take *{event.anchor} out of it.")
            total, copied = total + measured[0], copied + measured[0]
            deepest = max(deepest, len(opened) + measured[1])
        if copied > MOST_COPIED:
            cause = f"by {_line(event)}, its anchors expand past the limit of {MOST_COPIED:,} values"
            raise BadValue(cause, "Use fewer aliases, and put what many hosts share in group_vars.")
        if deepest > MOST_LEVELS:
            cause = f"at {_line(event)}, it is {_TOO_DEEP}"
            raise BadValue(cause, "Check its brackets and its anchors.")


def _line(event: yaml.Event) -> str:
    return f"line {event.start_mark.line + 1 if event.start_mark else 1}"

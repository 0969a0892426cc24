"""Lays out the files of the folders named templates/ in _cluster and in the features."""

from pathlib import Path
from typing import Any

import jinja2

from slurmwright._base import values

# Tells our files from a site's own, so it must stay as it is.
MARKER = "# Managed by Slurmwright."

_PACKAGE = Path(__file__).parents[1]
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(
        [_PACKAGE / "_cluster/templates", *_PACKAGE.glob("_features/*/templates")]
    ),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render_template(name: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(f"{name}.j2").render(context)


def _pairs(settings: dict[str, str]) -> list[str]:
    return [f"{key}={values.escape(value)}" for key, value in settings.items()]


def _lua_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


_ENVIRONMENT.filters.update(pairs=_pairs, lua=_lua_string)

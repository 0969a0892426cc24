"""The software tree."""

from __future__ import annotations

from typing import TypedDict


class Recipe(TypedDict, total=False):
    """Its digest names the prefix's folder. The package's `Component` explains the fields."""

    # Of the site's own install.
    path: str
    # Of a build from source.
    sha256: str | None
    configure: list[str]
    system: str
    # Of conda's packages.
    specs: list[str]
    cuda: str | None
    shown: list[str]
    only: list[str]
    borrowed: dict[str, list[str]]
    left_out: list[str]
    relink: bool
    links: dict[str, str]
    edits: list[dict[str, str]]


class InstallCheck(TypedDict):
    command: list[str]
    expect: str


class PrefixPlan(TypedDict):
    name: str
    label: str | None
    is_default: bool
    origin: str
    key: str
    recipe: Recipe
    tarball: str | None
    maybe_meant: str | None
    key_files: list[str]
    check: InstallCheck | None
    # Files in the prefix, by their paths from there.
    settings: dict[str, str]
    module: str


class SoftwarePlan(TypedDict):
    root: str
    prefixes: list[PrefixPlan]
    plain_modules: dict[str, str]
    channel: str
    accepted_licenses: list[str]
    environment: dict[str, str]

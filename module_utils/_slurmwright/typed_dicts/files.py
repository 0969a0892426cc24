"""What slurmwright_files writes and creates."""

from __future__ import annotations

from typing import Literal, TypedDict


class _File(TypedDict):
    path: str
    # With none, a file that we wrote is removed.
    content: str | None


class ManagedFile(_File, total=False):
    # A file of the host's, to add to the content.
    followed_by: str
    # A file of the site's own is then left in its place.
    gives_way: bool
    # Our own code, which would bury the admin's changes under --diff.
    is_code: bool


class _Path(TypedDict):
    path: str
    type: Literal["folder", "file"]
    owner: str


class PathToCreate(_Path, total=False):
    # An empty folder of root's then counts as missing.
    is_claimed: bool

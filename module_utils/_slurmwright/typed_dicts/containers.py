"""enroot and pyxis."""

from __future__ import annotations

from typing import TypedDict


class ContainerPackage(TypedDict):
    name: str
    source: str
    is_remote: bool
    # Then the role tarballs has put it on the host.
    is_built: bool
    sha256: str
    # Of its .deb on the host.
    path: str

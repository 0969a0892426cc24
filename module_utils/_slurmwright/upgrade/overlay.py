"""Runs unpacked packages as if they were installed."""

from __future__ import annotations

import os
from pathlib import Path

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.system import run

_LAY_OVER = """
for folder in /usr/bin /usr/sbin /usr/lib /usr/lib64; do
    [ ! -d "$0$folder" ] || mount -t overlay -o "lowerdir=$0$folder:$folder" overlay "$folder" || exit
done
PATH=/usr/sbin:/usr/bin:$PATH exec "$@"
"""


def lay_over(tree: Path | str) -> None:
    """Only in a mount namespace of one's own. From then on, the tree's programs hide the host's."""
    run("sh", "-c", _LAY_OVER, str(tree), "true")
    os.environ[location.TRYING_PACKAGES] = "1"


def with_programs_of(tree: Path) -> list[str]:
    """In front of a command, which then runs as if the tree were installed."""
    return ["unshare", "--mount", "sh", "-c", _LAY_OVER, str(tree)]

"""slurm_packages: the site's own packages for each host."""

import re
from functools import lru_cache
from typing import Any

from slurmwright._base.inventory import Variables, words_like
from slurmwright._base.values import BadValue

# apt would start these wherever it installs them, and nothing would hold them at the cluster's version.
_DAEMONS = re.compile(r"slurm-wlm|(slurm-(smd-)?)?slurm(ctld|d|dbd)")


@lru_cache(maxsize=1)
def read_packages(variables: Variables) -> dict[str, list[str]]:
    return {host: variables.of_host(host, "slurm_packages", _names, []) for host in variables.hosts}


def _names(value: Any) -> list[str]:
    # A - at the end would tell apt to remove the package.
    pattern = r"[A-Za-z0-9][A-Za-z0-9_.+-]*(?<!-)"
    names = words_like(value, pattern, "the name of a package", "List plain names, with no version and no *.")
    if daemons := list(filter(_DAEMONS.fullmatch, names)):
        raise BadValue(
            f"{daemons[0]} holds a daemon of Slurm", "Take it out: each host gets those of its groups."
        )
    return list(dict.fromkeys(names))

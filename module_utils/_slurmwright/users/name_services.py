"""Asks the host's directory services alone, since a local account hides one of theirs."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ansible.module_utils._slurmwright.system import Failed, read_text, run

_LOCAL = ("files", "compat", "systemd", "altfiles", "cache", "db", "slurm")
_KEYS_A_CALL = 2000
_NOT_FOUND = 2


def configured() -> list[str]:
    line = re.search(r"(?m)^passwd:([^#\n]*)", read_text("/etc/nsswitch.conf") or "")
    return [word for word in re.sub(r"\[.*?\]", " ", line[1] if line else "").split() if word not in _LOCAL]


def entries(database: str, keys: Iterable[str], services: Iterable[str] = ("sss",)) -> list[list[str]]:
    """The fields of each line of `passwd` or `group` that these names or ids find."""
    listed, text = sorted(set(keys)), ""
    for service in services:
        for start in range(0, len(listed), _KEYS_A_CALL):
            try:
                text += run(
                    "getent",
                    "-s",
                    service,
                    database,
                    "--",
                    *listed[start : start + _KEYS_A_CALL],
                    timeout=600,
                )
            except Failed as failure:
                if failure.status != _NOT_FOUND:
                    raise
                text += failure.out
    return [line.split(":") for line in text.split("\n") if line]

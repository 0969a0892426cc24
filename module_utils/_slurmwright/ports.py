"""Tries other hosts' TCP ports, and lists this host's own."""

from __future__ import annotations

import socket
from concurrent.futures import ThreadPoolExecutor

from ansible.module_utils._slurmwright.system import read_text

_LISTENING = "0A"


def closed_ports(targets: dict[str, tuple[str, int]]) -> dict[str, str]:
    """For each name whose address and port take no connection, the reason."""

    def knock(target: tuple[str, int]) -> str | None:
        try:
            socket.create_connection(target, timeout=3).close()
        except OSError as error:
            return f"{target[0]}:{target[1]}, {(error.strerror or str(error)).lower()}"
        return None

    with ThreadPoolExecutor(64) as pool:
        return {name: why for name, why in zip(targets, pool.map(knock, targets.values())) if why}


def listening_ports() -> list[int]:
    tables = "".join(read_text(f"/proc/net/{name}") or "" for name in ("tcp", "tcp6"))
    rows = (line.split() for line in tables.splitlines())
    return sorted({int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING})

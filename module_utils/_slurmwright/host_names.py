"""Reads a host's name and addresses, and tries the other members' names."""

from __future__ import annotations

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright.system import read_text, run
from ansible.module_utils._slurmwright.typed_dicts.probe import Network


def probe_network(names: list[str]) -> Network:
    # A bridge with nothing on it, such as docker0, is down.
    links = [
        link for link in _ip("address", "show", "up", "scope", "global") if link.get("operstate") != "DOWN"
    ]
    by_link = {
        link.get("ifname", ""): [a["local"] for a in link.get("addr_info", []) if "local" in a]
        for link in links
    }
    routes = sorted(_ip("route", "show", "default"), key=lambda route: route.get("metric", 0))
    routed = [
        a for route in routes for a in [route.get("prefsrc"), *by_link.get(route.get("dev", ""), [])] if a
    ]
    return {
        "hostname": socket.gethostname(),
        "addresses": [address for addresses in by_link.values() for address in addresses],
        "interfaces": {address: link for link, addresses in by_link.items() for address in addresses},
        "default_address": routed[0] if routed else None,
        "unresolved": [name for name, address in resolve(names).items() if address is None],
        "hosts_file": _sites_own_hosts(),
        "hosts_template": _hosts_template(),
        "host_keys": [
            " ".join(path.read_text().split()[:2])
            for path in sorted(Path("/etc/ssh").glob("ssh_host_*_key.pub"))
        ],
    }


def _ip(*arguments: str) -> list[dict[str, Any]]:
    return list(json.loads(run("ip", "-json", "-4", *arguments) or "[]"))


def resolve(names: list[str]) -> dict[str, str | None]:
    """Each name's address, unless it has none that another host could use."""

    def look_up(name: str) -> str | None:
        try:
            address = socket.gethostbyname(name)
        except OSError:
            return None
        return None if address.startswith("127.") else address

    with ThreadPoolExecutor(16) as pool:
        return dict(zip(names, pool.map(look_up, names)))


def _hosts_template() -> str | None:
    """cloud-init names it at the top of the file that it writes."""
    named = re.search(r"/etc/cloud/templates/hosts\.\w+\.tmpl", read_text("/etc/hosts") or "")
    return named[0] if named and Path(named[0]).is_file() else None


def _sites_own_hosts() -> dict[str, str]:
    ours = r"(?ms)^# BEGIN Slurmwright.*?^# END Slurmwright|^[^\n]*# Slurmwright: was"
    text = re.sub(ours, "#", read_text("/etc/hosts") or "")
    found: dict[str, str] = {}
    for address, names in re.findall(r"(?m)^[ \t]*(?!127\.|0\.)([0-9.]+)[ \t]+([^#\n]+)", text):
        for name in names.split():
            found.setdefault(name, address)
    return found

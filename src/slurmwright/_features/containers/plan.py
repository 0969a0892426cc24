"""Plans the install of enroot and pyxis."""

from dataclasses import asdict
from typing import Any

from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Probe

_CACHE = "/var/cache/slurmwright"


def plan_containers(site: Site, host: str, probe: Probe) -> dict[str, Any] | None:
    containers = site.containers
    if containers is None or not (host in site.nodes or host in site.submit_hosts):
        return None
    url = containers.nvidia_repository
    has_gpus = host in site.nodes and bool(probe["nvidia"]["cards"] or probe.get("nvidia_devices"))
    repository = {
        "url": url,
        "key_sha256": containers.nvidia_key_sha256,
        "proxy": site.downloads.proxy_for(url),
    }
    return {
        "cache": _CACHE,
        "packages": [
            asdict(package) | {"is_remote": "://" in package.source, "path": f"{_CACHE}/{package.name}.deb"}
            for package in containers.packages
        ],
        "folder": site.job_folders.for_enroot,
        "nvidia": repository if url and has_gpus else None,
    }

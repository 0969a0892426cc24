"""Plans the install of enroot and pyxis."""

from typing import Any

from slurmwright._base.templating import render_template
from slurmwright._base.typed_dicts.containers import ContainerPackage
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.system_checks import system_of
from slurmwright._features.containers.plan import task_prolog
from slurmwright._features.containers.settings import Package
from slurmwright._features.tarballs.settings import FOLDER as BUILDS

_CACHE = "/var/cache/slurmwright"
_BUILT_AS = {"pyxis": "nvslurm-plugin-pyxis", "enroot": "enroot", "enroot_caps": "enroot+caps"}


def _plan_package(run: Run, host: str, package: Package) -> ContainerPackage:
    path, identity = f"{_CACHE}/{package.name}.deb", package.sha256
    if package.is_built:
        probe = run.survey.probes[host]
        key = package.key(system_of(probe), probe["system"]["machine"], run.release_to_serve(host))
        path, identity = f"{BUILDS}/{key}/{_BUILT_AS[package.name]}.deb", f"{package.name} of {key}"
    return {
        "name": package.name,
        "source": package.source,
        "is_remote": "://" in package.source,
        "is_built": package.is_built,
        "sha256": identity,
        "path": path,
    }


def _plan_containers(run: Run, host: str) -> dict[str, Any] | None:
    site, probe, containers = run.site, run.survey.probes[host], run.site.containers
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
        "packages": [_plan_package(run, host, package) for package in containers.packages],
        "folder": site.job_folders.for_enroot,
        "mounts": site.job_folders.needed_in_containers,
        "nvidia": repository if url and has_gpus else None,
    }


FEATURE = Feature(
    check_hosts=task_prolog.check_hosts,
    plan_host=lambda run, host: {"containers": _plan_containers(run, host)},
    packages=lambda run, host: ["ca-certificates"] if run.site.containers else [],
    guide=lambda site, cluster: [render_template("guide/containers.md", site=site, cluster=cluster)],
    switched_on=lambda site: ["srun --container-image"] if site.containers else [],
)

"""How slurmctld and each slurmd are to run, and what they are owed."""

from pathlib import PurePosixPath
from typing import Any

from slurmwright._base.digest import digest
from slurmwright._base.release import Release
from slurmwright._base.typed_dicts.files import PathToCreate
from slurmwright._cluster import restarts
from slurmwright._cluster.change import Change
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.model import Model
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm import config
from slurmwright._slurm.nodes import Node


def plan_daemons(
    site: Site, survey: Survey, model: Model, change: Change, releases: dict[str, Release]
) -> dict[str, Any]:
    cluster = model.cluster
    controller_digest, node_digests = restarts.start_digests(cluster)
    announcement = restarts.announcement(model.files)
    files_digest = digest(model.files)
    # slurmd does not start without its GPUs, so an unfit node's is left running as it is.
    reached = set(survey.reached) - model.unfit.keys()
    return {
        "slurmctld": {
            **_paths(cluster, site.controller, "StateSaveLocation", "SlurmctldLogFile", site.slurm_user),
            **_in_foreground(cluster.release),
            "user": site.slurm_user,
            "start_digest": controller_digest,
            "port": config.port(cluster.settings, "slurmctld"),
            "announcement": announcement,
            # On 24.11, a reload makes a backup forget the cluster's id, which it needs to take over alone.
            "backups_refresh": "restart" if site.accounting else "reload",
            "must_restart": change.restarts_slurmctld,
            "must_reconfigure": change.reconfigures
            or (survey.live["announced"], survey.live["files"]) != (announcement, model.files),
        },
        "slurmd": {
            node.name: _slurmd(site, cluster, node, releases[node.name], survey, files_digest)
            | {"start_digest": _with_plugins(site, node_digests[node.name])}
            for node in cluster.nodes
            if node.name in reached
        },
        "new_nodes": dict.fromkeys(change.added_nodes, True),
    }


def fetches_files(site: Site, survey: Survey, host: str) -> bool:
    """A host that is only for logins gets a copy: Slurm 22.05 has no daemon that would fetch one for it."""
    # To fetch them, a node gives up its own files, which other hosts may be reading.
    may_share = site.takes_over and survey.probes[host]["slurm"]["shared_config"] is not None
    return site.configless and host in site.nodes and host not in site.controllers and not may_share


def shares_files(site: Site, survey: Survey, host: str) -> bool:
    """Whether the host's folder for slurm.conf is the controller's, who then writes for both."""
    own, controllers = (survey.probes[each]["slurm"]["shared_config"] for each in (host, site.controller))
    return site.takes_over and host != site.controller and own is not None and own == controllers


def _in_foreground(release: Release) -> dict[str, Any]:
    if release >= (23, 11):
        return {"unit_type": "notify", "options": ["--systemd"]}
    return {"unit_type": "simple", "options": ["-D", "-s"]}


def _with_plugins(site: Site, own: str) -> str:
    """slurmd looks for SPANK plugins when it starts."""
    packages = site.containers.packages if site.containers else []
    plugins = [package.sha256 for package in packages if package.name == "pyxis"]
    return digest([own, plugins]) if plugins else own


def _slurmd(
    site: Site, cluster: Cluster, node: Node, release: Release, survey: Survey, files_digest: str
) -> dict[str, Any]:
    # The name is given outright, since cloud-init or DHCP may change the hostname at the next boot.
    options = [*_in_foreground(release)["options"], "-N", node.name]
    fetches = fetches_files(site, survey, node.name)
    if fetches:
        port = config.port(cluster.settings, "slurmctld")
        options += [
            "--conf-server",
            ",".join(f"{address}:{port}" for address in cluster.controller_addresses),
        ]
    return {
        **_paths(cluster, node.name, "SlurmdSpoolDir", "SlurmdLogFile", "root"),
        **_in_foreground(release),
        "options": options,
        "port": cluster.port_of(node),
        "has_gpus": bool(node.gpus),
        "local_files_digest": None if fetches else files_digest,
        "stale_files": survey.probes[node.name]["slurm"]["config_files"] if fetches else [],
    }


def _paths(cluster: Cluster, host: str, folder_key: str, log_key: str, owner: str) -> dict[str, Any]:
    folder, log = (cluster.path_on(host, key) for key in (folder_key, log_key))
    has_log = bool(log) and not PurePosixPath(log).is_relative_to("/dev")
    # A package with no scripts leaves this one to root. Any other may be a disk that is not mounted.
    is_claimed = folder == config.STATE_FOLDER
    needed: list[PathToCreate] = [
        {"path": folder, "type": "folder", "owner": owner, "is_claimed": is_claimed}
    ]
    needed += [{"path": log, "type": "file", "owner": owner}] if has_log else []
    return {"log_file": log if has_log else None, "create_if_missing": needed}

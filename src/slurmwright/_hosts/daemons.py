"""How slurmctld and each slurmd are to run, and what they are owed."""

import json
from pathlib import PurePosixPath
from typing import Any

from slurmwright._hosts.survey import Survey
from slurmwright._model import config, restarts
from slurmwright._model.cluster import Cluster
from slurmwright._model.keys import number
from slurmwright._model.nodes import Node
from slurmwright._model.release import Release
from slurmwright._model.site import Site, short_name


def plan_daemons(
    site: Site, cluster: Cluster, files: dict[str, str], survey: Survey, releases: dict[str, Release]
) -> dict[str, Any]:
    controller_digest, node_digests = restarts.start_digests(cluster)
    live = survey.probes[site.controller]["controller"]
    announcement = json.dumps({"format": 1, "config": restarts.digest(files)}) + "\n"
    reached = set(survey.reached)
    return {
        "slurmctld": {
            **_paths(cluster, site.controller, "StateSaveLocation", "SlurmctldLogFile", "slurm"),
            "start_digest": controller_digest,
            "port": config.port(cluster.settings, "slurmctld"),
            "announcement": announcement,
            "must_restart": restarts.live_nodes_differ(cluster, live["files"].get("slurm.conf", "")),
            "must_reconfigure": live["announced"] != announcement or live["files"] != files,
        },
        "slurmd": {
            node.name: _slurmd(site, cluster, node, releases[node.name], survey)
            | {"start_digest": node_digests[node.name]}
            for node in cluster.nodes
            if node.name in reached
        },
    }


def _slurmd(site: Site, cluster: Cluster, node: Node, release: Release, survey: Survey) -> dict[str, Any]:
    # The name is given outright, since cloud-init or DHCP may change the hostname at the next boot.
    options = [*(["--systemd"] if release >= (23, 11) else ["-D", "-s"]), "-N", node.name]
    fetches = site.configless and node.name != site.controller
    if fetches:
        options += [
            "--conf-server",
            f"{cluster.controller_address}:{config.port(cluster.settings, 'slurmctld')}",
        ]
    return {
        **_paths(cluster, node.name, "SlurmdSpoolDir", "SlurmdLogFile", "root"),
        "options": options,
        "port": number(node.settings, "Port") or config.port(cluster.settings, "slurmd"),
        "has_gpus": bool(node.gpus),
        "stale_files": survey.probes[node.name]["slurm"]["config_files"] if fetches else [],
    }


def _paths(cluster: Cluster, host: str, folder_key: str, log_key: str, owner: str) -> dict[str, Any]:
    folder, log = (
        cluster.settings.get(key, "").replace("%n", host).replace("%h", short_name(host))
        for key in (folder_key, log_key)
    )
    has_log = bool(log) and not PurePosixPath(log).is_relative_to("/dev")
    needed = [{"path": folder, "type": "folder", "owner": owner}]
    needed += [{"path": log, "type": "file", "owner": owner}] if has_log else []
    return {"log_file": log if has_log else None, "create_if_missing": needed}

"""What the admin reads at the end of a run."""

from slurmwright._base.faults import name_hosts
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._run.features import FEATURES


def describe(site: Site, cluster: Cluster, survey: Survey, left_out: frozenset[str]) -> list[str]:
    gpus = ", ".join(f"{count} {kind or 'untyped'}" for kind, count in sorted(cluster.gpus_by_type.items()))
    is_unread = any(probe["hardware"] is None for host, probe in survey.probes.items() if host in site.nodes)
    partitions = [
        f"{partition.name}{' (default)' * partition.is_default}: {name_hosts(partition.nodes) or 'no nodes'}"
        for partition in cluster.partitions
    ]
    switched_on = [name for feature in FEATURES for name in feature.switched_on(site)]
    absent = {
        "Unreachable": set(survey.unreachable) - survey.site_roles.failed.keys(),
        "Outside --limit": set(survey.outside_limit) - survey.bystanders,
        "Removed, until add_node.yml brings it back": site.removed & site.listed_nodes,
        "Left out of slurm.conf": left_out,
    }
    return [
        f"Cluster {site.name}: Slurm {cluster.release}, controller {site.controller}",
        f"Nodes: {len(cluster.nodes)} ({name_hosts(node.name for node in cluster.nodes)})",
        f"GPUs: {gpus or ('not known yet' if is_unread else 'none')}",
        f"Partitions: {'; '.join(partitions)}",
        *(line for feature in FEATURES for line in feature.summary(site, survey)),
        *([f"Also on: {', '.join(switched_on)}"] if switched_on else []),
        *(f"{label}: {name_hosts(hosts)}" for label, hosts in absent.items() if hosts),
    ]


def next_steps(site: Site, cluster: Cluster) -> list[str]:
    with_gpus = {node.name for node in cluster.nodes if node.gpus}
    job = "srun hostname"
    for partition in sorted(cluster.partitions, key=lambda partition: not partition.is_default):
        if partition.nodes & with_gpus:
            job = f"srun {'' if partition.is_default else f'-p {partition.name} '}--gres=gpu:1 nvidia-smi -L"
            break
    commands = ["sinfo", job, *["module avail"] * bool(site.software.entries)]
    return [
        f"Try next, on {site.submit_hosts[0]}:",
        *(f"  {command}" for command in commands),
    ]

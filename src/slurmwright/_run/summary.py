"""What the admin reads at the end of a run."""

from slurmwright._base.faults import name_hosts
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.software import compatibility
from slurmwright._features.software import plan as software


def describe(site: Site, cluster: Cluster, survey: Survey, left_out: frozenset[str]) -> list[str]:
    gpus = ", ".join(f"{count} {kind or 'untyped'}" for kind, count in sorted(cluster.gpus_by_type.items()))
    is_unread = any(probe["hardware"] is None for host, probe in survey.probes.items() if host in site.nodes)
    partitions = [
        f"{partition.name}{' (default)' * partition.is_default}: {name_hosts(partition.nodes) or 'no nodes'}"
        for partition in cluster.partitions
    ]
    absent = {
        "Unreachable": survey.unreachable,
        "Outside --limit": set(survey.outside_limit) - survey.bystanders,
        "Removed, until add_node.yml brings it back": site.removed & site.listed_nodes,
        "Left out of slurm.conf": left_out,
    }
    return [
        f"Cluster {site.name}: Slurm {cluster.release}, controller {site.controller}",
        f"Nodes: {len(cluster.nodes)} ({name_hosts(node.name for node in cluster.nodes)})",
        f"GPUs: {gpus or ('not known yet' if is_unread else 'none')}",
        f"Partitions: {'; '.join(partitions)}",
        *_software(site, survey),
        *_storage(site),
        *_features(site),
        *(f"{label}: {name_hosts(hosts)}" for label, hosts in absent.items() if hosts),
    ]


def _storage(site: Site) -> list[str]:
    named = [f"{s.path} ({s.server or s.source or 'already mounted'})" for s in site.storage]
    return [f"Storage: {', '.join(named)}"] * bool(named)


def _features(site: Site) -> list[str]:
    features = {
        "accounting": site.accounting,
        "$SLURM_TMPDIR": site.job_folders.for_jobs,
        "SSH into jobs": site.access.adopts_ssh,
        "login caps and cluster-guide": site.access.manages_login,
        "srun --container-image": site.containers,
        f"backups ({site.backups.schedule})": site.backups.schedule,
    }
    named = [name for name, is_on in features.items() if is_on]
    return [f"Also on: {', '.join(named)}"] * bool(named)


def _software(site: Site, survey: Survey) -> list[str]:
    if not site.software.entries:
        return []
    note = compatibility.ptx_note(site.software, software.gpus_of_nodes(site, survey, {}))
    return [f"Modules: {' '.join(map(str, site.software.entries))}", *filter(None, [note])]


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

"""Plans the reservations that slurmctld is to hold."""

from slurmwright._base import hostlist
from slurmwright._base.faults import Report
from slurmwright._base.templating import render_template
from slurmwright._base.typed_dicts.reservations import ReservationsPlan
from slurmwright._base.values import BadValue
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._slurm import gpus
from slurmwright._slurm.hardware import cpu_count


def plan_reservations(
    site: Site, survey: Survey, cluster: Cluster, report: Report
) -> ReservationsPlan | None:
    """None when there is nothing to make, to keep right or to take away."""
    wanted = {}
    for name, reservation in site.reservations.declared.items():
        setting, keys = f"slurm_reservations.{name}", reservation.settings
        if "gres/" in keys.get("TRES", ""):
            with report.refusing(f"{setting}.TRES"):
                keys = keys | {"TRES": _with_cpus(keys["TRES"], reservation.nodes, cluster)}
        if reservation.nodes is None:
            wanted[name] = keys
        elif nodes := reservation.nodes & cluster.node_names:
            wanted[name] = keys | {"Nodes": hostlist.fold(nodes)}
        else:
            report.warn(setting, "none of its nodes is in the cluster, so it is left out.")
    has_work = wanted or site.reservations.prune or survey.live["reservations"]
    return (
        {"wanted": wanted, "prune": site.reservations.prune}
        if has_work and site.controller in survey.reached
        else None
    )


def _with_cpus(tres: str, names: frozenset[str] | None, cluster: Cluster) -> str:
    """With a GPU and no cpu, Slurm would reserve every core of the node, and so block its other GPUs."""
    amounts = dict(item.split("=") for item in tres.split(","))
    nodes = [node for node in cluster.nodes if names is None or node.name in names]
    cpus = 0
    for kind in (kind for kind in amounts if kind.partition(":")[0] == "gres/gpu"):
        model, counts = kind.partition(":")[2], [(node, gpus.count_by_type(node.gpus)) for node in nodes]
        held = [sum(n for name, n in own.items() if model in ("", name.lower())) for _, own in counts]
        if sum(held) < int(amounts[kind]) and all(cpu_count(node.settings) for node in nodes):
            raise BadValue(f"its nodes have {sum(held)} of {kind}", "Reserve no more than that.")
        shares = [
            (cpu_count(node.settings) or 0) // own.total()
            for (node, own), count in zip(counts, held, strict=True)
            if count
        ]
        cpus += max(min(shares, default=1), 1) * int(amounts[kind])
    return tres if "cpu" in amounts else f"cpu={cpus or 1},{tres}"


def _check_hosts(run: Run) -> None:
    if run.site.controller in run.releases and run.release_to_serve(run.site.controller) < (23, 11):
        for name, reservation in run.site.reservations.declared.items():
            if "gres/" in reservation.settings.get("TRES", ""):
                cause, fix = (
                    "Slurm reserves single GPUs only from 23.11 on",
                    "Reserve whole nodes, or upgrade.",
                )
                run.report.refuse(f"slurm_reservations.{name}.TRES", cause, fix)


FEATURE = Feature(
    check_hosts=_check_hosts,
    guide=lambda site, cluster: [render_template("guide/reservations.md", site=site, fold=hostlist.fold)],
)

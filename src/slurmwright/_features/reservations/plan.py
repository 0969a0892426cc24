"""Plans the reservations that slurmctld is to hold."""

from slurmwright._base import hostlist
from slurmwright._base.faults import Report
from slurmwright._base.templating import render_template
from slurmwright._base.typed_dicts.reservations import ReservationsPlan
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.feature import Feature
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey


def plan_reservations(
    site: Site, survey: Survey, cluster: Cluster, report: Report
) -> ReservationsPlan | None:
    """None when there is nothing to make, to keep right or to take away."""
    wanted = {}
    for name, reservation in site.reservations.declared.items():
        setting, keys = f"slurm_reservations.{name}", reservation.settings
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


FEATURE = Feature(
    guide=lambda site, cluster: [render_template("guide/reservations.md", site=site, fold=hostlist.fold)],
)

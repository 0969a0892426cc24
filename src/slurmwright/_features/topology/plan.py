"""The keys that make Slurm read topology.conf. The file goes to the hosts along with slurm_files."""

from slurmwright._base.faults import Report
from slurmwright._cluster.feature import Feature
from slurmwright._cluster.site import Site
from slurmwright._features.topology.settings import PATH, SETTING, nodes_below

_PLUGIN = "topology/tree"


def _check_inventory(site: Site, report: Report) -> None:
    if not site.topology:
        return
    if {PATH, PATH.replace(".conf", ".yaml")}.intersection(site.files.paths):
        report.refuse(SETTING, "slurm_files has a topology too", "Keep one of the two.")
    if site.config.get("TopologyPlugin", _PLUGIN) != _PLUGIN:
        report.refuse(SETTING, f"it is for {_PLUGIN}", "Remove TopologyPlugin from slurm_config.")
    trees = nodes_below(site.topology).values()
    for partition in site.partitions:
        if not any(partition.nodes <= tree for tree in trees):
            message = (
                f"no switch joins all the nodes of the partition {partition.name}, so no job can span them."
            )
            report.warn(SETTING, message)


FEATURE = Feature(
    check_inventory=_check_inventory,
    slurm_defaults=lambda site, address: {"TopologyPlugin": _PLUGIN} if site.topology else {},
)

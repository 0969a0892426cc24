"""Which hosts a playbook for a few nodes leaves alone."""

from slurmwright._cluster.run_options import Request
from slurmwright._cluster.site import Site


def bystanders(site: Site, request: Request) -> frozenset[str]:
    """The compute nodes that the admin did not name. They are not probed, unless they must follow."""
    # The nodes must stop trusting a login host that leaves.
    if not request.nodes or request.nodes - site.listed_nodes:
        return frozenset()
    return frozenset(site.nodes.keys() - request.nodes - site.file_servers.union(site.controllers))

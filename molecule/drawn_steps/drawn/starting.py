"""Brings a lab to the first inventory and an empty queue, whatever was done to it."""

import copy

from drawn.jobs import KINDS
from drawn.shell import CommandFailed
from drawn.site import NODES, START


def force(site, observer, variables):
    """Whether the cluster has taken this inventory."""
    observer.clear()
    site.variables = copy.deepcopy(variables)
    for host in ("node0", *NODES):
        site.hosts.output("mkdir -p /srv/drawn && install -d -m 777 /srv/drawn/log", host)
    if not site.play("site", slurm_allow_job_loss=True, slurm_allow_removals=True).ok:
        return False
    site.hosts.run("\n".join(f"scontrol update NodeName={node} State=RESUME" for node in NODES))
    return True


def _mend(site, observer):
    try:
        return force(site, observer, START) and observer.could_run(KINDS) == set(KINDS)
    except CommandFailed:
        return False


def start_afresh(site, observer):
    site.boot()
    if not _mend(site, observer):
        print(f"      Building the lab anew: {site.runs and site.runs[-1].complaint}", flush=True)
        site.destroy()
        site.boot()
        assert _mend(site, observer), f"A new lab does not run every kind of job. See {site.transcript}."
    observer.possible = set(KINDS)
    observer.fill()

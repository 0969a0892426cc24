"""Hosts that leave the cluster. One that keeps the munge key can submit jobs as any user."""

from collections.abc import Collection

from slurmwright._base.faults import name_hosts
from slurmwright._cluster.feature import Run
from slurmwright._cluster.members import short_name

HOLDS_KEY = "it has left the cluster, and its munge key still works"
HOW_TO_REVOKE = (
    "Run playbooks/rotate_munge_key.yml. If its disk is destroyed or wiped, run site.yml with "
    "-e slurm_disk_gone=HOST instead."
)


def plan_departures(run: Run, key: str | None) -> dict[str, str]:
    """Those that hold the key which the cluster has after this run, each with its fingerprint."""
    site, survey, live, report = run.site, run.survey, run.live, run.report
    members, gone = set(site.members), site.operations.disks_gone
    if present := gone & members:
        report.refuse(
            "slurm_disk_gone", "it is still a member", "Name it in a run of remove_node.yml.", present
        )
    # A machine that is back under another name has not left.
    identities = {probe["identity"] for probe in survey.probes.values()}
    left = {
        host
        for host, kept in survey.record.items()
        if host not in members and (kept.address or kept.identity) and kept.identity not in identities
    }
    if site.takes_over and live:
        left |= live.node_names - members - survey.record.keys()
    # A cluster whose controller has died must be able to go on at once.
    heads = (
        {host.partition("(")[0] for host in (live.settings["SlurmctldHost"], *live.backups)}
        if live
        else set()
    )
    unasked = {
        host for host in left - gone - survey.request.nodes_if("remove_node") if short_name(host) not in heads
    }
    if unasked and not survey.is_restoring:
        fix = (
            "Put it back, and run playbooks/remove_node.yml -e nodes=HOST, which wipes the key. "
            "If it is dead, run that without putting it back."
        )
        report.refuse("inventory", "it has left the inventory, and would keep the munge key", fix, unasked)
    held = survey.live["departed"] | dict.fromkeys(left, survey.probes[site.controller]["munge_key"] or key)
    return {host: own for host, own in held.items() if own and own == key and host not in members | gone}


def describe(hosts: Collection[str]) -> str:
    return f"{name_hosts(hosts)}: {HOLDS_KEY}.\n  Fix: {HOW_TO_REVOKE}" if hosts else ""

"""Accounting: MariaDB, slurmdbd, and the keys that connect slurmctld to them."""

from collections.abc import Iterator

from slurmwright._base.faults import Report
from slurmwright._base.templating import render_template
from slurmwright._cluster.feature import Feature, Run
from slurmwright._cluster.site import Site
from slurmwright._features.accounting import limits, settings
from slurmwright._features.accounting.idle_limits import find_idle_limits
from slurmwright._features.accounting.plan import database
from slurmwright._features.accounting.plan.lifted_limits import refuse_lifting_much
from slurmwright._slurm.keys import Settings, with_items
from slurmwright._slurm.nodes import Node


def _check_inventory(site: Site, report: Report) -> None:
    settings.check_reserved_accounts(site.accounting, site.config, site.reservations, report)
    if site.accounting:
        _check_limits(site, site.accounting, report)
    limited = site.accounting.associations.limited_tres if site.accounting else set()
    is_shared = any(node.shards for node in site.nodes.values())
    if is_shared and "gres/shard" not in limited and any(kind.startswith("gres/gpu") for kind in limited):
        report.warn("slurm_gpu_shards", "a limit on gres/gpu does not count shards. Limit gres/shard too.")


def _check_limits(site: Site, accounting: settings.Accounting, report: Report) -> None:
    declared = accounting.associations
    for setting, message in find_idle_limits(declared, site.partitions):
        report.warn(setting, message)
    if all(
        any(own.get(key) for own in declared.qos.values())
        for key in ("MaxSubmitJobsPerUser", "GrpSubmitJobs")
    ):
        message = (
            "a job under both MaxSubmitJobsPerUser and GrpSubmitJobs of a QOS is taken from a leaver too, "
        )
        report.warn(
            "slurm_qos", f"{message}until their last job has ended. Move one of the two to the accounts."
        )
    lasting = [own for own in declared.qos.values() if "NoDecay" in own.get("Flags", "")]
    fading = (own for own in declared.all_limits if own not in lasting)
    if "PriorityDecayHalfLife" not in site.config and any(map(limits.has_budget, fading)):
        report.warn(
            "limits",
            "past use counts half after 7 days, so a budget refills. "
            "Set PriorityDecayHalfLife in slurm_config: 0 for a fixed budget, or 7-0 to keep this.",
        )
    if settings.ends_jobs_at_limits(site.config):
        for name, account in declared.accounts.items():
            for user in (
                user
                for user, own in account.temporary.items()
                if limits.has_budget(own["limits"], "MaxTRESMins")
            ):
                cause = "when it ends, Slurm would end their jobs that are over the usual minutes"
                report.refuse(
                    f"slurm_accounts.{name}.Users.{user}.Temporary",
                    cause,
                    "Add safe to AccountingStorageEnforce.",
                )


def _check_hosts(run: Run) -> None:
    if run.survey.is_maintenance:
        return
    if not run.site.operations.allow_removals:
        refuse_lifting_much(run.site, run.survey, run.live, run.report)
    # A restore brings the database along.
    if run.live and run.live.nodes and not run.survey.is_restoring:
        database.check_database_stays(run.site, run.live.settings, run.report)


def _runs_on(site: Site, host: str) -> settings.Accounting | None:
    return site.accounting if host == site.controller else None


def _packages(run: Run, host: str) -> Iterator[str]:
    if accounting := _runs_on(run.site, host):
        yield "mariadb-client"
        # The core has no service. The rehearsal runs a private server from it.
        yield "mariadb-server" if accounting.has_local_database else "mariadb-server-core"


def _slurm_defaults(site: Site, address: str) -> Settings:
    return settings.slurm_defaults(site.accounting, address, site.config) if site.accounting else {}


def _slurm_keys(site: Site, slurm: Settings, nodes: list[Node]) -> Settings:
    if not site.accounting:
        return {}
    kinds = (line.get("Type", "") for node in nodes for line in node.gpus)
    shards = ["gres/shard"] * any(site.nodes[node.name].shards and node.gpus for node in nodes)
    return with_items(slurm, "AccountingStorageTRES", settings.tracked_tres(site.accounting, kinds) + shards)


FEATURE = Feature(
    check_inventory=_check_inventory,
    check_hosts=_check_hosts,
    plan=lambda run: {"database": database.plan_database(run.site, run.survey)},
    packages=_packages,
    held_packages=lambda run, host: (
        ["slurmdbd", "slurm-wlm-mysql-plugin"] if _runs_on(run.site, host) else []
    ),
    ports=lambda site, host: {"tcp": [own.dbd_settings["DbdPort"]]} if (own := _runs_on(site, host)) else {},
    slurm_defaults=_slurm_defaults,
    slurm_keys=_slurm_keys,
    guide=lambda site, cluster: [
        render_template("guide/accounting.md", site=site, name_limits=limits.describe)
    ],
    switched_on=lambda site: ["accounting"] if site.accounting else [],
)

"""Plans the accounts, users and QOS that the database is to hold."""

from slurmwright._base.faults import Report
from slurmwright._base.release import KNOWN
from slurmwright._base.typed_dicts.accounting import AssociationsPlan
from slurmwright._cluster import change_checks, enrolment
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting import preemption
from slurmwright._features.accounting import settings as accounting


def plan_associations(
    site: Site, survey: Survey, cluster: Cluster, is_early: bool, report: Report
) -> AssociationsPlan | None:
    if site.accounting is None or site.controller not in survey.reached:
        return None
    declared, settings = site.accounting.associations, cluster.settings
    accounting.warn_of_idle_limits(site.accounting, cluster.gpus_by_type, report)
    live = read_files(change_checks.live_files(survey), cluster.release).settings
    lock_outs = survey.probes[site.controller]["lock_outs"]
    is_joining = not accounting.has_database(live) or live.get("ClusterName") != site.name
    return {
        "cluster": site.name,
        "port": settings["AccountingStoragePort"],
        "wanted": {
            "qos": declared.qos,
            # A list, since the order counts.
            "accounts": [
                {
                    "name": name,
                    "limits": account.limits,
                    "users": account.users,
                    "groups": account.groups,
                    "each_user": account.each_user,
                    "temporary": account.temporary,
                }
                for name, account in declared.accounts.items()
            ],
            "cluster_limits": declared.cluster_limits,
            "rights": declared.rights,
            "enrolment": enrolment.plan_for_accounting(site, survey),
            "default_accounts": declared.default_accounts,
            "catch_all": declared.catch_all,
            # What slurm_users and slurm_groups make. In check mode, the controller may not have it yet.
            "people": {user.name: [user.group, *user.groups] for user in site.accounts.users},
            "local_groups": list(site.accounts.groups),
            "locked_out": [
                *lock_outs["to_lock"],
                *lock_outs["locked"],
                *enrolment.about_to_leave(site, survey) * is_early,
            ],
            "denies_on_limit": declared.is_declared
            and site.accounting.denies_on_limit
            and "EnforcePartLimits" in settings
            and settings["EnforcePartLimits"] != "NO",
            "named_qos": _named_by_partitions(cluster, "QOS", "AllowQos", "DenyQos"),
        },
        "prune": declared.prune,
        "starts_enforcing": accounting.enforces(settings) and (is_joining or not accounting.enforces(live)),
        "ends_jobs_at_limits": accounting.ends_jobs_at_limits(settings)
        or accounting.ends_jobs_at_limits(live),
        "state_folder": settings["StateSaveLocation"],
        "is_joining": is_joining,
    }


def check_tags(site: Site, survey: Survey, tags: list[str], report: Report) -> None:
    if site.accounting and "PreemptType" in site.config:
        live = read_files(change_checks.live_files(survey), KNOWN[0]).settings
        preemption.check_tags(site.config, live, tags, report)


def _named_by_partitions(cluster: Cluster, *keys: str) -> list[str]:
    lists = (partition.settings.get(key, "") for partition in cluster.partitions for key in keys)
    return sorted({name for names in lists for name in names.lower().split(",")} - {"", "all"})

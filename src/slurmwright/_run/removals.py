"""What a run takes away from the hosts. Much at once is refused, as after a lost file of variables."""

from collections import defaultdict

from slurmwright._base.faults import Report, name_hosts
from slurmwright._cluster import group_members
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting import settings as accounting
from slurmwright._features.software import prefixes
from slurmwright._features.storage.plan import mounts as storage

_MOST_LIFTED, _LEAST_OF_ALL, _MOST_LOCKED = 5, 3, 20
_COPY = "A dated copy stays in /var/lib/slurmwright/replaced/."
_FIX = (
    "See that no file of variables is missing or cut short. If it is meant, add -e slurm_allow_removals=true."
)


def users_with(survey: Survey, *states: str) -> list[str]:
    """The states are those of lock_outs.probe in module_utils."""
    return sorted(
        {name for probe in survey.probes.values() for state in states for name in probe["lock_outs"][state]}
    )


def plan_removals(
    site: Site, survey: Survey, live: Cluster | None, addresses: dict[str, str], report: Report
) -> list[str]:
    """Returns lines of the plan."""
    dropped = users_with(survey, "dropped")
    if not site.operations.allow_removals:
        _refuse_lifting_much(site, survey, live, report)
        if len(dropped) > _MOST_LOCKED:
            report.refuse("slurm_users", f"this run would lock {len(dropped)} people out", _FIX)
    hosts_by_line = defaultdict(list)
    for host in survey.prepared:
        probe = survey.probes[host]
        for name in probe["operators"].keys() & set(probe["lock_outs"]["to_lock"]):
            fix = "Keep the entry, or run Ansible as another admin."
            report.refuse("slurm_users", f"it no longer has {name}, whom this run logs in as", fix, [host])
        for path in storage.withdrawn_on(site, host, probe, addresses):
            hosts_by_line[f"Unmount {path} on HOSTS."].append(host)
        served = {system.folder for system in storage.served_by(site, host)}
        for folder in sorted(set(probe["storage"]["exported"]) - served):
            hosts_by_line[f"Stop exporting {folder} from HOSTS."].append(host)
        if probe["has_backup_timer"] and not (site.backups.schedule and host == site.controller):
            hosts_by_line["Stop the timed backups on HOSTS."].append(host)
        # A run that was cut short has written files that its receipts do not show.
        for path in probe["edited"] if not survey.live["unfinished"] else ():
            hosts_by_line[f"Overwrite the hand edit of {path} on HOSTS. {_COPY}"].append(host)
    lines = [f"Lock {', '.join(dropped)} out, who left slurm_users. Files and running jobs stay."] * bool(
        dropped
    )
    lines += group_members.describe_leavers(site, survey)
    lines += [f"Remove the module {name}. Its files stay." for name in _withdrawn_modules(site, survey)]
    return lines + [name_hosts(hosts).join(line.rsplit("HOSTS", 1)) for line, hosts in hosts_by_line.items()]


def _withdrawn_modules(site: Site, survey: Survey) -> list[str]:
    """With no entry at all, the tree is left as it is."""
    wanted = {*map(str, site.software.entries), *prefixes.plain_modules(site.downloads)}
    present = {name for host in survey.prepared for name in survey.probes[host]["software"]["modules"]}
    return sorted(present - wanted) if site.software.entries else []


def _refuse_lifting_much(site: Site, survey: Survey, live: Cluster | None, report: Report) -> None:
    is_enforced = live is not None and accounting.enforces(live.settings)
    limited = survey.live["limits"] if is_enforced else {}
    declared = _declared_limits(site)
    lifted = [
        entity.replace("/", " ")
        for entity, keys in limited.items()
        # A user who is taken out of an account gains nothing.
        if not set(keys) <= declared.get(entity, set(keys) if _is_only_leaving(entity, declared) else set())
    ]
    reserved = survey.live["reservations"]
    lifted += [f"reservation {name}" for name in reserved if name not in site.reservations.declared]
    is_all = not any(declared.get(entity, set()) & set(keys) for entity, keys in limited.items()) and bool(
        limited
    )
    if len(lifted) > _MOST_LIFTED or (is_all and len(lifted) >= _LEAST_OF_ALL):
        named = ", ".join(lifted[:20]) + f" and {len(lifted) - 20:,} more" * (len(lifted) > 20)
        report.refuse("limits", f"this run would lift limits from, or remove, {named}", _FIX)


def _is_only_leaving(entity: str, declared: dict[str, set[str]]) -> bool:
    return entity.startswith("user/") and f"account/{entity.split('/')[1]}" in declared


def _declared_limits(site: Site) -> dict[str, set[str]]:
    """By the names in accounting.json."""
    if site.accounting is None:
        return {}
    associations = site.accounting.associations
    found = {f"qos/{name}": set(limits) for name, limits in associations.qos.items()}
    for name, account in associations.accounts.items():
        found[f"account/{name}"] = set(account.limits)
        found |= {f"user/{name}/{user}": set(limits) for user, limits in account.users.items()}
    return found

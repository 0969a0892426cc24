"""Refuses to lift many limits or reservations at once, as after a lost file of variables."""

from slurmwright._base.faults import Report, name_some
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.run_options import ALLOW_REMOVALS
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting import settings as accounting

_MOST_LIFTED, _LEAST_OF_ALL = 5, 3


def refuse_lifting_much(site: Site, survey: Survey, live: Cluster | None, report: Report) -> None:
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
        named = name_some(lifted)
        report.refuse("limits", f"this run would lift limits from, or remove, {named}", ALLOW_REMOVALS)


def _is_only_leaving(entity: str, declared: dict[str, set[str]]) -> bool:
    return entity.startswith("user/") and f"account/{entity.split('/')[1]}" in declared


def _declared_limits(site: Site) -> dict[str, set[str]]:
    """By the names in accounting.json."""
    if site.accounting is None:
        return {}
    associations = site.accounting.associations
    found = {f"qos/{name}": set(limits) for name, limits in associations.qos.items()}
    found["account/root"] = set(associations.cluster_limits)
    for name, account in associations.accounts.items():
        found[f"user/{name}/*"] = set(account.each_user)
        found[f"account/{name}"] = set(account.limits)
        for member, limits in account.users.items():
            temporary = account.temporary.get(member.partition("/")[0])
            found[f"user/{name}/{member}"] = {*limits, *(temporary["limits"] if temporary else ())}
    return found

"""Compares what the database holds with what it should, and asks nothing of any host."""

from __future__ import annotations

from typing import Any, NamedTuple

from ansible.module_utils._slurmwright.accounting import membership
from ansible.module_utils._slurmwright.accounting.entities import (
    Entities,
    Holdings,
    Job,
    accounts_by_user,
    is_same,
    kind_of,
    name_of,
    of_kind,
    user_of,
)

# For each entity that an earlier run declared, the keys that it set.
Ours = dict[str, list[str]]

SLURMS_OWN = ("qos/normal", "account/root", "user/root/root")


class Goal(NamedTuple):
    # An empty value clears a key, and a key that is not named stays as it is.
    entities: Entities
    default_accounts: dict[str, str]
    unwanted: list[str]
    # Entities that would go, with what still needs them.
    postponed: dict[str, str]


class Changes(NamedTuple):
    added: Entities
    altered: Entities
    default_accounts: dict[str, str]
    removed: list[str]

    def __bool__(self) -> bool:
        return any(iter(self))


def set_goal(
    wanted: dict[str, Any],
    directory: membership.Directory,
    held: Holdings,
    ours: Ours,
    jobs: list[Job] | None,
    prune: bool,
) -> Goal:
    """`jobs` is None when slurmctld did not answer, and then nothing is removed."""
    declared = membership.declared_entities(wanted, directory, ours)
    by_hand: Entities = {e: {} for e in held.entities if e in SLURMS_OWN or not (prune or e in ours)}
    caught = membership.catch_all_entities(wanted, directory, held, {**by_hand, **declared}, jobs or [])
    entities = {**declared, **{e: limits for e, limits in caught.items() if e not in declared}}
    leaving = [e for e in held.entities if e not in entities and e not in by_hand]
    postponed = _still_needed(leaving, held, entities, ours, jobs, wanted["named_qos"])
    lasting = {**entities, **by_hand}
    if "qos/normal" in ours:
        entities.setdefault("qos/normal", {})
    return Goal(
        {e: {**dict.fromkeys(ours.get(e, ()), ""), **limits} for e, limits in entities.items()},
        _default_accounts(wanted["default_accounts"], held, lasting),
        [entity for entity in leaving if entity not in postponed],
        postponed,
    )


def _default_accounts(chosen: dict[str, str], held: Holdings, lasting: Entities) -> dict[str, str]:
    """A user keeps their default for as long as they stay in that account."""
    found = {}
    for user, accounts in accounts_by_user(lasting).items():
        present = held.default_accounts.get(user)
        found[user] = chosen.get(user) or (present if present and present in accounts else accounts[0])
    return found


def _still_needed(
    leaving: list[str],
    held: Holdings,
    goal: Entities,
    ours: Ours,
    jobs: list[Job] | None,
    named_qos: list[str],
) -> dict[str, str]:
    if jobs is None:
        return dict.fromkeys(leaving, "the queue, which cannot be read")
    needs = {f"qos/{name}": "a partition" for name in named_qos}
    for job in jobs:
        account = job.account or held.default_accounts.get(job.user)
        needs.update(dict.fromkeys([f"user/{account}/{job.user}", f"qos/{job.qos}"], f"job {job.id}"))
    gone = set(leaving)
    # Deleting a user from an account takes their associations for single partitions along.
    for entity in of_kind("user", held.entities):
        plain = "/".join(entity.split("/")[:3])
        if plain != entity and plain in needs:
            needs[entity] = needs[plain]
        elif plain != entity and entity not in gone:
            needs[plain] = entity
    staying = [entity for entity in held.entities if entity not in gone or entity in needs]
    for entity in staying:
        cleared = dict.fromkeys(ours.get(entity, ()), "") if entity in goal else {}
        limits = {**held.entities[entity], **cleared, **goal.get(entity, {})}
        parent = name_of(entity) if kind_of(entity) == "user" else limits.get("Parent")
        needed = [f"account/{parent}", f"qos/{limits.get('DefaultQOS')}"]
        for other in (other for other in needed if other in gone and other not in needs):
            needs[other] = entity
            staying.append(other)
    return {entity: needs[entity] for entity in leaving if entity in needs}


def changes_to(goal: Goal, held: Holdings) -> Changes:
    altered = {
        entity: {
            k: v for k, v in limits.items() if not is_same(entity, k, v, held.entities[entity].get(k, ""))
        }
        for entity, limits in goal.entities.items()
        if entity in held.entities
    }
    return Changes(
        added={
            entity: {key: value for key, value in limits.items() if value}
            for entity, limits in goal.entities.items()
            if entity not in held.entities
        },
        altered={entity: limits for entity, limits in altered.items() if limits},
        default_accounts={
            u: a for u, a in goal.default_accounts.items() if held.default_accounts.get(u) != a
        },
        removed=[entity for entity in goal.unwanted if entity in held.entities],
    )


def without_tres_beyond(goal: Goal, known: set[str]) -> Goal:
    """slurmdbd knows a TRES only once slurmctld has told it."""
    entities = {
        entity: {key: value for key, value in limits.items() if key.partition(":")[2] in ("", *known)}
        for entity, limits in goal.entities.items()
    }
    return goal._replace(entities=entities)


def stranded_users(goal: Goal, jobs: list[Job]) -> list[str]:
    return sorted({job.user for job in jobs} - goal.default_accounts.keys())


def describe(changes: Changes, held: Holdings) -> list[str]:
    def title(entity: str) -> str:
        if kind_of(entity) != "user":
            return entity.replace("/", " ")
        return f"user {user_of(entity)} in " + " on ".join(entity.split("/")[1::2])

    lines = [
        " ".join([f"+ {title(entity)}", *(f"{key}={value}" for key, value in limits.items())])
        for entity, limits in changes.added.items()
    ]
    lines += [
        f"~ {title(entity)}: {key} {held.entities[entity].get(key, '(none)')} -> {value or '(none)'}"
        for entity, limits in changes.altered.items()
        for key, value in limits.items()
    ]
    lines += [
        f"~ user {user}: default account {held.default_accounts[user]} -> {account}"
        for user, account in changes.default_accounts.items()
        if user in held.default_accounts
    ]
    return lines + [f"- {title(entity)}" for entity in changes.removed]

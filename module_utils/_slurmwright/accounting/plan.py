"""Compares what the database holds with what it should, and asks nothing of any host."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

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
from ansible.module_utils._slurmwright.typed_dicts.accounting import WantedAssociations

# For each entity that an earlier run declared, the keys that it set.
Ours = dict[str, list[str]]

SLURMS_OWN = ("qos/normal", "account/root", "user/root/root")
# A QOS may override one of the two.
_CLOSED = {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}
_DENY = "DenyOnLimit"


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
    wanted: WantedAssociations,
    directory: membership.Directory,
    held: Holdings,
    ours: Ours,
    jobs: list[Job] | None,
    prune: bool,
    once_placed: set[str],
) -> Goal:
    """`jobs` is None when slurmctld did not answer, and then nothing is removed."""
    declared = membership.declared_entities(wanted, directory, ours)
    # Slurm cannot remove the association for all partitions alone. For a user kept to some, it is closed.
    everywhere = {"/".join(entity.split("/")[:3]) for entity in of_kind("user", declared)}
    declared |= dict.fromkeys(everywhere.intersection(held.entities).difference(declared), _CLOSED)
    barred = {e for e in of_kind("user", held.entities) if user_of(e) in directory.locked_out}
    by_hand: Entities = {
        e: {} for e in held.entities if e in SLURMS_OWN or not (prune or e in ours or e in barred)
    }
    caught = membership.catch_all_entities(
        wanted, directory, held, {**by_hand, **declared}, jobs or [], once_placed
    )
    entities = {**declared, **{e: limits for e, limits in caught.items() if e not in declared}}
    leaving = [e for e in held.entities if e not in entities and e not in by_hand]
    postponed = _still_needed(leaving, held, entities, ours, jobs, wanted["named_qos"])
    lasting = {**entities, **by_hand}
    # Those who wait for their jobs to end must not keep that going with new ones.
    for entity in (entity for entity in postponed if kind_of(entity) == "user"):
        # One for a single partition gets the limits that they now have everywhere.
        plain = lasting.get(f"user/{name_of(entity)}/{user_of(entity)}")
        entities[entity] = _CLOSED if plain is None else {**dict.fromkeys(ours.get(entity, ()), ""), **plain}
    for entity in ours.keys() & {"qos/normal", "account/root"}:
        entities.setdefault(entity, {})
    return Goal(
        {
            e: limits if e in postponed else {**dict.fromkeys(ours.get(e, ()), ""), **limits}
            for e, limits in entities.items()
        },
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


def only_for(users: Collection[str], goal: Goal) -> Goal:
    def is_theirs(entity: str) -> bool:
        return kind_of(entity) == "user" and user_of(entity) in users

    return Goal(
        {entity: limits for entity, limits in goal.entities.items() if is_theirs(entity)},
        {user: account for user, account in goal.default_accounts.items() if user in users},
        list(filter(is_theirs, goal.unwanted)),
        {entity: need for entity, need in goal.postponed.items() if is_theirs(entity)},
    )


def with_denial(goal: Goal, held: Holdings, is_on: bool) -> Goal:
    """Sets or clears DenyOnLimit on our QOS and on normal. Flags that were set by hand stay."""
    entities = {"qos/normal": {}, **goal.entities}
    for entity in of_kind("qos", entities):
        own = entities[entity].get("Flags")
        flags = (
            set(held.entities.get(entity, {}).get("Flags", "").split(",")) - {_DENY}
            if own is None
            else set(own.split(","))
        )
        entities[entity] = {**entities[entity], "Flags": ",".join(sorted((flags | {_DENY * is_on}) - {""}))}
    return goal._replace(entities=entities)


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


def tighter_budgets(changes: Changes, held: Holdings) -> list[str]:
    """The entities that get fewer minutes than they had, or a parent that may have."""

    def is_tighter(entity: str, key: str, value: str) -> bool:
        if not (value and key.startswith(("GrpTRESMins", "MaxTRESMins", "GrpWall"))):
            return key == "Parent"
        return float(value) < float(held.entities[entity].get(key, "inf"))

    return [
        title(entity)
        for entity, limits in changes.altered.items()
        if any(is_tighter(entity, key, value) for key, value in limits.items())
    ]


def without_tres_beyond(goal: Goal, known: set[str]) -> Goal:
    """slurmdbd knows a TRES only once slurmctld has told it."""
    entities = {
        entity: {key: value for key, value in limits.items() if key.partition(":")[2] in ("", *known)}
        for entity, limits in goal.entities.items()
    }
    return goal._replace(entities=entities)


def title(entity: str) -> str:
    if kind_of(entity) != "user":
        return entity.replace("/", " ")
    return f"user {user_of(entity)} in " + " on ".join(entity.split("/")[1::2])


def _titles(entities: list[str]) -> list[str]:
    """The users of one account share a title, since a class may have thousands."""
    places: dict[str, list[str]] = {}
    for entity in entities:
        is_user = kind_of(entity) == "user"
        places.setdefault(title(entity).partition(" in ")[2] if is_user else entity, []).append(entity)
    return [
        title(alike[0]) if len(alike) == 1 else f"users {', '.join(map(user_of, alike))} in {place}"
        for place, alike in places.items()
    ]


def summarise(changes: Changes, held: Holdings, postponed: dict[str, str]) -> list[str]:
    """For the plan, which names all that goes and counts the rest."""
    lines = [f"Remove the {named}." for named in _titles(changes.removed)]
    lifts: dict[str, list[str]] = {}
    others = len(changes.added)
    for entity, limits in changes.altered.items():
        lifted = [
            f"{key} (was {held.entities[entity].get(key)})" for key, value in limits.items() if not value
        ]
        if entity in postponed:
            lines.append(f"Take no new job from the {title(entity)}, who stays only for {postponed[entity]}.")
        elif lifted:
            lifts.setdefault(", ".join(lifted), []).append(entity)
        others += entity not in postponed and len(lifted) < len(limits)
    lines += [
        f"Lift {what} from the {named}." for what, entities in lifts.items() for named in _titles(entities)
    ]
    if others or (changes and not lines):
        count = others or len(changes.default_accounts)
        lines.append(f"Add or change {count} of the accounts, users and QOS, which --diff shows.")
    return lines


def describe(changes: Changes, held: Holdings) -> list[str]:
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

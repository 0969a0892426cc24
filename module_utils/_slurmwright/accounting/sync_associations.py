"""Brings the database's QOS, accounts and users to what the inventory declares."""

from __future__ import annotations

import pwd
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils._slurmwright import saved_state
from ansible.module_utils._slurmwright.accounting import (
    homeless_jobs,
    membership,
    plan,
    rights,
    write_associations,
)
from ansible.module_utils._slurmwright.accounting.entities import (
    Entities,
    Holdings,
    Job,
    accounts_by_user,
    kind_of,
    of_kind,
    user_of,
)
from ansible.module_utils._slurmwright.accounting.read_associations import read_holdings
from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr
from ansible.module_utils._slurmwright.files import update_record, write_record
from ansible.module_utils._slurmwright.jobs import Jobs
from ansible.module_utils._slurmwright.system import STATE, Refused, read_json
from ansible.module_utils._slurmwright.typed_dicts.accounting import (
    AssociationsPlan,
    Right,
    WantedAssociations,
)

JOB_FIELDS = ("JobID", "JobArrayID", "State", "UserName", "Account", "QOS")
NEW_DATABASE = Holdings({entity: {} for entity in plan.SLURMS_OWN}, {"root": "root"})

_RECORD = STATE / "accounting.json"
_MOST_NAMED = 20


class Change:
    """What must be done, as the database and the queue are now. Making one changes nothing.

    `queue` is None if it is not known. With `users`, only their associations and rights change.
    """

    def __init__(
        self,
        given: AssociationsPlan,
        queue: Jobs | None,
        held: Holdings | None = None,
        users: Collection[str] | None = None,
    ) -> None:
        self._given, wanted, self._users = given, given["wanted"], users
        self._record = read_json(_RECORD) or {}
        self._ours = self._record.get("entities", {})
        self._directory = directory = read_directory(wanted)
        self._keys = _keys_in_use(wanted, self._ours)
        with self._sacctmgr() as sacctmgr:
            self.held = held or read_holdings(sacctmgr)
        self._must_rehouse = bool(given["starts_enforcing"] or self._record.get("must_rehouse"))
        self._jobs = None if queue is None else _with_accounts(queue)
        # With nothing declared, nobody has a limit to be freed of.
        earlier = self._record.get("placed", membership.placed_users(self._ours, wanted["catch_all"]))
        once_placed = set(earlier) if wanted["accounts"] or wanted["qos"] else set()
        self._declared = plan.set_goal(
            wanted,
            directory,
            self.held,
            self._ours,
            self._jobs,
            given["prune"] and users is None,
            once_placed,
        )
        if users is None:
            self._refuse_missing_qos()
        elif "account/root" not in self.held.entities:
            raise Refused("The database does not know this cluster. Fix: Run playbooks/doctor.yml.")
        else:
            self._declared = plan.only_for(users, self._declared)
        self._rights = self._wanted_rights()
        with self._sacctmgr() as sacctmgr:
            steps = self._rights.steps(set() if held is NEW_DATABASE else self._rights.read(sacctmgr))
        self._rights_steps = steps
        staying = self._declared.entities.keys() - self._declared.postponed.keys()
        self._lasting = {
            "placed": sorted(once_placed | membership.placed_users(staying, wanted["catch_all"])),
            "postponed": sorted(
                [*self._declared.postponed, *filter(self._is_left_alone, self._record.get("postponed", ()))]
            ),
            "denies_on_limit": wanted["denies_on_limit"],
            "each_user": {
                account["name"]: sorted(filter(account["each_user"].get, account["each_user"]))
                for account in wanted["accounts"]
                if account["each_user"]
            },
        }
        self._goal = self._declared
        if users is None and (wanted["denies_on_limit"] or self._record.get("denies_on_limit")):
            self._goal = plan.with_denial(self._declared, self.held, wanted["denies_on_limit"])
        changes = plan.changes_to(self._goal, self.held)
        self._unknown = {*self._record.get("unknown_users", ()), *_lacking_a_uid(changes.added)}
        self._arrived = sorted(
            user
            for user in self._record.get("unknown_users", ())
            if user in self.held.default_accounts and membership.exists(user)
        )
        self.lines = plan.describe(changes, self.held) + steps.lines
        self.lines += [f"~ user {user}: now known to the controller" for user in self._arrived]
        self.plan_lines = plan.summarise(changes, self.held, self._goal.postponed)
        self.plan_lines += [f"Add {rights.title(right)}." for right in steps.granted]
        self.plan_lines += [f"Remove {rights.title(right)}." for right in steps.revoked]
        self.tighter_budgets = plan.tighter_budgets(changes, self.held)
        self.warnings = _warnings(wanted, directory, self._goal)

    def _is_left_alone(self, entity: str) -> bool:
        return self._users is not None and (kind_of(entity) != "user" or user_of(entity) not in self._users)

    def _wanted_rights(self) -> rights.Rights:
        def in_reach(listed: Iterable[Sequence[str]]) -> set[Right]:
            return {
                (user, kind, value)
                for user, kind, value in listed
                if self._users is None or user in self._users
            }

        # Slurm knows no user who is in no account.
        declared = in_reach(self._given["wanted"]["rights"])
        return rights.Rights(
            {right for right in declared if right[0] in self._declared.default_accounts},
            in_reach(self._record.get("rights", ())),
            self._directory.locked_out,
        )

    def _refuse_missing_qos(self) -> None:
        known = {**self.held.entities, **self._declared.entities}
        if missing := [name for name in self._given["wanted"]["named_qos"] if f"qos/{name}" not in known]:
            fix = "Declare it in slurm_qos."
            raise Refused(f"A partition names the QOS {_some(missing)}, which does not exist. Fix: {fix}")

    @contextmanager
    def _sacctmgr(self) -> Iterator[Sacctmgr]:
        with tempfile.TemporaryDirectory() as scratch:
            yield Sacctmgr(self._given["cluster"], self._given["port"], Path(scratch), self._keys)

    def add_ahead(self) -> None:
        """Before slurmctld reads new files. It only adds, and limits on a new TRES wait."""
        with self._sacctmgr() as sacctmgr:
            rows = sacctmgr.show(["tres"], ["Type", "Name"])
            tres = {f"{row['Type']}/{row['Name']}".rstrip("/").lower() for row in rows}
            goal = plan.without_tres_beyond(_additions(self._goal, self.held), tres)
            self.lines, self.warnings = plan.describe(plan.changes_to(goal, self.held), self.held), []
            self._note_as_ours(goal.entities)
            _join(sacctmgr, self._given, self.held)
            _converge(sacctmgr, goal, self.held)

    def apply(self) -> None:
        if self.lines:
            self._note_as_ours(self._goal.entities)
        with self._sacctmgr() as sacctmgr:
            if "account/root" not in self.held.entities:
                _join(sacctmgr, self._given, self.held)
            self._rights.revoke(sacctmgr, self._rights_steps.revoked)
            held = _converge(sacctmgr, self._goal, self.held)
            if self._rights_steps.lines:
                self._rights.settle(sacctmgr)
            write_associations.look_up_again(sacctmgr, filter(held.default_accounts.get, self._arrived), held)
            # A job that ran when accounts came in has none, and may have been requeued since.
            unplaced = ("", homeless_jobs.DETOUR)
            suspects = [job for job in self._jobs or [] if self._must_rehouse or job.account in unplaced]
            moved = homeless_jobs.rehouse(sacctmgr, held, suspects)
        self.lines += moved.lines
        self.warnings += moved.warnings
        kept = {
            e: keys for e, keys in self._ours.items() if e in self._goal.postponed or self._is_left_alone(e)
        }
        for entity, limits in self._declared.entities.items():
            kept[entity] = sorted({*kept.get(entity, ()), *filter(limits.get, limits)})
        final = {
            "entities": kept,
            "must_rehouse": self._must_rehouse and self._jobs is None,
            "rights": sorted(map(list, self._given["wanted"]["rights"])),
            "unknown_users": sorted(self._unknown.difference(self._arrived) & held.default_accounts.keys()),
            **self._lasting,
        }
        update_record(_RECORD, final)

    def undo(self) -> None:
        """Brings back what was altered or removed. What was added stays, since a job may use it by now."""
        self._note_as_ours(self._goal.entities)
        with self._sacctmgr() as sacctmgr:
            now = read_holdings(sacctmgr)
            entities = {
                entity: {**dict.fromkeys(now.entities.get(entity, ()), ""), **limits}
                for entity, limits in self.held.entities.items()
            }
            _converge(sacctmgr, plan.Goal(entities, self.held.default_accounts, [], {}), now)

    def _note_as_ours(self, entities: Collection[str]) -> None:
        """First, so that what an interrupted run made is still known to be ours."""
        declared = self._declared.entities
        noted = {e: sorted({*self._ours.get(e, ()), *declared[e]}) for e in entities if e in declared}
        denies = bool(self._lasting["denies_on_limit"] or self._record.get("denies_on_limit"))
        record = {
            "entities": self._ours | noted,
            "must_rehouse": self._must_rehouse,
            "rights": sorted({*map(tuple, self._record.get("rights", ())), *self._rights.declared}),
            "unknown_users": sorted(self._unknown),
        }
        write_record(_RECORD, record | self._lasting | {"denies_on_limit": denies})


def read_directory(wanted: WantedAssociations) -> membership.Directory:
    ours = (read_json(_RECORD) or {}).get("entities", {})
    return membership.read_directory(wanted, membership.placed_users(ours, wanted["catch_all"]))


def unfinished_users() -> set[str]:
    """Those who stay only for their jobs, and those whom the controller did not know yet."""
    record = read_json(_RECORD) or {}
    closed = (entity for entity in record.get("postponed", ()) if kind_of(entity) == "user")
    return {*map(user_of, closed), *record.get("unknown_users", ())}


def _keys_in_use(wanted: WantedAssociations, ours: plan.Ours) -> set[tuple[str, str]]:
    listed: list[tuple[str, Iterable[str]]] = [(kind_of(entity), keys) for entity, keys in ours.items()]
    listed += [("account", wanted["cluster_limits"]), *(("qos", own) for own in wanted["qos"].values())]
    for account in wanted["accounts"]:
        temporary = (own["limits"] for own in account["temporary"].values())
        listed += [("account", account["limits"])]
        listed += [("user", own) for own in (account["each_user"], *account["users"].values(), *temporary)]
    return {(kind, key) for kind, keys in listed for key in keys}


def _lacking_a_uid(added: Entities) -> list[str]:
    unlisted = set(map(user_of, of_kind("user", added))).difference(user.pw_name for user in pwd.getpwall())
    return [user for user in unlisted if not membership.exists(user)]


def _with_accounts(queue: Jobs) -> list[Job]:
    return [
        Job(job.id, job.fields["UserName"], job.fields["Account"].lower(), job.fields["QOS"], job.is_waiting)
        for job in queue.values()
        if not job.has_ended or job.state == "COMPLETING"
    ]


def _warnings(wanted: WantedAssociations, directory: membership.Directory, goal: plan.Goal) -> list[str]:
    groups = {group for account in wanted["accounts"] for group in account["groups"]}
    unknown = {"user": directory.unknown_users, "group": sorted(groups - directory.members.keys())}
    found = [
        f"slurm_accounts: the controller knows no {kind} {_some(names)}."
        for kind, names in unknown.items()
        if names
    ]
    housed = goal.default_accounts.keys() | directory.locked_out
    if idle := sorted({user for user, _, _ in wanted["rights"]} - housed):
        found.append(f"slurm_accounts: {_some(idle)} is in no account, and so cannot be a coordinator.")
    if needs := [f"{entity} (for {need})" for entity, need in goal.postponed.items()]:
        found.append(f"No longer declared, but kept until a later run: {_some(needs)}.")
    return found


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _additions(goal: plan.Goal, held: Holdings) -> plan.Goal:
    housed = accounts_by_user(held.entities)
    return plan.Goal(
        {entity: limits for entity, limits in goal.entities.items() if entity not in held.entities},
        {user: account for user, account in goal.default_accounts.items() if user not in housed},
        unwanted=[],
        postponed={},
    )


def _join(sacctmgr: Sacctmgr, given: AssociationsPlan, held: Holdings) -> None:
    is_new = "account/root" not in held.entities
    if is_new or given["is_joining"]:
        saved_state.forget_cluster_id(Path(given["state_folder"]))
    if is_new:
        sacctmgr.change("add", "cluster", sacctmgr.cluster)


def _converge(sacctmgr: Sacctmgr, goal: plan.Goal, held: Holdings) -> Holdings:
    if (changes := plan.changes_to(goal, held)).added:
        write_associations.add(sacctmgr, changes)
        held = read_holdings(sacctmgr)
    if (changes := plan.changes_to(goal, held)).altered or changes.default_accounts:
        write_associations.alter(sacctmgr, changes, held)
        held = read_holdings(sacctmgr)
    if (changes := plan.changes_to(goal, held)).removed:
        write_associations.remove(sacctmgr, changes, held)
        held = read_holdings(sacctmgr)
    if left := plan.changes_to(goal, held):
        lines = [*plan.describe(left, held)[:_MOST_NAMED], *sacctmgr.complaints[:_MOST_NAMED]]
        raise Refused("\n".join(["slurmdbd did not take these changes:", *lines]))
    return held

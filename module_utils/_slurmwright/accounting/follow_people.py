"""Between runs, brings the associations of those who came, left or lost a temporary limit up to date.

It goes by the plan that the last run applied, and touches nobody else. So an admin's own edits stay.
"""

from __future__ import annotations

import json
import zlib

from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.accounting import membership, sync_associations
from ansible.module_utils._slurmwright.accounting.entities import of_kind, user_of
from ansible.module_utils._slurmwright.files import update_record
from ansible.module_utils._slurmwright.process import taking_turns
from ansible.module_utils._slurmwright.system import STATE, read_json, says_yes
from ansible.module_utils._slurmwright.typed_dicts.accounting import AssociationsPlan, WantedAssociations
from ansible.module_utils._slurmwright.users import standing

_RECORD = STATE / "followed.json"


def places(given: AssociationsPlan) -> dict[str, int]:
    """For each user, a checksum of what the plan gives them now."""
    directory = sync_associations.read_directory(given["wanted"])
    entities = membership.declared_entities(given["wanted"], directory, {})
    # Not all whom the host lists: a run may have made accounts that this plan would put in the catch-all.
    people = standing.now(given["wanted"]["enrolment"]).people
    found: dict[str, list[object]] = {user: [] for user in people}
    for entity in of_kind("user", entities):
        found.setdefault(user_of(entity), []).append([entity, entities[entity]])
    found.update({user: ["locked out"] for user in directory.locked_out})
    return {user: zlib.crc32(json.dumps(own, sort_keys=True).encode()) for user, own in found.items()}


def remember(given: AssociationsPlan, applied: dict[str, int]) -> None:
    record = {"plan": given | {"starts_enforcing": False, "is_joining": False}, "places": applied}
    update_record(_RECORD, record, 0o600)


def due() -> list[object]:
    """Differs once a temporary limit has ended, or a run has applied another plan."""
    plan = (read_json(_RECORD) or {}).get("plan")
    accounts = plan["wanted"]["accounts"] if plan else []
    return [
        plan,
        *(standing.is_past(own["until"]) for account in accounts for own in account["temporary"].values()),
    ]


def follow() -> list[str]:
    """Returns what it has changed."""
    with taking_turns("accounts"):
        if (record := read_json(_RECORD)) is None:
            return []
        given, before, lines = record["plan"], record["places"], []
        now = places(given)
        users = {user for user in {*before, *now} if before.get(user) != now.get(user)}
        users |= sync_associations.unfinished_users()
        if users:
            # With no queue, a leaver's association is only closed. So no job comes in while it is removed.
            for may_remove in (False, True):
                queue = jobs.read_if_known(sync_associations.JOB_FIELDS) if may_remove else None
                change = sync_associations.Change(given, queue, users=users)
                change.apply()
                lines += change.lines
            lines += _leave_ended_qos(given["wanted"], queue or {})
            remember(given, now)
        return lines


def _leave_ended_qos(wanted: WantedAssociations, queue: jobs.Jobs) -> list[str]:
    """A job that waits in a QOS which was its owner's only until a date would never start."""
    accounts, lines = {account["name"]: account for account in wanted["accounts"]}, []
    for job in (job for job in queue.values() if job.is_waiting and job.fields["Account"] in accounts):
        account, user, qos = accounts[job.fields["Account"]], job.fields["UserName"], job.fields["QOS"]
        ended = account["temporary"].get(user)
        if not (
            ended and standing.is_past(ended["until"]) and qos in ended["limits"].get("QOS", "").split(",")
        ):
            continue
        line = [account["users"].get(user, {}), account["limits"]]
        while line[-1]["Parent"] in accounts:
            line.append(accounts[line[-1]["Parent"]]["limits"])
        allowed, default = (
            next((own[key] for own in (*line, wanted["cluster_limits"]) if own.get(key)), "normal")
            for key in ("QOS", "DefaultQOS")
        )
        if qos not in allowed.split(","):
            is_moved = says_yes("scontrol", "update", f"JobId={job.id}", f"QOS={default}")
            lines.append(
                f"~ job {job.id}: QOS {qos} -> {default}"
                if is_moved
                else f"job {job.id} waits, since it does not fit the QOS {default}"
            )
    return lines

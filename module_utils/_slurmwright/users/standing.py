"""Who is in and who is out just now: by the rosters, the date, and what the directory last said."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import NamedTuple, cast

from ansible.module_utils._slurmwright.system import STATE, read_json
from ansible.module_utils._slurmwright.typed_dicts.people import DirectoryRecord, Enrolment

ENROLMENT = STATE / "people.json"
DIRECTORY = STATE / "directory.json"
LAST_PASS = Path("/run/slurmwright-people.json")


class Standing(NamedTuple):
    # The members of each roster, and of each group of the directory that is followed.
    groups: dict[str, list[str]]
    # Those on a roster that has not expired, and those together with the directory's people.
    enrolled: frozenset[str] = frozenset()
    people: frozenset[str] = frozenset()
    out: frozenset[str] = frozenset()


def local_time() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(time.time()))


def is_past(moment: str) -> bool:
    return bool(moment) and moment <= local_time()


def stored_enrolment() -> Enrolment | None:
    return cast("Enrolment | None", read_json(ENROLMENT))


def directory_record() -> DirectoryRecord:
    kept = read_json(DIRECTORY) or {}
    return DirectoryRecord(
        groups=kept.get("groups", {}),
        people=kept.get("people", []),
        left=kept.get("left", []),
        barred=kept.get("barred", []),
    )


def now(enrolment: str) -> Standing:
    """From the JSON of a plan, which is empty on a cluster that has never needed one."""
    return of(json.loads(enrolment), directory_record()) if enrolment else Standing({})


def of(enrolment: Enrolment, record: DirectoryRecord) -> Standing:
    absent, groups, enrolled = set(enrolment["absent"]), {}, set[str]()
    for name, roster in enrolment["rosters"].items():
        members = set() if is_past(roster["ends"]) else set(roster["members"]) - absent
        groups[name] = sorted(members.union(roster["staff"]))
        enrolled |= members
    people, known = set(enrolled), set(enrolment["uids"])
    if directory := enrolment["directory"]:
        groups = {name: group["members"] for name, group in record["groups"].items()} | groups
        people |= {*record["people"], *directory["admin_users"]} - known - absent
        known |= {*enrolment["guests"], *record["left"], *record["barred"]}
    out = known.difference(people, enrolment["declared"]) | absent
    return Standing(groups, frozenset(enrolled), frozenset(people), frozenset(out))

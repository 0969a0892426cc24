"""Where the cluster's people come from, beside slurm_users: class rosters and the site's directory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, named_entries, read_fields
from slurmwright._base.inventory import Inventory, Variables, mapping
from slurmwright._base.values import BadValue
from slurmwright._features.people import roster_file
from slurmwright._features.people.directory import Directory, read_directory
from slurmwright._features.people.roster_file import Student, person_id
from slurmwright._features.users.settings import RESERVED, Accounts, account_name

# Above the ids that systems give out, and below those of subuid, AD and FreeIPA.
_IDS = (70000, 99999)
_FIELDS: Fields = {"file": values.one_line, "expires": values.last_moment, "gid": person_id}


@dataclass(frozen=True)
class Roster:
    file: str
    # Its last moment, or empty.
    ends: str
    gid: int | None
    students: dict[str, Student]

    def place_of(self, username: str) -> str:
        return f"{self.file}, row {self.students[username].row}"


@dataclass(frozen=True)
class People:
    rosters: dict[str, Roster]
    id_range: tuple[int, int]
    directory: Directory | None


def read_people(variables: Variables, inventory: Inventory, accounts: Accounts) -> People:
    report, rosters = variables.report, {}
    given: dict[Any, Any] = variables.of_cluster("slurm_rosters", mapping, {})
    for name, entry in named_entries("slurm_rosters", given, account_name, report):
        setting, faults = f"slurm_rosters.{name}", report.fault_count
        fields = read_fields(setting, entry, _FIELDS, report)
        if name in accounts.groups or name in RESERVED:
            fix = "Rename the roster. To turn a group of slurm_groups into one, move its gid here."
            report.refuse(setting, "a roster is a Unix group, and that name is taken", fix)
        if "file" in fields:
            students = _read_students(f"{setting} ({fields['file']}", fields["file"], inventory, report)
            rosters[name] = Roster(fields["file"], fields.get("expires", ""), fields.get("gid"), students)
        elif report.fault_count == faults:
            report.refuse(setting, "it names no file", f"Write {{file: rosters/{name}.csv}}.")
    return People(
        rosters, variables.of_cluster("slurm_roster_ids", _id_range, _IDS), read_directory(variables)
    )


def _id_range(value: Any) -> tuple[int, int]:
    text = values.like(values.one_line(value), r"\d+ ?- ?\d+", "a range", "Write it like 70000-99999.")
    low, high = sorted(map(person_id, text.split("-")))
    return low, high


def _read_students(place: str, file: str, inventory: Inventory, report: Report) -> dict[str, Student]:
    with report.refusing(f"{place})"):
        beside = inventory.folder / Path(file).expanduser()
        path = beside if beside.exists() or not Path(file).exists() else Path(file)
        if path.exists() and (not path.is_file() or path.stat().st_size > roster_file.MOST_BYTES):
            raise BadValue("it is not a plain file of up to 64 MB", "Name a CSV file.")
        if (content := values.local_file(path)).startswith(b"$ANSIBLE_VAULT;"):
            content = inventory.decrypt(str(path.absolute())).encode(errors="surrogateescape")
        sheet = roster_file.read_sheet(content)
        for row, fault in sheet.faults:
            report.refuse(f"{place}, row {row})", fault.cause, fault.fix)
        return sheet.students
    return {}

"""Gives each person and group of the rosters an id that is theirs for good, and the same on every host."""

from collections.abc import Iterable
from typing import NamedTuple

from slurmwright._base.faults import Report
from slurmwright._base.typed_dicts.people import Enrolment
from slurmwright._base.values import BadValue
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.people.roster_file import person_id
from slurmwright._features.users.settings import account_name

_MOST_FAULTS = 50


class Ids(NamedTuple):
    uids: dict[str, int]
    gids: dict[str, int]
    # Those whose account is a directory's.
    guests: set[str]


def choose_ids(
    site: Site, survey: Survey, records: list[Enrolment], live: list[str], must_wait: bool, report: Report
) -> Ids:
    """With `must_wait`, it is not known yet which ids are taken, so whoever is new is left out."""
    chooser = _Chooser(site, survey, report)
    chooser.take_recorded(records)
    chooser.check_declared()
    if not must_wait:
        chooser.take_new(live)
    return chooser.ids


def _pairs(text: str) -> dict[str, int]:
    return {name: int(number) for name, _, number in (line.rpartition(":") for line in text.splitlines())}


def _gathered(pairs: Iterable[tuple[str, int]]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for name, number in pairs:
        found.setdefault(name, set()).add(number)
    return found


class _Chooser:
    def __init__(self, site: Site, survey: Survey, report: Report) -> None:
        self._site, self._survey, self._report, self.ids = site, survey, report, Ids({}, {}, set())
        probes, seen = survey.probes.values(), survey.probes[site.controller]["people"]["controller"]
        assert seen is not None
        self._seen = seen
        self._foreign_users, self._foreign_groups = (
            _pairs(seen["foreign_users"]),
            _pairs(seen["foreign_groups"]),
        )
        self._local_users = _gathered(
            (name, ids[0]) for probe in probes for name, ids in probe["users"].items()
        )
        self._local_groups = _gathered(item for probe in probes for item in probe["groups"].items())
        self._declared = {name: uid for name, uid in site.accounts.absent.items() if uid}
        self._declared |= {user.name: user.uid for user in site.accounts.users}
        self._once_declared = {
            name for probe in probes for state in ("dropped", "locked") for name in probe["lock_outs"][state]
        }
        self._homes = {
            name: uid for probe in probes for name, uid in _pairs(probe["people"]["homes"]).items()
        }
        # A person's own group has their uid, so one table serves both kinds of id.
        self._owners: dict[int, set[str]] = {}
        for table in (self._foreign_users, self._foreign_groups, self._declared, site.accounts.groups):
            self._own(table.items())
        for found in (self._local_users, self._local_groups):
            self._own((name, number) for name, numbers in found.items() for number in numbers)

    def _own(self, pairs: Iterable[tuple[str, int]]) -> None:
        for name, number in pairs:
            self._owners.setdefault(number, set()).add(name)

    def take_recorded(self, records: list[Enrolment]) -> None:
        uids = _gathered(item for record in records for item in record["uids"].items())
        gids = _gathered((name, own["gid"]) for record in records for name, own in record["rosters"].items())
        for recorded, local, taken in (
            (uids, self._local_users, self.ids.uids),
            (gids, self._local_groups, self.ids.gids),
        ):
            for name, numbers in sorted(recorded.items()):
                taken[name] = number = min(numbers)
                if others := numbers.union(local.get(name, ()), [self._declared.get(name, number)]) - {
                    number
                }:
                    cause = (
                        f"a roster gave {name} the id {number}, but slurm_users or a host says {min(others)}"
                    )
                    self._report.refuse("slurm_rosters", cause, f"Give them {number} everywhere.")
                elif rivals := self._owners.get(number, set()) - {name}:
                    cause = f"the id {number} is {name}'s for good, and {min(rivals)} has it too"
                    self._report.refuse("slurm_rosters", cause, f"Give {min(rivals)} another.")
                self._own([(name, number)])
        self.ids.guests.update(name for record in records for name in record["guests"] if name not in uids)

    def check_declared(self) -> None:
        """A local account hides the directory's from the other checks."""
        services = {
            name: min(self._local_users[name]) for name in ("slurm", "munge") if name in self._local_users
        }
        ours = {uid: name for name, uid in (services | self._declared).items()}
        for name, uid in self._foreign_users.items():
            if ours.get(uid, name) != name:
                cause = f"the uid {uid} is {ours[uid]}'s here, and {name}'s in the directory"
                self._report.refuse("slurm_directory", cause, "Give one of them another.")

    def take_new(self, live: list[str]) -> None:
        rosters, known = self._site.people.rosters, {*self.ids.uids, *self.ids.gids, *self.ids.guests}
        # The ids that are given come first, so that none of them is chosen for someone else.
        waiting: dict[str, dict[str, int]] = {}
        for name, roster in rosters.items():
            with self._report.refusing(f"slurm_rosters.{name}"):
                waiting |= {} if self._take_group(name, roster.gid) else {name: self.ids.gids}
        spellings = {
            name.lower(): name for name in (*self._local_users, *self._foreign_users, *self._declared, *known)
        }
        faults = self._report.fault_count
        listed = [(name, username) for name in live for username in rosters[name].students]
        for name, username in listed:
            if (
                username not in self._site.accounts.absent
                and self._report.fault_count < faults + _MOST_FAULTS
            ):
                with self._report.refusing(f"slurm_rosters.{name} ({rosters[name].place_of(username)})"):
                    if (spelt := spellings.setdefault(username.lower(), username)) != username:
                        raise BadValue(f"{username} and {spelt} are one name to Slurm", f"Write {spelt}.")
                    if not self._take_person(username, rosters[name].students[username].uid):
                        waiting[username] = self.ids.uids
        self._choose({name: table for name, table in waiting.items() if name not in table})
        self._check_can_record({*self.ids.uids, *self.ids.gids} - known)

    def _take_group(self, name: str, gid: int | None) -> bool:
        """False if its id is yet to be chosen."""
        if name in self._foreign_groups or name in self._local_users or name in self.ids.uids:
            raise BadValue(
                "the directory has a group of that name, or a user has the name", "Rename the roster."
            )
        present = {self.ids.gids[name]} if name in self.ids.gids else self._local_groups.get(name, set())
        if len(present.union(filter(None, [gid]))) > 1:
            raise BadValue(
                f"the hosts have the group with the gid {min(present)}",
                "Give it that gid, or rename the roster.",
            )
        if name not in self.ids.gids and (gid := gid or min(present, default=None)):
            if gid < 1000:
                raise BadValue("the system has a group of that name", "Rename the roster.")
            self._claim(name, gid, self.ids.gids)
        return name in self.ids.gids

    def _take_person(self, name: str, uid: int | None) -> bool:
        """False if their id is yet to be chosen."""
        present = self.ids.uids.get(name) or self._declared.get(name) or self._foreign_users.get(name)
        local = self._local_users.get(name, set())
        if uid and (others := local.union(filter(None, [present])) - {uid}):
            raise BadValue(f"{name} has the uid {min(others)}, and nobody is renumbered", "Correct the row.")
        if name in self.ids.uids or name in self._declared or name in self.ids.guests:
            return True
        if name in self._foreign_users:
            self.ids.guests.add(name)
            return True
        if local:
            self._adopt(name, local, is_confirmed=bool(uid) or name in self._once_declared)
            return True
        if (
            account_name(name) in self._local_groups
            or name in self._foreign_groups
            or name in self._site.people.rosters
            or name in self._site.accounts.groups
            or name in self.ids.gids
        ):
            raise BadValue(
                f"each person gets a group of their name, and there is a group {name}",
                "Pick another username.",
            )
        if (owner := self._homes.get(name)) and uid not in (None, owner):
            raise BadValue(
                f"there is a home {name} that belongs to the uid {owner}",
                "Give that uid, or move the home away.",
            )
        if uid := uid or (owner and person_id(owner)):
            self._claim(name, uid, self.ids.uids)
        return bool(uid)

    def _adopt(self, name: str, uids: set[int], is_confirmed: bool) -> None:
        is_admin = name in self._site.access.admin_users or any(
            name in probe["operators"] for probe in self._survey.probes.values()
        )
        if is_admin or min(uids) < 1000 or len(uids) > 1:
            cause = (
                f"the hosts have an account {name} that is an admin's or the system's, or has several uids"
            )
            raise BadValue(cause, "Pick another username, or declare that account in slurm_users.")
        if not is_confirmed:
            fix = (
                f"If it is the same person, put {min(uids)} in a column uid. Otherwise pick another username."
            )
            raise BadValue(f"the hosts already have an account {name}", fix)
        self.ids.uids[name] = person_id(min(uids))

    def _claim(self, name: str, number: int, table: dict[str, int]) -> None:
        if rivals := self._owners.get(number, set()) - {name}:
            raise BadValue(f"the id {number} belongs to {min(rivals)}", "Pick another, or leave it out.")
        table[name] = number
        self._own([(name, number)])

    def _choose(self, waiting: dict[str, dict[str, int]]) -> None:
        taken = {*self._owners, *self._homes.values()}
        free = [number for number in map(int, self._seen["free_ids"].split()) if number not in taken]
        if len(free) < len(waiting):
            cause = f"the rosters need {len(waiting):,} new ids, and only {len(free):,} were found free"
            self._report.refuse("slurm_roster_ids", cause, "Name a range that has room.")
        for (name, table), number in zip(waiting.items(), free, strict=False):
            table[name] = number

    def _check_can_record(self, new: set[str]) -> None:
        if not new or self._survey.is_maintenance:
            return
        homes = (self._site.keeper_of(system) for system in self._site.storage if system.kind == "home")
        if unseen := {self._site.controller, *homes}.difference(self._survey.reached):
            cause = "the controller must record new ids, and the homes' server must show that they are free"
            self._report.refuse("slurm_rosters", cause, "Include that host in the run.", unseen)
        if self._site.people.directory and not self._seen["is_live"]:
            cause = f"the directory does not answer, so it is not known whether it has {min(new)} or that id"
            self._report.refuse("slurm_rosters", cause, "Add them once it is back.")

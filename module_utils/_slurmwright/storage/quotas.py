"""Sets the declared disk quotas, and clears those that we set and that are no longer declared."""

from __future__ import annotations

import grp
import pwd
import shutil
from collections.abc import Iterator
from contextlib import suppress

from ansible.module_utils._slurmwright.files import write_record
from ansible.module_utils._slurmwright.storage import disks, mounts
from ansible.module_utils._slurmwright.system import STATE, Failed, Refused, Task, read_json, run
from ansible.module_utils._slurmwright.typed_dicts.storage import KeptFileSystem
from ansible.module_utils._slurmwright.typed_dicts.users import UnixAccounts
from ansible.module_utils._slurmwright.users import people, standing
from ansible.module_utils._slurmwright.users.standing import Standing

_RECORD = STATE / "quotas.json"
# Soft and hard for kilobytes, then for files.
_Limits = tuple[int, int, int, int]
_NONE = (0, 0, 0, 0)


def _name_of(kind: str, number: int) -> str | None:
    try:
        return pwd.getpwuid(number).pw_name if kind == "user" else grp.getgrgid(number).gr_name
    except KeyError:
        return None


def _ids(
    kind: str, system: KeptFileSystem, accounts: UnixAccounts, now: Standing, earlier: list[int]
) -> dict[str, int]:
    named = list(system["quotas"][kind]["by_name"])
    if kind == "group":
        return people.known_groups([*system["groups"], *named], accounts["groups"])
    found = {name: user.pw_uid for name, user in people.everyone(accounts, system["groups"], now).items()}
    # A directory that does not list its people may still know each.
    unlisted = set(earlier).difference(found.values())
    found |= {name: number for number in unlisted if (name := _name_of(kind, number)) and name not in found}
    for name in set(named) - found.keys():
        with suppress(KeyError):
            found[name] = pwd.getpwnam(name).pw_uid
    return found


def _declared(
    module: Task,
    systems: list[KeptFileSystem],
    accounts: UnixAccounts,
    now: Standing,
    earlier: dict[str, list[int]],
) -> Iterator[tuple[str, dict[int, _Limits]]]:
    """For each 'KIND MOUNT_POINT', the limits by id."""
    table = mounts.mounted()
    for system in systems:
        for kind, quotas in system["quotas"].items():
            if not quotas["default"] and not quotas["by_name"]:
                continue
            where = f"{kind} {disks.disk_of(system['folder'], table).path}"
            ids = _ids(kind, system, accounts, now, earlier.get(where, []))
            if unknown := sorted(quotas["by_name"].keys() - ids.keys()):
                module.warn(
                    f"slurm_storage.{system['name']}.{kind}_quota_for: there is no {', '.join(unknown)}."
                )
            own = {number: quotas["by_name"].get(name, quotas["default"]) for name, number in ids.items()}
            limits = {number: (0, q["megabytes"] * 1024, 0, q["files"]) for number, q in own.items() if q}
            yield where, limits


def _nameless(module: Task, where: str, earlier: list[int], limits: dict[int, _Limits]) -> set[int]:
    """Someone whom the directory does not return has not left."""
    kind, _, point = where.partition(" ")
    found = {number for number in earlier if number not in limits and _name_of(kind, number) is None}
    if found:
        numbers = ", ".join(map(str, sorted(found)[:20]))
        module.warn(
            f"{point}: this host knows no {kind} {numbers} just now, so their quotas stay as they are."
        )
    return found


def read_report(report: str) -> dict[int, _Limits]:
    rows = (line.split() for line in report.splitlines() if line.startswith("#"))
    return {int(r[0][1:]): (int(r[3]), int(r[4]), int(r[7]), int(r[8])) for r in rows if len(r) == 10}


def _held(module: Task, kind: str, point: str) -> dict[int, _Limits]:
    disk = mounts.mounted().get(point)
    if module.check_mode and not (disk and kind in disks.quotas_on(disk) and shutil.which("quota")):
        return {}
    try:
        report = run("repquota", f"--{kind}", "--no-names", "--raw-grace", "--verbose", point, timeout=600)
    except Failed as failure:
        raise Refused(f"The {kind} quotas of {point} cannot be read: {failure.complaint}") from None
    try:
        state = run("quotaon", "--print-state", f"--{kind}", point)
    except Failed as failure:
        # Its exit status counts the quotas that are on.
        state = failure.out
    if " is on" not in state:
        raise Refused(f"{point} does not enforce {kind} quotas. Fix: Run quotaon --{kind} {point}.")
    return read_report(report)


def set_quotas(
    module: Task, systems: list[KeptFileSystem], accounts: UnixAccounts, enrolment: str
) -> list[str]:
    """Returns what it changes."""
    now, accounts = standing.now(enrolment), people.with_rosters(accounts, enrolment)
    earlier: dict[str, list[int]] = (read_json(_RECORD) or {}).get("ids", {})
    declared, table = dict(_declared(module, systems, accounts, now, earlier)), mounts.mounted()
    nameless = {
        where: _nameless(module, where, earlier.get(where, []), limits) for where, limits in declared.items()
    }
    ours = {where: sorted({*limits, *nameless[where]}) for where, limits in declared.items()}
    # Before any is set, so that a run that is cut short forgets none.
    both = {where: sorted({*earlier.get(where, ()), *ours.get(where, ())}) for where in {*earlier, *ours}}
    if both != earlier and not module.check_mode:
        write_record(_RECORD, {"ids": both})
    done = []
    for where, ids in sorted(both.items()):
        kind, _, point = where.partition(" ")
        if where not in declared and not (point in table and kind in disks.quotas_on(table[point])):
            continue
        held, wanted = (
            _held(module, kind, point),
            dict.fromkeys(sorted(set(ids) - nameless.get(where, set())), _NONE) | declared.get(where, {}),
        )
        lines = [
            f"{n} {' '.join(map(str, limits))}\n"
            for n, limits in wanted.items()
            if held.get(n, _NONE) != limits
        ]
        if lines and not module.check_mode:
            try:
                run("setquota", f"--{kind}", "--batch", point, stdin="".join(lines), timeout=600)
            except Failed as failure:
                raise Refused(f"The {kind} quotas of {point} were not set: {failure.complaint}") from None
        done += [f"{point}: set the quota of {kind} {line.split()[0]}" for line in lines]
    if ours != both and not module.check_mode:
        write_record(_RECORD, {"ids": ours})
    return done

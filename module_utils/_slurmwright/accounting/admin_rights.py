"""The rights over Slurm that a user has beside their associations, with which they could reopen those."""

from __future__ import annotations

from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr
from ansible.module_utils._slurmwright.system import Refused


def held_by(sacctmgr: Sacctmgr, users: set[str]) -> list[str]:
    """Those of the users who are an admin, an operator or a coordinator."""
    rows = sacctmgr.show(["user", "withcoord"], ["User", "AdminLevel", "Coordinators"]) if users else []
    mighty = {row["User"] for row in rows if row["AdminLevel"] != "None" or row["Coordinators"]}
    return sorted(mighty & users)


def take_from(sacctmgr: Sacctmgr, users: list[str]) -> None:
    for user in users:
        sacctmgr.change("modify", "user", "where", f"name={user}", "set", "AdminLevel=None")
        sacctmgr.change("delete", "coordinator", f"names={user}")
    if left := held_by(sacctmgr, set(users)):
        raise Refused(
            "\n".join([f"slurmdbd did not take the rights of {', '.join(left)}.", *sacctmgr.complaints])
        )

"""What a user has beside their associations: an admin level, accounts to coordinate, and WCKeys."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.typed_dicts.accounting import Right

# With these, someone who is locked out could reopen their associations.
_MIGHTY = ("AdminLevel", "Coordinator")


class Steps(NamedTuple):
    granted: list[Right]
    revoked: list[Right]

    @property
    def lines(self) -> list[str]:
        return [f"+ {title(right)}" for right in self.granted] + [
            f"- {title(right)}" for right in self.revoked
        ]


def title(right: Right) -> str:
    user, kind, value = right
    return f"{user} as a coordinator of {value}" if kind == "Coordinator" else f"{kind}={value} of {user}"


class Rights(NamedTuple):
    # An AdminLevel that is empty says that the user is to have none.
    declared: set[Right]
    # Those that earlier runs declared.
    ours: set[Right]
    locked_out: Collection[str]

    def read(self, sacctmgr: Sacctmgr) -> set[Right]:
        kinds = {kind for _, kind, _ in self.declared | self.ours}
        found: set[Right] = set()
        if kinds or self.locked_out:
            for row in sacctmgr.show(["user", "withcoord"], ["User", "AdminLevel", "Coordinators"]):
                found |= {(row["User"], "AdminLevel", row["AdminLevel"].replace("None", ""))}
                found |= {(row["User"], "Coordinator", name) for name in row["Coordinators"].split(",")}
        if "WCKey" in kinds:
            for listing, kind in (("wckey", "WCKey"), ("user", "DefaultWCKey")):
                rows = sacctmgr.show([listing, f"cluster={sacctmgr.cluster}"], ["User", kind])
                found |= {(row["User"], kind, row[kind]) for row in rows}
        return {right for right in found if right[2]}

    def steps(self, held: set[Right]) -> Steps:
        wanted = {right for right in self.declared if right[0] not in self.locked_out}
        levelled = {user for user, kind, _ in wanted if kind == "AdminLevel"}
        revoked = (
            (user, kind, value)
            for user, kind, value in held - wanted
            # A default goes with its key, or is replaced by another.
            if kind != "DefaultWCKey"
            and (
                (user, kind, value) in self.ours
                or (kind in _MIGHTY and user in self.locked_out)
                or (kind == "AdminLevel" and user in levelled)
            )
        )
        # A key comes before its being the default.
        granted = sorted((right for right in wanted - held if right[2]), reverse=True)
        return Steps(granted, sorted(revoked))

    def revoke(self, sacctmgr: Sacctmgr, revoked: list[Right]) -> None:
        for user, kind, value in revoked:
            if kind == "AdminLevel":
                sacctmgr.change("modify", "user", "where", f"name={user}", "set", "AdminLevel=None")
            elif kind == "Coordinator":
                sacctmgr.change("delete", "coordinator", f"names={user}", f"account={value}")
            else:
                sacctmgr.change("delete", "user", user, f"cluster={sacctmgr.cluster}", f"wckey={value}")

    def settle(self, sacctmgr: Sacctmgr) -> None:
        """Once the users and accounts are there, and `revoke` has run."""
        cluster = f"cluster={sacctmgr.cluster}"
        for user, kind, value in self.steps(self.read(sacctmgr)).granted:
            if kind == "Coordinator":
                sacctmgr.change("add", "coordinator", f"names={user}", f"account={value}")
            elif kind == "WCKey":
                sacctmgr.change("add", "user", user, cluster, f"wckey={value}")
            else:
                scope = [cluster] * (kind == "DefaultWCKey")
                sacctmgr.change("modify", "user", "where", f"name={user}", *scope, "set", f"{kind}={value}")
        held = self.read(sacctmgr)
        left = self.steps(held)
        # Whoever coordinates an account is listed for those below it too.
        above = {user for user, kind, _ in held.difference(left.revoked) if kind == "Coordinator"}
        left = left._replace(revoked=[r for r in left.revoked if r[1] != "Coordinator" or r[0] not in above])
        if left.lines:
            raise Refused(
                "\n".join(["slurmdbd did not take these rights:", *left.lines, *sacctmgr.complaints])
            )

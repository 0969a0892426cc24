#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_login_limits
short_description: Limit each person's CPUs, memory and processes on a login host
description: It uses systemd's user slices. Admins have no limits.
options:
  caps:
    description: Settings of systemd.resource-control, or null to take the limits away.
    type: dict
  users:
    description: The admins.
    type: list
    elements: str
    required: true
  groups:
    description: Groups whose members are admins.
    type: list
    elements: str
    required: true
"""

from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.files import diff_entry, write_together
from ansible.module_utils._slurmwright.login import admins
from ansible.module_utils._slurmwright.system import MARKER, read_text, run
from ansible.module_utils.basic import AnsibleModule

_UNITS = Path("/etc/systemd/system")
_NAME = "50-slurmwright.conf"


class Options(TypedDict):
    caps: dict[str, object] | None
    users: list[str]
    groups: list[str]


def _apply_to_open_sessions() -> None:
    """A reload alone does not reach a running slice's cgroup. Setting a neighbour to its default does."""
    listing = run("systemctl", "list-units", "--plain", "--no-legend", "--state=active", "user-*.slice")
    neighbours = ("MemoryAccounting=yes", "TasksAccounting=yes", "CPUQuotaPeriodSec=100ms")
    for line in listing.splitlines():
        run("systemctl", "set-property", "--runtime", line.split()[0], *neighbours)


def main() -> None:
    names = {"type": "list", "elements": "str", "required": True}
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"caps": {"type": "dict"}, "users": names, "groups": names}, supports_check_mode=True
    )
    wanted = {}
    if caps := module.params["caps"]:
        lines = [MARKER, "[Slice]", *(f"{key}={value}" for key, value in caps.items()), "MemorySwapMax=0"]
        wanted[_UNITS / "user-.slice.d" / _NAME] = "\n".join(lines) + "\n"
        for uid in admins.known_admins(["root", *module.params["users"]], module.params["groups"]).values():
            wanted[_UNITS / f"user-{uid}.slice.d" / _NAME] = f"{MARKER} It hides the caps from an admin.\n"
    outdated = {path: old or "" for path, text in wanted.items() if (old := read_text(path)) != text}
    stale = [path for path in _UNITS.glob(f"user-*.slice.d/{_NAME}") if path not in wanted]
    if not module.check_mode:
        hand_edits.keep_unless_ours(*outdated, *stale)
        write_together({path: wanted[path] for path in outdated})
        for path in stale:
            path.unlink()
        # Also when nothing was written: an earlier run may have been cut short here.
        run("systemctl", "daemon-reload")
        _apply_to_open_sessions()
    diff = [diff_entry(path, old, wanted[path]) for path, old in outdated.items()]
    diff += [{"prepared": f"remove {path}"} for path in stale]
    module.exit_json(changed=bool(diff), diff=diff, paths=[str(path) for path in wanted])


if __name__ == "__main__":
    main()

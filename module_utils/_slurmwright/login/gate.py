"""Of all whom a directory knows, lets only the cluster's people log in. Local accounts pass."""

from __future__ import annotations

import re
from pathlib import Path

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import read_text
from ansible.module_utils._slurmwright.typed_dicts.people import DirectoryRecord, Enrolment
from ansible.module_utils._slurmwright.users import name_services
from ansible.module_utils._slurmwright.users.passwd import local_names

GROUPS = Path("/etc/slurmwright/login-groups")
SHUT_OUT = Path("/etc/slurmwright/shut-out")

_BEGIN, _END = "# BEGIN Slurmwright's people\n", "# END Slurmwright's people\n"
_BLOCK = re.compile(rf"(?ms)^{_BEGIN}.*?^{_END}")


def shut_out(enrolment: Enrolment, record: DirectoryRecord) -> list[str]:
    """Those whom no expiry in /etc/shadow can keep out."""
    names = {*enrolment["absent"], *record["barred"]}.difference(local_names("/etc/passwd"))
    return sorted(names) if name_services.configured() else []


def write_list(path: Path, names: list[str], check_mode: bool) -> list[str]:
    if (read_text(path) or "").split() == names:
        return []
    if not check_mode:
        write_atomically(path, "".join(f"{name}\n" for name in names).encode(), 0o644)
    return [f"write {path}"]


def without_gate(stack: str) -> str:
    return _BLOCK.sub("", stack)


def with_gate(stack: str, admins: list[str], asks_for_a_group: bool) -> str:
    """At the top, where no `sufficient` line can skip it. Whoever passes still meets all the rest."""
    tests = [
        "pam_localuser.so",
        f"pam_succeed_if.so quiet user in {':'.join(admins)}",
        f"pam_listfile.so quiet item=group sense=allow file={GROUPS} onerr=fail",
    ]
    lines = [f"account requisite pam_listfile.so quiet item=user sense=deny file={SHUT_OUT} onerr=succeed"]
    if asks_for_a_group:
        lines += [f"account [success={len(tests) - n} default=ignore] {test}" for n, test in enumerate(tests)]
        lines += ["account requisite pam_deny.so", "account [default=ignore] pam_permit.so"]
    return _BEGIN + "".join(f"{line}\n" for line in lines) + _END + without_gate(stack)

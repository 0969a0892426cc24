"""sudo for the declared admins. They have no password, so it asks for none."""

from __future__ import annotations

from pathlib import Path

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import MARKER, Failed, Refused, read_text, run

# Of two rules for a user, the one that is read last holds.
RULES = Path("/etc/sudoers.d/zz-slurmwright")


def allow(uids: dict[str, int], check_mode: bool) -> list[str]:
    # By uid, since sudo takes a name in capitals for an alias.
    rules = [
        f"#{uid} ALL=(ALL:ALL) NOPASSWD: ALL\nDefaults:#{uid} !requiretty\n" for uid in sorted(uids.values())
    ]
    text = "".join([f"{MARKER}\n", *rules]) if rules else None
    is_outdated = read_text(RULES) != text
    if not check_mode:
        if is_outdated and text:
            run("visudo", "--check", "--file=-", stdin=text)
            write_atomically(RULES, text.encode(), 0o440)
        elif is_outdated:
            RULES.unlink()
        for name in uids:
            try:
                run("runuser", f"--user={name}", "--", "sudo", "--non-interactive", "true")
            except Failed as failure:
                fix = f"See that /etc/sudoers ends by including {RULES.parent}."
                raise Refused(f"sudo does not work for {name}: {failure.complaint}. Fix: {fix}") from None
    return [f"update {RULES}"] * is_outdated

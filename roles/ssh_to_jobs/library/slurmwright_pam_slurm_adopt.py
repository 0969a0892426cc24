#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_pam_slurm_adopt
short_description: Turn pam_slurm_adopt on or off for sshd
description: The new PAM stack is tried on every admin before it goes live.
options:
  enabled:
    description: Whether users need a job on this node to log in.
    type: bool
    required: true
  node:
    description: The node's name in slurm.conf.
    type: str
    required: true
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

import re
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.files import diff_entry, write_atomically, write_record
from ansible.module_utils._slurmwright.login import admins, pam, sshd
from ansible.module_utils._slurmwright.system import STATE, read_text, run
from ansible.module_utils.basic import AnsibleModule

# There while pam_systemd is off by our doing.
_RECORD = STATE / "pam-systemd.json"
_SESSION_FILES = (Path("/etc/pam.d/common-session"), pam.SSHD)


class Options(TypedDict):
    enabled: bool
    node: str
    users: list[str]
    groups: list[str]


def _has_pam_systemd() -> bool:
    return any(re.search(r"(?m)^[^#\n]*pam_systemd\.so", read_text(path) or "") for path in _SESSION_FILES)


def _switch_pam_systemd(option: str) -> None:
    run("pam-auth-update", "--package", option, "systemd", env={"DEBIAN_FRONTEND": "noninteractive"})


def _check_sshd(module: AnsibleModule[Options]) -> None:
    settings = sshd.settings()
    if settings.get("usepam") == "no":
        cause, fix = "sshd has UsePAM no, so it would let users in with no job", "Set UsePAM yes"
    elif "keyboard-interactive" in sshd.settings("slurm").get("authenticationmethods", ""):
        cause = (
            "sshd asks users for a keyboard-interactive login, and such a session escapes its job's limits"
        )
        fix = "Keep that method to the login hosts"
    else:
        return
    module.fail_json(msg=f"{cause}. Fix: {fix}, or set slurm_ssh_adopt: false.")


def _try_on_admins(module: AnsibleModule[Options], old: str, new: str, users: list[str]) -> None:
    names = list(admins.known_admins(users, module.params["groups"]))
    # One whom the host turns away anyway, as for an expired account, is not ours to let in.
    let_in = pam.admitted(pam.without_adoption(old), names)
    if shut_out := (let_in | {"root"}) - pam.admitted(new, names):
        module.fail_json(
            msg=f"With pam_slurm_adopt, PAM would refuse {', '.join(sorted(shut_out))}, so {pam.SSHD} "
            "stays as it is. Fix: Look at that file's account lines."
        )
    if unknown := set(module.params["users"]).difference(names):
        module.warn(f"slurm_admin_users: this node knows no user {', '.join(sorted(unknown))}.")


def main() -> None:
    names = {"type": "list", "elements": "str", "required": True}
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "enabled": {"type": "bool", "required": True},
            "node": {"type": "str", "required": True},
            "users": names,
            "groups": names,
        },
        supports_check_mode=True,
    )
    is_on, old = module.params["enabled"], read_text(pam.SSHD) or ""
    new = pam.without_adoption(old)
    session = old_session = read_text(pam.OUR_SESSION) or ""
    if is_on and old:
        _check_sshd(module)
        users = sorted({"root", *module.params["users"]})
        new = pam.with_adoption(old, module.params["node"], users, module.params["groups"])
        if pam.OUR_SESSION.name in new:
            session = pam.session_without_systemd(read_text(pam.SHARED_SESSION) or "")
        # Nothing reads it until sshd's file does, and PAM cannot try that file without it.
        if session != old_session and not module.check_mode:
            write_atomically(pam.OUR_SESSION, session.encode(), 0o644)
        _try_on_admins(module, old, new, users)
    # pam_systemd would take the session out of the job's cgroup again.
    switch = "--disable" * _has_pam_systemd() if is_on else "--enable" * _RECORD.exists()
    if not module.check_mode:
        if switch == "--disable":
            write_record(_RECORD, {})
            _switch_pam_systemd(switch)
            if _has_pam_systemd():
                module.fail_json(
                    msg="pam_systemd would take sessions out of their jobs, and pam-auth-update leaves a "
                    "file that was edited by hand. Fix: Comment it out in /etc/pam.d/common-session and sshd."
                )
        if new != old:
            hand_edits.keep_unless_ours(pam.SSHD)
            write_atomically(pam.SSHD, new.encode(), 0o644)
        if switch == "--enable":
            _switch_pam_systemd(switch)
            _RECORD.unlink()
    diff = [diff_entry(pam.SSHD, old, new)]
    diff += [diff_entry(pam.OUR_SESSION, old_session, session)] * (session != old_session)
    diff += [{"prepared": f"{switch[2:]} pam_systemd"}] * bool(switch)
    module.exit_json(changed=new != old or session != old_session or bool(switch), diff=diff)


if __name__ == "__main__":
    main()

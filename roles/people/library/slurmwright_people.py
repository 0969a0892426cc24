#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_people
short_description: Make the rosters' accounts and groups, follow the directory, and lock leavers out
description: It never renumbers or removes an account. The checks have already chosen the ids.
options:
  enrolment:
    description: The rosters and the directory's groups, as JSON.
    type: str
    required: true
  part:
    description: What this host does for the people.
    type: dict
    required: true
  admins:
    description: The users and groups who may always log in.
    type: dict
    required: true
  may_remove_many:
    description: Whether the directory's groups may lose more people than a run takes unasked.
    type: bool
    default: false
"""

import json
from typing import TypedDict

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.files import write_atomically, write_record
from ansible.module_utils._slurmwright.login import admins, gate, pam, sshd, sudo
from ansible.module_utils._slurmwright.process import taking_turns
from ansible.module_utils._slurmwright.system import Refused, read_json, read_text
from ansible.module_utils._slurmwright.typed_dicts.login import Admins
from ansible.module_utils._slurmwright.typed_dicts.people import DirectoryRecord, Enrolment, HostsPart
from ansible.module_utils._slurmwright.users import directory, standing, update
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    enrolment: str
    part: HostsPart
    admins: Admins
    may_remove_many: bool


def _update_gate(module: AnsibleModule[Options], enrolment: Enrolment, record: DirectoryRecord) -> list[str]:
    spec, given, barred = enrolment["directory"], module.params["admins"], gate.shut_out(enrolment, record)
    groups = sorted({*spec["named"], *given["groups"], *enrolment["rosters"]}) if spec else []
    users, old = ["root", *given["users"]], read_text(pam.SSHD) or ""
    new = gate.with_gate(old, users, bool(spec)) if old and (spec or barred) else gate.without_gate(old)
    if new != gate.without_gate(old) and sshd.settings().get("usepam") == "no":
        raise Refused("sshd has UsePAM no, so it would let leavers and strangers in. Fix: Set UsePAM yes.")
    done = gate.write_list(gate.GROUPS, groups, module.check_mode)
    done += gate.write_list(gate.SHUT_OUT, barred, module.check_mode)
    if new != old and not module.check_mode:
        names = sorted(admins.known_admins(users, given["groups"]).keys() - set(barred))
        if refused := pam.admitted(old, names) - pam.admitted(new, names):
            raise Refused(f"PAM would refuse {', '.join(sorted(refused))}, so {pam.SSHD} stays as it is.")
        hand_edits.keep_unless_ours(pam.SSHD)
        write_atomically(pam.SSHD, new.encode(), 0o644)
    return done + [f"update {pam.SSHD}"] * (new != old)


def _update(module: AnsibleModule[Options], enrolment: Enrolment) -> list[str]:
    def spare(missing: list[str]) -> list[str]:
        return [] if module.params["may_remove_many"] or len(missing) <= directory.MOST_MISSING else missing

    # First, so that no id is in use that is not recorded.
    is_new = read_json(standing.ENROLMENT) != {"format": 1, **enrolment}
    if is_new and not module.check_mode:
        write_record(standing.ENROLMENT, enrolment, 0o600)
    record, done = update.follow_directory(module, enrolment, module.params["part"], spare)
    done += update.update_accounts(module, enrolment, module.params["part"], record)
    done += _update_gate(module, enrolment, record)
    done += sudo.allow(enrolment["admins"], module.check_mode)
    return [f"write {standing.ENROLMENT}"] * is_new + done


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "enrolment": {"type": "str", "required": True},
            "part": {"type": "dict", "required": True},
            "admins": {"type": "dict", "required": True},
            "may_remove_many": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    try:
        with taking_turns("people"):
            done = _update(module, json.loads(module.params["enrolment"]))
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=bool(done), diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()

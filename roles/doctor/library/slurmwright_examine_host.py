#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_examine_host
short_description: Gather what the doctor needs beyond the probe
description: Changes nothing.
options:
  names:
    description: Host names to resolve.
    type: list
    elements: str
    required: true
  ports:
    description: For each daemon of another host, the address and the port to connect to.
    type: dict
    required: true
"""

import hashlib
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import host_names, ports
from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.munge import munge_key
from ansible.module_utils._slurmwright.system import STATE, Failed, is_older_than, read_json, run, unit_state
from ansible.module_utils._slurmwright.typed_dicts.doctor import DaemonState, Examination
from ansible.module_utils._slurmwright.users import standing
from ansible.module_utils.basic import AnsibleModule

_HEALTH_PROGRAM = Path("/usr/local/sbin/slurmwright-health")


class Options(TypedDict):
    names: list[str]
    ports: dict[str, tuple[str, int]]


def _daemon(name: str) -> DaemonState:
    state = unit_state(name)
    is_active = state.get("ActiveState") == "active"
    drop_in = Path(f"/etc/systemd/system/{name}.service.d/slurmwright.conf")
    return {"is_active": is_active, "is_behind": is_active and is_older_than(state, [drop_in])}


def _config_digests() -> dict[str, dict[str, str]]:
    """For each folder that holds Slurm's files, their checksums."""
    found = {str(folder): journal.config_in(folder) for folder in (journal.CONFIG, Path("/run/slurm/conf"))}
    return {
        folder: {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
        for folder, files in found.items()
        if "slurm.conf" in files
    }


def _health() -> str:
    try:
        run(str(_HEALTH_PROGRAM), "--report")
    except Failed as failure:
        has_found_faults = failure.status == 1 and failure.out.strip() and not failure.err
        return str(
            failure.out.strip() if has_found_faults else f"its health check fails: {failure.complaint[-200:]}"
        )
    return ""


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "names": {"type": "list", "elements": "str", "required": True},
            "ports": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    daemons = {name: _daemon(name) for name in ("munge", "slurmctld", "slurmd", "slurmdbd", "mariadb")}
    has_key = munge_key.KEY.is_file()
    found = Examination(
        daemons=daemons,
        key=munge_key.fingerprint(munge_key.KEY.read_bytes()) if has_key else None,
        munged_holds_key=munge_key.munged_holds_key() if has_key and daemons["munge"]["is_active"] else None,
        addresses=host_names.resolve(module.params["names"]),
        listening=ports.listening_ports(),
        closed=ports.closed_ports({host: (to[0], to[1]) for host, to in module.params["ports"].items()}),
        config=_config_digests(),
        backup_failure=(read_json(STATE / "backup-status.json") or {}).get("failure"),
        has_purge_failed=unit_state("slurmwright-purge.service").get("ActiveState") == "failed",
        people_faults=(read_json(standing.LAST_PASS) or {}).get("faults", []),
        health=_health() if _HEALTH_PROGRAM.exists() else "",
    )
    module.exit_json(changed=False, **found)


if __name__ == "__main__":
    main()

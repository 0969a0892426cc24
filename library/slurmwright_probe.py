#!/usr/bin/python
"""Tells, in one call and without changing anything, all that the checks need to know of a host."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright import (
    accounts,
    admins,
    edits,
    firewall,
    folders,
    hardware,
    installation,
    journal,
    lock_outs,
    machine,
    munge,
    network,
    nvidia,
    receipts,
    saved_state,
    slurm,
    sshd,
    storage,
    system,
)
from ansible.module_utils._slurmwright.files import without_passwords
from ansible.module_utils.basic import AnsibleModule


def _can_run(script: str) -> bool:
    # slurmctld itself reads a Lua script.
    return bool(folders.passes_test("-r" if script.endswith(".lua") else "-x", script))


def _shown(text: str) -> str:
    return text if text.startswith(system.MARKER) else without_passwords(text)


def _recorded(name: str, part: str) -> dict[str, Any]:
    return dict((system.read_json(system.STATE / name) or {}).get(part, {}))


def _declared_limits() -> dict[str, list[str]]:
    """As of the last run. What only waits for its jobs to end has been given up already."""
    record = system.read_json(system.STATE / "accounting.json") or {}
    postponed = set(record.get("postponed", ()))
    return {
        entity: limits
        for entity, keys in record.get("entities", {}).items()
        if entity not in postponed
        and (limits := [key for key in keys if key.startswith(("Max", "Grp", "Min", "QOS"))])
    }


def _state_of_restore() -> str | None:
    """`unpacked` has replaced nothing. A slurmctld that runs shows that too, if the plan does not say."""
    folder = system.STATE / "restore"
    plan = system.read_json(folder / "plan.json")
    if plan and (plan.get("has_begun") or not slurm.is_controller_running()):
        return "cut short"
    return "unpacked" if folder.exists() else None


def _probe_controller(state_folder: str | None, samples: list[str]) -> dict[str, Any]:
    files, database = journal.config_in(journal.CONFIG), journal.CONFIG / "slurmdbd.conf"
    unfinished = journal.load()
    earlier = unfinished["files"] if unfinished else {}
    nodes = slurm.node_states_if_known() or {}
    # Noted now, because a failed registration overwrites the admin's reason.
    drained = {name: node for name, node in nodes.items() if node.is_out_of_service and not node.is_only_away}
    return {
        "record": system.read_text(system.STATE / "hosts.json"),
        "announced": system.read_text(system.STATE / "announced.json"),
        "files": {
            name: _shown(text) for name, text in files.items() if str(journal.CONFIG / name) not in samples
        },
        "last_good": journal.last_good(),
        "unfinished": unfinished
        and unfinished | {"files": {name: _shown(text) for name, text in earlier.items()}},
        "includes": journal.includes_of(*files.values(), *earlier.values()),
        "reservations": list(_recorded("reservations.json", "reservations")),
        "limits": _declared_limits(),
        "applied": system.read_json(system.STATE / "applied.json"),
        "departed": _recorded("departed.json", "keys"),
        "has_state": state_folder is not None and saved_state.holds_queue(state_folder),
        "has_live_state": saved_state.live_folder(state_folder) is not None,
        "has_database": database.exists() and str(database) not in samples,
        "restore": _state_of_restore(),
        "jobs": slurm.job_listing() if nodes else None,
        "drained": {name: node.reason for name, node in drained.items()},
        "broken": {name: node.reason for name, node in nodes.items() if node.is_broken},
        "mismatched": [name for name, node in drained.items() if node.has_mismatch_reason],
        "in_service": [name for name, node in nodes.items() if node.may_run_jobs] if nodes else None,
    }


def main() -> None:
    started = time.time()
    module = AnsibleModule(
        argument_spec={
            "sent_at": {"type": "float", "required": True},
            "is_controller": {"type": "bool", "required": True},
            "is_compute": {"type": "bool", "required": True},
            "accounts": {"type": "dict", "required": True},
            "folders": {"type": "dict", "default": {"root": None, "installs": []}},
            "storage": {"type": "list", "elements": "dict", "default": []},
            "controller_names": {"type": "list", "elements": "str"},
            "host": {"type": "str", "default": ""},
            "state_folder": {"type": "str"},
            "resolve": {"type": "list", "elements": "str", "default": []},
            "scripts": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    options, listed = module.params, module.params["controller_names"]
    packages, samples = system.installed_packages(), installation.shipped_samples()
    shared = storage.probe_storage(options["storage"], options["host"])
    installed = installation.probe_slurm(packages, samples, with_plugins=options["is_controller"])
    found = {
        "system": installation.probe_system(packages),
        "identity": machine.identity(),
        "running_jobs": machine.running_jobs(),
        "controllers": machine.controllers(),
        "unlisted_controllers": machine.unlisted_controllers_that_answer(listed) if listed else [],
        # Hosts are probed at different moments, so each is compared with the control machine's clock.
        "clock": {"offset": started - options["sent_at"], **installation.probe_time_daemon(packages)},
        "network": network.probe_network(options["resolve"]),
        "slurm": installed,
        "nvidia": nvidia.probe_nvidia(packages),
        "software": folders.probe_folders(**options["folders"]),
        "storage": shared,
        "firewall": firewall.active(),
        "munge_key": munge.held_fingerprint(is_in_use=installed["has_foreign_config"]),
        "munged_holds_key": munge.munged_holds_key(),
        "is_rotating_key": munge.ROTATION.exists(),
        "missing_scripts": [path for path in options["scripts"] if not _can_run(path)],
        "settled": receipts.settled_roles(shared["silent"]),
        "has_run": sorted(path.stem for path in receipts.FOLDER.glob("*.json")),
        "edited": edits.edited_files(shared["silent"]),
        "lock_outs": lock_outs.probe(options["accounts"]["users"]),
        "has_backup_timer": Path("/etc/systemd/system/slurmwright-backup.timer").exists(),
        "operators": admins.operators(),
        "sshd_digest": sshd.digest_of_sites_files(),
        "members": accounts.members_of(options["accounts"]["groups"]) if options["is_controller"] else {},
        **accounts.probe_accounts(options["accounts"]),
    }
    if options["is_compute"]:
        found.update(hardware.probe_hardware())
    if options["is_controller"]:
        found["controller"] = _probe_controller(options["state_folder"], samples)
    module.exit_json(changed=False, **found)


if __name__ == "__main__":
    main()

"""Reads what the last run declared in the database, without asking slurmdbd."""

from __future__ import annotations

from ansible.module_utils._slurmwright.system import STATE, read_json


def declared_limits() -> dict[str, list[str]]:
    """As of the last run. What only waits for its jobs to end has been given up already."""
    record = read_json(STATE / "accounting.json") or {}
    postponed = set(record.get("postponed", ()))
    shared = record.get("each_user", {})
    found = {}
    for entity, keys in record.get("entities", {}).items():
        kind, account, *_ = entity.split("/")
        # One entry stands for all who have just the account's EachUser.
        name = f"user/{account}/*" if kind == "user" and keys == shared.get(account) else entity
        limits = [key for key in keys if key.startswith(("Max", "Grp", "Min", "QOS"))]
        if limits and entity not in postponed:
            found[name] = limits
    return found

"""The controller's note of a change that has begun and is not proven yet, and its last good files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import cast

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.files import without_passwords, write_record, write_together
from ansible.module_utils._slurmwright.system import STATE, Failed, read_json, read_text, run
from ansible.module_utils._slurmwright.typed_dicts.change import OpenChange

CONFIG = location.config_folder()
CONFIG_FILES = ("slurm.conf", "gres.conf", "cgroup.conf")
_LAST_GOOD = STATE / "last-good"
_PATH = STATE / "change.json"


def real_path(path: str) -> Path:
    """Before a take-over, /etc/slurm does not lead to a build's own folder yet."""
    return CONFIG / path.removeprefix("/etc/slurm/") if path.startswith("/etc/slurm/") else Path(path)


def config_in(folder: Path) -> dict[str, str]:
    return {name: text for name in CONFIG_FILES if (text := read_text(folder / name)) is not None}


def last_good() -> dict[str, str]:
    return config_in(_LAST_GOOD)


def load() -> OpenChange | None:
    return cast("OpenChange | None", read_json(_PATH))


def save(change: OpenChange) -> None:
    write_record(_PATH, change, 0o600)


def close() -> None:
    _PATH.unlink(missing_ok=True)


def keep_live_files() -> bool:
    """Ends the change as a good one. Returns whether there was anything to do."""
    live, was_open = config_in(CONFIG), load() is not None
    is_new = live != last_good()
    if is_new:
        write_together({_LAST_GOOD / name: text for name, text in live.items()})
    close()
    return is_new or was_open


def includes_of(*texts: str) -> dict[str, str]:
    """The files that these include, by their paths as written."""
    names = re.findall(r"(?im)^ClusterName\s*=\s*\"?([\w.-]+)", "\n".join(texts))
    found: dict[str, str] = {}
    unread = list(texts)
    while unread:
        for written in re.findall(r"(?im)^include[ \t]+([^\s#]+)", unread.pop()):
            if written not in found:
                path = CONFIG / written.replace("%c", "".join(names[-1:]).lower())
                # In a child, since it may lie on a dead file server.
                try:
                    found[written] = without_passwords(run("cat", "--", str(path), timeout=20))
                except Failed as failure:
                    if "No such file" not in failure.err:
                        raise
                    found[written] = ""
                unread.append(found[written])
    return found


def slurm_user() -> str:
    """Who owns slurmctld's state. Slurm takes root if a slurm.conf names nobody, and ours always do."""
    live = read_text(CONFIG / "slurm.conf") or ""
    whole = "\n".join([live, *includes_of(live).values()])
    if named := re.findall(r'(?im)^\s*SlurmUser\s*=\s*"?([^\s#"]+)', whole):
        return "slurm" if named[-1] == "slurm" else "root"
    if kept := re.search(r"(?m)^SlurmUser=(\w+)", last_good().get("slurm.conf", "")):
        return kept[1]
    return "root" if re.search(r"(?im)^\s*(SlurmctldHost|ControlMachine)\b", whole) else "slurm"

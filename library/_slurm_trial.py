#!/usr/bin/python
"""Starts a real slurmctld on the candidate files, with its own state and no network, and ends it again.

It also returns the queue, which is fresher by now than the probe's.
"""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path

from ansible.module_utils._slurmwright import journal, slurm
from ansible.module_utils._slurmwright.system import read_text, run
from ansible.module_utils.basic import AnsibleModule

_SECONDS = 120
# It starts with no saved state, mail program, database or names, and says so.
_USUAL = re.compile(
    r"state file|NOTE: Trying|Could not open|MailProg|not (to be )?stored|to resolve|getaddrinfo"
)
# With its own process table, the trial can signal nothing real, and leaves nothing behind.
_APART = ["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"]
# Name look-ups fail without a second address, and would stall on every node's name if they went to DNS.
_SET_UP = """
hostname trial && ip link set lo up && ip address add 127.0.0.2/8 dev lo &&
mount --bind hosts /etc/hosts && mount --bind nsswitch.conf /etc/nsswitch.conf || exit
touch is-apart
export SLURM_CONF="$PWD/slurm.conf"
slurmctld -D >said 2>&1 &
while kill -0 $! 2>/dev/null; do
    ss -Hltn | grep -q . && timeout 5 sinfo >/dev/null 2>&1 && sleep 0.3 && kill -0 $! && exit 0
    sleep 0.1
done
exit 1
"""


def _stage(folder: Path, files: dict[str, str]) -> None:
    own = {name: text.replace("@TRIAL@", str(folder)) for name, text in files.items()}
    own["hosts"] = "127.0.0.1 localhost\n127.0.0.2 trial\n"
    own["nsswitch.conf"] = re.sub(r"(?m)^hosts:.*", "hosts: files", read_text("/etc/nsswitch.conf") or "")
    for name, text in own.items():
        (folder / name).write_bytes(text.encode())
        (folder / name).chmod(0o644)
    # The site's own files, such as topology.conf, are looked for beside slurm.conf.
    for path in journal.CONFIG.glob("*"):
        if path.name not in own:
            (folder / path.name).symlink_to(path)
    (folder / "state").mkdir()
    shutil.chown(folder / "state", "slurm", "slurm")
    folder.chmod(0o755)


def _objections(folder: Path) -> list[str]:
    lines = (read_text(folder / "said") or "").replace(str(folder), str(journal.CONFIG)).splitlines()
    complaints = [line for line in lines if "fatal" in line or ("error" in line and not _USUAL.search(line))]
    return list(dict.fromkeys(complaints or lines))[-8:]


def main() -> None:
    module = AnsibleModule(
        argument_spec={"files": {"type": "dict", "required": True}}, supports_check_mode=True
    )
    # Under --check, a bare host has neither yet.
    if module.check_mode and not (run("slurmctld", "-V").ok and run("munge", "--no-input").ok):
        module.exit_json(changed=False)
    with tempfile.TemporaryDirectory(prefix="slurmwright-trial-", dir="/run") as name:
        folder = Path(name)
        _stage(folder, module.params["files"])
        answer = run("env", f"--chdir={folder}", *_APART, "sh", "-c", _SET_UP, timeout=_SECONDS)
        words = _objections(folder)
        if not (folder / "is-apart").exists():
            module.warn(f"No trial, since this host cannot set a process apart ({answer.complaint}).")
            answer = run("env", f"SLURM_CONF={folder}/slurm.conf", "scontrol", "show", "hostnames", "any")
    if not answer.ok:
        heading = (
            "A trial slurmctld rejects the new configuration, so the cluster keeps the old one. It says:"
        )
        module.fail_json(msg="\n".join([heading, *(words or [answer.complaint])]))
    module.exit_json(changed=False, jobs=slurm.job_listing() if slurm.is_controller_running() else None)


if __name__ == "__main__":
    main()

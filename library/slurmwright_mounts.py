#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_mounts
short_description: Mount or unmount shared file systems
description:
  - Also keeps their block in /etc/fstab.
  - ansible-core has no mount module, and ansible.posix's would wait for a dead server and hide a folder's
    files.
options:
  mounts:
    description: All that the host is to have.
    type: list
    elements: dict
  release:
    description: Paths of ours to unmount instead, or C(all).
    type: list
    elements: str
  lazily:
    description: Also unmount one that is in use, which otherwise fails the task.
    type: bool
    default: false
"""

from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.files import diff_entry, make_parents
from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.storage.mounts import Mount
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.storage import (
    FstabLine,
)
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    mounts: list[FstabLine] | None
    release: list[str] | None
    lazily: bool


def _mount(module: AnsibleModule[Options], mount: Mount) -> None:
    # The checks saw it empty, but that was minutes ago, or under another mount.
    if hidden := mounts.obstacle(mount.path, mounts.mounted()):
        module.fail_json(msg=f"A mount at {mount.path} would hide {hidden}. Fix: Move that away.")
    make_parents(Path(mount.path, "inside"))
    # Left to itself, mount.nfs tries for minutes.
    options = ",".join(mount.options + ["retry=0"] * mount.is_remote)
    try:
        run("mount", "-t", mount.type, "-o", options, mount.source, mount.path, timeout=90)
        complaint = "it is not in /proc/mounts"
    except Failed as failure:
        complaint = failure.complaint
    if mount.path not in mounts.mounted():
        module.fail_json(
            msg=f"{mount.source} could not be mounted at {mount.path}: {complaint}\n"
            "  Fix: See that the server is up, exports it to this host, and takes TCP port 2049."
        )


def _unmount(module: AnsibleModule[Options], mount: Mount) -> None:
    is_lazy = module.params["lazily"] or mounts.silent({mount.path: mount})
    try:
        run("umount", "--no-canonicalize", "--internal-only", *["--lazy"] * bool(is_lazy), mount.path)
        complaint = "another mount lies under it"
    except Failed as failure:
        complaint = failure.complaint
    if mount.path in mounts.mounted():
        module.fail_json(
            msg=f"{mount.path} is no longer in slurm_storage as it was, and cannot be unmounted: "
            f"{complaint}\n  Fix: End what uses it (fuser -vm {mount.path}), and run again."
        )


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "mounts": {"type": "list", "elements": "dict"},
            "release": {"type": "list", "elements": "str"},
            "lazily": {"type": "bool", "default": False},
        },
        mutually_exclusive=[("mounts", "release")],
        required_one_of=[("mounts", "release")],
        supports_check_mode=True,
    )
    old, table = mounts.read_fstab(), mounts.mounted()
    ours = mounts.our_lines(old)
    if module.params["release"] is None:
        wanted = [Mount(**mount) for mount in module.params["mounts"] or ()]
        steps = [("mount", _mount, mount) for mount in wanted if mount.path not in table]
    else:
        released = list(ours) if module.params["release"] == ["all"] else module.params["release"]
        wanted = [line for path, line in ours.items() if path not in released]
        steps = [("unmount", _unmount, ours[path]) for path in released if path in ours and path in table]
    new = mounts.with_our_lines(old, wanted)
    for mount in wanted:
        if mount.path in table and ours.get(mount.path, mount).options != mount.options:
            module.warn(f"The new options of {mount.path} hold from its next mount, such as after a reboot.")
    if not module.check_mode:
        for _, step, mount in steps:
            step(module, mount)
        if new != old:
            mounts.write_fstab(new)
    diff = [diff_entry(mounts.FSTAB, old, new)] * (new != old)
    diff += [{"prepared": f"{verb} {mount.path}"} for verb, _, mount in steps]
    module.exit_json(changed=bool(diff), diff=diff)


if __name__ == "__main__":
    main()

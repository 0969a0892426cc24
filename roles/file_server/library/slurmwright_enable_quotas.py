#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_enable_quotas
short_description: Turn quotas on for the disks that hold exported folders
description: That takes an unmount, so it fails on a disk that is in use.
options:
  exports:
    description: Each has a C(folder), and the kinds of C(quotas) that it needs.
    type: list
    elements: dict
    required: true
"""

import re
from typing import TypedDict

from ansible.module_utils._slurmwright.files import diff_entry
from ansible.module_utils._slurmwright.storage import disks, mounts
from ansible.module_utils._slurmwright.storage.mounts import Mount
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.storage import (
    Export,
)
from ansible.module_utils.basic import AnsibleModule

# Both kinds, so that the other can be declared later, when the disk is in use.
_OPTIONS = ("usrquota", "grpquota")
# tune2fs reads every inode.
_A_DAY = 86400


class Options(TypedDict):
    exports: list[Export]


def with_quota_options(fstab: str, point: str) -> str:
    def extend(line: re.Match[str]) -> str:
        listed = mounts.parse(line[0]).get(point)
        if listed is None:
            return line[0]
        kept = [option for option in listed.options if option not in ("noquota", *_OPTIONS)]
        return f"{line[1]}{line[2] or ' '}{','.join([*kept, *_OPTIONS])}"

    return re.sub(r"(?m)^([ \t]*\S+[ \t]+\S+[ \t]+\S+)(?:([ \t]+)\S+)?", extend, fstab)


def _turn_on(module: AnsibleModule[Options], disk: Mount) -> None:
    old = mounts.read_fstab()
    why = disks.why_it_stays(disk, old, mounts.mounted()) or _complaint_of("umount", disk.path)
    if why:
        module.fail_json(msg=f"Quotas are off on {disk.path}, and it cannot be unmounted: {why}")
    is_ext4 = disk.type == "ext4"
    why = _complaint_of("tune2fs", "-O", "quota", disk.source) if is_ext4 else None
    if not why:
        mounts.write_fstab(with_quota_options(old, disk.path))
        why = _complaint_of("mount", disk.path)
    if disk.path not in mounts.mounted():
        mounts.write_fstab(old)
        undoing = _complaint_of("tune2fs", "-O", "^quota", disk.source) if is_ext4 else None
        again = _complaint_of("mount", disk.path)
        state = f"It is NOT mounted: {undoing or again}" if again else "It is mounted as before"
        module.fail_json(
            msg=f"Quotas could not be turned on for {disk.path}: {why}. {state}. "
            "On Ubuntu, the kernel's quota_v2 module may be in linux-modules-extra."
        )


def _complaint_of(*command: str) -> str | None:
    try:
        run(*command, timeout=_A_DAY if command[0] == "tune2fs" else 60)
    except Failed as failure:
        return str(failure.complaint or failure)
    return None


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"exports": {"type": "list", "elements": "dict", "required": True}},
        supports_check_mode=True,
    )
    lacking = {}
    for export in module.params["exports"]:
        disk = disks.disk_of(export["folder"], mounts.mounted())
        if not set(export["quotas"]).issubset(disks.quotas_on(disk)):
            lacking[disk.path] = disk
    old = new = mounts.read_fstab()
    for point, disk in lacking.items():
        new = with_quota_options(new, point)
        if not module.check_mode:
            _turn_on(module, disk)
    diff = [diff_entry(mounts.FSTAB, old, new)] * (new != old)
    diff += [{"prepared": f"mount {point} again, with quotas"} for point in lacking]
    module.exit_json(changed=bool(diff), diff=diff)


if __name__ == "__main__":
    main()

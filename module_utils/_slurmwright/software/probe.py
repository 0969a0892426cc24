"""Looks at the folders that the software and the jobs need, without hanging on a dead file server."""

from __future__ import annotations

import re

from ansible.module_utils._slurmwright.job_folders import server_of
from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.system import STATE, passes_test, read_json
from ansible.module_utils._slurmwright.typed_dicts.probe import SoftwareFolders


def probe_folders(root: str | None, installs: list[str], local: str | None = None) -> SoftwareFolders:
    return {
        "modules": _modules_left(),
        "shared_from": server_of(local) if local else None,
        "unmounted": mounts.unmounted(root, mounts.read_fstab(), mounts.mounted()) if root else None,
        "missing": [path for path in installs if not passes_test("-d", path)],
    }


def _modules_left() -> list[str]:
    """By the receipt, since the tree may lie on a dead file server."""
    measured = (read_json(STATE / "receipts/software.json") or {}).get("measured", {})
    paths = [*measured.get("paths", ()), *measured.get("existence", ())]
    return sorted(found[1] for path in paths if (found := re.search(r"/modulefiles/(.*)\.lua$", path)))

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_pyxis_info
short_description: Say which of enroot's and pyxis's packages need installing
description: Changes nothing, and fails if pyxis is built for another Slurm. That would stop every srun,
  sbatch and slurmd.
options:
  packages:
    description: Each has a C(name), the C(path) of its .deb, and its C(sha256).
    type: list
    elements: dict
    required: true
"""

import json
import tempfile
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.apt import debs
from ansible.module_utils._slurmwright.spank import srun_help
from ansible.module_utils._slurmwright.system import STATE, Failed, installed_packages, read_json, run
from ansible.module_utils._slurmwright.typed_dicts.containers import ContainerPackage
from ansible.module_utils.basic import AnsibleModule

_RECORD = STATE / "containers.json"


class Options(TypedDict):
    packages: list[ContainerPackage]


def _try_plugin(module: AnsibleModule[Options], package: str, scratch: Path) -> str:
    """Returns where the package puts the plugin."""
    run("dpkg-deb", "--extract", package, str(scratch / "tree"))
    plugin = next(scratch.glob("tree/**/spank_pyxis.so"), None)
    if plugin is None:
        module.fail_json(msg="slurm_pyxis_package holds no spank_pyxis.so. Fix: Name pyxis's own .deb.")
    assert plugin is not None
    (scratch / "plugstack.conf").write_text(f"required {plugin}\n")
    try:
        said = srun_help(scratch / "plugstack.conf")
    except Failed as failure:
        said = failure.complaint
    if "--container-image" not in said:
        module.fail_json(
            msg=f"slurm_pyxis_package does not fit {run('srun', '--version').strip()}, so it was not "
            f"installed: {said[-600:]} Fix: Build it against this system's libslurm-dev."
        )
    return f"/{plugin.relative_to(scratch / 'tree')}"


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"packages": {"type": "list", "elements": "dict", "required": True}},
        supports_check_mode=True,
    )
    packages, installed = module.params["packages"], installed_packages()
    # A rebuild keeps its version, so the checksum tells the two apart.
    recorded = (read_json(_RECORD) or {}).get("sha256", [])
    outdated, names, plugin = [], [], "spank_pyxis.so"
    for package in packages:
        try:
            names.append(debs.name_of(package["path"]))
        except Failed as failure:
            # Check mode has not copied it yet.
            if not module.check_mode:
                module.fail_json(
                    msg=f"slurm_{package['name']}_package is no Debian package: {failure.complaint}"
                )
            names.append("")
        if package["sha256"] not in recorded or names[-1] not in installed:
            outdated.append(package["path"])
        if package["name"] == "pyxis" and names[-1]:
            with tempfile.TemporaryDirectory(dir=Path(package["path"]).parent) as scratch:
                plugin = _try_plugin(module, package["path"], Path(scratch))
    record = json.dumps({"format": 1, "sha256": [package["sha256"] for package in packages]}) + "\n"
    module.exit_json(
        changed=False,
        outdated=outdated,
        names=names,
        plugin=plugin,
        record={"path": str(_RECORD), "content": record},
    )


if __name__ == "__main__":
    main()

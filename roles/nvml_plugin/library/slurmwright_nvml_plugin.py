#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_nvml_plugin
short_description: Install Debian's package of Slurm's NVML plugin
description: It comes from the host's own Debian mirror. The host's package sources stay as they are.
options:
  component:
    description: The part of the archive that has it.
    type: str
    required: true
  is_needed:
    description: Fail if it cannot be installed. Otherwise that is a warning.
    type: bool
    required: true
"""

import tempfile
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.apt import components, debs
from ansible.module_utils._slurmwright.apt.private import private_apt
from ansible.module_utils._slurmwright.system import Failed, Refused, installed_packages
from ansible.module_utils.basic import AnsibleModule

_PACKAGE = "slurm-wlm-nvml-plugin"
_SOURCES = "/etc/apt/sources.list.d/slurmwright-nvml.sources"


class Options(TypedDict):
    component: str
    is_needed: bool


def _install(component: str) -> None:
    stanzas = components.stanzas([component], "Debian", _SOURCES)
    with private_apt([{"path": _SOURCES, "content": "\n".join(stanzas)}]) as apt:
        installs, removes = apt.simulate(_PACKAGE)
        # Neither Slurm nor the driver may move for it.
        if others := sorted({*installs, *removes} - {_PACKAGE}):
            raise Refused(f"it would also change {', '.join(others)}")
        with tempfile.TemporaryDirectory() as folder:
            apt.download([f"{_PACKAGE}={installs[_PACKAGE]}"], Path(folder))
            with debs.lock():
                debs.install(Path(folder), [])


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "component": {"type": "str", "required": True},
            "is_needed": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    component = module.params["component"]
    try:
        if _PACKAGE in installed_packages():
            raise Refused("it is installed, but its file is gone. Purge it, and run site.yml")
        if not module.check_mode:
            _install(component)
    except Refused as refusal:
        cause = refusal.complaint if isinstance(refusal, Failed) else str(refusal)
        message = f"{_PACKAGE} cannot be installed from the mirror's {component}: {cause.rstrip('.')}."
        if module.params["is_needed"]:
            module.fail_json(msg=f"slurm_mig: {message}\n  Fix: Mend that, and run site.yml again.")
        module.warn(f"{message} Without it, Slurm knows neither the GPUs' cores nor their use.")
        module.exit_json(changed=False)
    module.exit_json(changed=True, diff=[{"prepared": f"install {_PACKAGE}"}])


if __name__ == "__main__":
    main()

#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_burn_in
short_description: Load a node's GPUs, and time an NCCL all-reduce among them
description: C(measured) has a speed or an error for each. In check mode, it only looks for NCCL.
options:
  node:
    description: The node's name in Slurm. It must be drained and empty.
    type: str
    required: true
  ignored_cards:
    description: The bus addresses of the cards to leave alone.
    type: list
    elements: str
    required: true
  seconds:
    description: How long the load runs.
    type: int
    required: true
  nccl:
    description: NCCL's library. By default, that of the module C(nccl), or else the system's.
    type: str
"""

from typing import TypedDict

from ansible.module_utils._slurmwright.gpus import burn_in, holders, smi
from ansible.module_utils._slurmwright.gpus.cuda import CudaError
from ansible.module_utils._slurmwright.system import Failed, Refused, run
from ansible.module_utils.basic import AnsibleModule

_LIBRARY = "libnccl.so.2"


class Options(TypedDict):
    node: str
    ignored_cards: list[str]
    seconds: int
    nccl: str | None


def _modules_nccl() -> str:
    try:
        folder = run("bash", "--login", "-c", "module load nccl && printenv NCCL_LIB_DIR").split()[-1]
    except Failed:
        return _LIBRARY
    return f"{folder}/{_LIBRARY}"


def _run(options: Options, is_a_look: bool) -> dict[str, dict[str, object]]:
    devices, whole = smi.devices(options["ignored_cards"])
    library = options["nccl"] or _modules_nccl()
    if len(whole) > 1:
        try:
            burn_in.open_nccl(library)
        except CudaError as error:
            fix = "Add nccl to slurm_software and run site.yml, or name the library in slurm_burn_in_nccl."
            raise Refused(f"The all-reduce needs NCCL: {error}.\n  Fix: {fix}") from None
    if is_a_look:
        return {}
    if not holders.is_drained_and_empty(options["node"]):
        raise Refused("The node is no longer drained and empty.\n  Fix: Run this again.")
    return burn_in.burn_in(devices, whole, options["seconds"], library)


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "node": {"type": "str", "required": True},
            "ignored_cards": {"type": "list", "elements": "str", "required": True},
            "seconds": {"type": "int", "required": True},
            "nccl": {"type": "str"},
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(changed=False, measured=_run(module.params, module.check_mode))
    except Refused as refusal:
        module.fail_json(msg=str(refusal))


if __name__ == "__main__":
    main()

#!/usr/bin/python
"""Takes one host through a step of a munge key rotation. See module_utils/_slurmwright/rotation.py.

begin: keep the present key and `content`, the new one. The controller makes one if none is given.
new, old: run munged with that key.
end: forget the key that is not in use.
"""

from __future__ import annotations

import base64

from ansible.module_utils._slurmwright import munge, rotation
from ansible.module_utils._slurmwright.logs import last_words
from ansible.module_utils._slurmwright.process import detach
from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": ["begin", "new", "old", "end"]},
            "is_controller": {"type": "bool", "default": False},
            "content": {"type": "str", "no_log": True},
        }
    )
    step, is_controller, content = (module.params[name] for name in ("step", "is_controller", "content"))
    if step == "begin":
        rotation.begin(base64.b64decode(content) if content else munge.new_key())
        detach(rotation.resume_if_the_run_dies if is_controller else rotation.follow_controller)
    elif step == "end":
        rotation.end()
    else:
        if is_controller and step == "new":
            rotation.pause_scheduling()
        if not rotation.switch(step).ok:
            words = last_words("munge", "/var/log/munge/munged.log")
            if is_controller:
                # Every other host follows this one, so it must not be left without a munged.
                rotation.switch("old")
            module.fail_json(
                msg="\n".join([f"munged does not start with the {step} key. Its log says:", *words])
            )
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()

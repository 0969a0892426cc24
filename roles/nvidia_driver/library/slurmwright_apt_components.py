#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_apt_components
short_description: Turn on further Debian components, such as non-free
description: They come from whichever Debian mirrors the host already uses.
options:
  components:
    description: The components that are needed.
    type: list
    elements: str
    required: true
"""

import re
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import MARKER, read_text, run
from ansible.module_utils.basic import AnsibleModule

_OURS = Path("/etc/apt/sources.list.d/slurmwright-debian.sources")


class Options(TypedDict):
    components: list[str]


def _signed_by(target: dict[str, str]) -> str | None:
    """apt insists that all entries for one suite name the same key."""
    path = Path(target["Sourcesentry"].rpartition(":")[0])
    text = re.sub(r"(?m)^\s*#.*\n", "", read_text(path) or "")
    for entry in re.split(r"\n\s*\n", text) if path.suffix == ".sources" else text.splitlines():
        if target["Release"] in entry.split() and target["Repo-URI"].rpartition("//")[2].rstrip("/") in entry:
            key = re.search(r"(?i)signed-by(?:=([^\s\]]+)|: *(\S.*))", entry)
            return (key[1] or key[2]).replace(",", " ") if key else None
    return None


def _stanzas(components: list[str]) -> list[str]:
    listing = run("apt-get", "indextargets", "Identifier: Packages")
    targets = [dict(re.findall(r"(?m)^([\w-]+): (.*)$", block)) for block in listing.split("\n\n")]
    theirs = [
        t for t in targets if t.get("Origin") == "Debian" and not t["Sourcesentry"].startswith(str(_OURS))
    ]
    stanzas = []
    for (address, suite), target in {(t["Repo-URI"], t["Release"]): t for t in theirs}.items():
        present = {t["Component"] for t in theirs if t["Release"] == suite}
        if missing := [component for component in components if component not in present]:
            fields = {"Types": "deb", "URIs": address, "Suites": suite, "Components": " ".join(missing)}
            fields.update({"Signed-By": key} if (key := _signed_by(target)) else {})
            stanzas.append("".join(f"{name}: {value}\n" for name, value in fields.items()))
    return stanzas


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"components": {"type": "list", "elements": "str", "required": True}},
        supports_check_mode=True,
    )
    wanted = "\n".join([f"{MARKER}\n", *_stanzas(module.params["components"])])
    changed = read_text(_OURS) != wanted
    if changed and not module.check_mode:
        write_atomically(_OURS, wanted.encode(), 0o644)
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()

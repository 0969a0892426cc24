"""Sources for further components of the system's archive, such as non-free."""

from __future__ import annotations

import re
from pathlib import Path

from ansible.module_utils._slurmwright.system import read_text, run


def _signed_by(target: dict[str, str]) -> str | None:
    """apt insists that all entries for one suite name the same key."""
    path = Path(target["Sourcesentry"].rpartition(":")[0])
    text = re.sub(r"(?m)^\s*#.*\n", "", read_text(path) or "")
    for entry in re.split(r"\n\s*\n", text) if path.suffix == ".sources" else text.splitlines():
        if target["Release"] in entry.split() and target["Repo-URI"].rpartition("//")[2].rstrip("/") in entry:
            key = re.search(r"(?i)signed-by(?:=([^\s\]]+)|: *(\S.*))", entry)
            return (key[1] or key[2]).replace(",", " ") if key else None
    return None


def stanzas(components: list[str], origin: str, left_out: str) -> list[str]:
    """For the components that the host's mirrors of `origin` lack. The file `left_out` does not count."""
    listing = run("apt-get", "indextargets", "Identifier: Packages")
    targets = [dict(re.findall(r"(?m)^([\w-]+): (.*)$", block)) for block in listing.split("\n\n")]
    theirs = [t for t in targets if t.get("Origin") == origin and not t["Sourcesentry"].startswith(left_out)]
    found = []
    for (address, suite), target in {(t["Repo-URI"], t["Release"]): t for t in theirs}.items():
        present = {t["Component"] for t in theirs if t["Release"] == suite}
        if missing := [component for component in components if component not in present]:
            fields = {"Types": "deb", "URIs": address, "Suites": suite, "Components": " ".join(missing)}
            fields.update({"Signed-By": key} if (key := _signed_by(target)) else {})
            found.append("".join(f"{name}: {value}\n" for name, value in fields.items()))
    return found

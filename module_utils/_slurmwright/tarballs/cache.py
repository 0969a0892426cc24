"""The finished builds on a host. Each is a folder that apt can read, and an archive of it for other hosts."""

from __future__ import annotations

import shutil
from pathlib import Path

from ansible.module_utils._slurmwright.files import empty_folder
from ansible.module_utils._slurmwright.system import run

FOLDER = Path("/var/cache/slurmwright/builds")


def finished() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.tar") if (FOLDER / path.stem / "Packages").exists())


def add(key: str, packages: Path) -> None:
    (packages / "Packages").write_text(run("dpkg-scanpackages", ".", folder=packages))
    FOLDER.mkdir(exist_ok=True)
    FOLDER.chmod(0o755)
    run("tar", "--create", "--mode=a+rX", f"--file={FOLDER / key}.tar", ".", folder=packages)
    unpack(key)


def unpack(key: str) -> None:
    """The folder is there whole, or not at all."""
    draft = FOLDER / ".draft"
    empty_folder(draft)
    run("tar", "--extract", f"--file={FOLDER / key}.tar", folder=draft)
    if (FOLDER / key).exists():
        shutil.rmtree(FOLDER / key)
    draft.rename(FOLDER / key)

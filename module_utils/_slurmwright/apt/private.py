"""An apt with its own sources and lists. It downloads packages, and leaves the host's own apt as it is."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile

_SECONDS = 3600


class Transaction(NamedTuple):
    # The new version of each.
    installs: dict[str, str]
    removes: list[str]


class PrivateApt:
    def __init__(self, folder: Path) -> None:
        self._environment = {"APT_CONFIG": str(folder / "apt.conf")}

    def _run(self, *command: str, folder: Path = Path("/")) -> str:
        return run(*command, env=self._environment, timeout=_SECONDS, folder=folder)

    def update(self) -> None:
        self._run("apt-get", "update", "--error-on=any")

    def offers(self, name: str) -> bool:
        return f" {name} | " in f" {self._run('apt-cache', 'madison', name)}"

    def simulate(self, *requests: str) -> Transaction:
        """Each is a name, NAME=VERSION, a path, or NAME- to remove it. Holds do not count."""
        options = ["--simulate", "--no-install-recommends", "--ignore-hold", "--allow-downgrades"]
        try:
            plan = self._run("apt-get", "install", *options, *requests)
        except Failed as failure:
            # It names the unmet dependencies on stdout.
            unmet = "".join(failure.out.partition("The following packages have unmet")[1:])
            raise Failed(failure.command, failure.status, "", f"{unmet} {failure.err}") from None
        installs = re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan)
        return Transaction(dict(installs), re.findall(r"(?m)^Remv (\S+)", plan))

    def download(self, requests: Sequence[str], folder: Path) -> None:
        if requests:
            self._run("apt-get", "download", *requests, folder=folder)


@contextmanager
def private_apt(files: Sequence[ManagedFile]) -> Iterator[PrivateApt]:
    """As the host's apt would be with these files written, and with fresh lists."""
    with tempfile.TemporaryDirectory(prefix="slurmwright-apt-", dir="/var/tmp") as name:
        # apt downloads as the user _apt.
        Path(name).chmod(0o755)
        _set_up(Path(name), files)
        apt = PrivateApt(Path(name))
        apt.update()
        yield apt


def _set_up(folder: Path, files: Sequence[ManagedFile]) -> None:
    managed_files.copy_with("/etc/apt", files, folder)
    shutil.copytree("/var/lib/apt/lists", folder / "lists")
    (folder / "cache/archives/partial").mkdir(parents=True)
    places = {"Dir::Etc": "etc/apt", "Dir::State::Lists": "lists", "Dir::Cache": "cache"}
    (folder / "apt.conf").write_text("".join(f'{key} "{folder / place}";\n' for key, place in places.items()))

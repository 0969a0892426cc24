"""Installs, keeps and tries out the .deb files in a folder. Nothing here needs the network."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.files import empty_folder
from ansible.module_utils._slurmwright.process import installer_lock
from ansible.module_utils._slurmwright.system import run

_SECONDS = 3600
_SCRIPTS = Path("/var/lib/dpkg/info")
_LOCK = Path("/var/lib/dpkg/lock-frontend")
_UNDER_LOCK = {"DPKG_FRONTEND_LOCKED": "1", "DEBIAN_FRONTEND": "noninteractive"}


def files_in(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("*.deb")))


def name_of(deb: str) -> str:
    return run("dpkg-deb", "--field", deb, "Package").strip()


@contextmanager
def lock() -> Iterator[None]:
    """Waits for any other installer, such as unattended-upgrades. `install`, `hold` and `release` need it."""
    with installer_lock(_LOCK):
        yield


def install(folder: Path, removes: Iterable[str]) -> None:
    """With dpkg, since apt does nothing after an install that was cut off."""
    if present := [name for name in removes if (_SCRIPTS / f"{name}.list").exists() or _lists_of(name)]:
        forces = "--force-depends,hold,remove-reinstreq"
        run("dpkg", "--remove", forces, *present, env=_UNDER_LOCK, timeout=_SECONDS)
    # On a later purge, Debian's would delete the queue and the logs, which other packages now use.
    for name in present:
        (_SCRIPTS / f"{name}.postrm").unlink(missing_ok=True)
    options = ["--auto-deconfigure", "--force-confold,hold"]
    options += [f"--path-exclude={path}/*" for path in location.read_only_config()]
    if files := files_in(folder):
        run("dpkg", "--install", *options, *files, env=_UNDER_LOCK, timeout=_SECONDS)


def hold(names: Iterable[str]) -> None:
    run("dpkg", "--set-selections", stdin="".join(f"{name} hold\n" for name in names), env=_UNDER_LOCK)


def release(names: Iterable[str]) -> None:
    run("dpkg", "--set-selections", stdin="".join(f"{name} install\n" for name in names), env=_UNDER_LOCK)


def _lists_of(name: str) -> list[Path]:
    """A library's have its architecture in their names."""
    return list(_SCRIPTS.glob(f"{name}:*.list"))


def keep_installed(names: list[str], folder: Path) -> None:
    """Packs them again from their files, since no repository need still have them."""
    empty_folder(folder)
    for name in names:
        run("dpkg-repack", "--tag=none", "--deb-option=-Znone", name, folder=folder, timeout=_SECONDS)


def unpack(debs: Iterable[str], tree: Path) -> None:
    empty_folder(tree)
    for deb in debs:
        run("dpkg-deb", "--extract", deb, str(tree), timeout=_SECONDS)
    for name in ("bin", "sbin", "lib"):
        if (tree / name).is_dir():
            shutil.copytree(tree / name, tree / "usr" / name, symlinks=True, dirs_exist_ok=True)
    # Debian 12's packages make these links as they are installed.
    for program in tree.glob("usr/*bin/*-wlm"):
        link = program.with_name(program.name.removesuffix("-wlm"))
        if not link.exists():
            link.symlink_to(program.name)

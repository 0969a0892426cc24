"""Installs, keeps and unpacks the RPM files in a folder. Nothing here needs the network."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.files import empty_folder
from ansible.module_utils._slurmwright.process import installer_lock
from ansible.module_utils._slurmwright.system import installed_packages, run

_SECONDS = 3600
_LOCK = Path("/var/lib/rpm/.rpm.lock")
_VERSIONLOCK = ("dnf", "--quiet", "--assumeyes", "--disablerepo=*", "versionlock")
_SPEC = """Name: %{NAME}
Epoch: %{EPOCHNUM}
Version: %{VERSION}
Release: %{RELEASE}
Summary: Packed again by Slurmwright
License: %{LICENSE}
AutoReqProv: no
[Provides: %{PROVIDENEVRS}
]%%description
%%files
"""


def files_in(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("*.rpm")))


def versions_in(folder: Path) -> dict[str, str]:
    ask = ("rpm", "--query", "--nosignature", "--queryformat=%{NAME} %{VERSION}-%{RELEASE}\n", "--package")
    listing = run(*ask, *files_in(folder)) if files_in(folder) else ""
    return dict(map(str.split, listing.splitlines()))


@contextmanager
def lock() -> Iterator[None]:
    """Only waits for any other installer, since rpm must take the lock itself."""
    with installer_lock(_LOCK):
        pass
    yield


def install(folder: Path, removes: Iterable[str]) -> None:
    """With rpm, since dnf does nothing after an install that was cut off. dnf has checked the signatures."""
    options = ["--force", "--nodeps", "--nosignature"]
    options += [f"--excludepath={path}" for path in location.read_only_config()]
    with lock():
        if files := files_in(folder):
            run("rpm", "--upgrade", *options, *files, timeout=_SECONDS)
        if present := sorted(installed_packages().keys() & removes):
            run("rpm", "--erase", "--nodeps", "--allmatches", *present, timeout=_SECONDS)


def hold(names: Iterable[str]) -> None:
    if listed := sorted(set(names)):
        # A lock names a version, which may be the one before.
        release(listed)
        run(*_VERSIONLOCK, "add", *listed, timeout=_SECONDS)


def release(names: Iterable[str]) -> None:
    installed = installed_packages()
    if held := [name for name in names if name in installed and installed[name].is_held]:
        run(*_VERSIONLOCK, "delete", *held, timeout=_SECONDS)


def keep_installed(names: list[str], folder: Path) -> None:
    """Packs them again from their files, since EPEL keeps only the newest of each."""
    empty_folder(folder)
    for name in names:
        with tempfile.TemporaryDirectory(prefix="slurmwright-rpm-", dir="/var/tmp") as work:
            tree, spec = Path(work, "tree"), Path(work, "spec")
            tree.mkdir()
            spec.write_text(run("rpm", "--query", f"--queryformat={_SPEC}", name) + _copy_files(name, tree))
            settings = [f"_topdir {work}", f"_rpmdir {folder}", f"_build_name_fmt {name}.rpm"]
            settings += ["_build_id_links none", "_binary_payload w1.gzdio"]
            options = [f"--buildroot={tree}", *(f"--define={setting}" for setting in settings)]
            run("rpmbuild", "--quiet", "-bb", *options, str(spec), timeout=_SECONDS)


def _copy_files(name: str, tree: Path) -> str:
    """Returns the spec's lines for them."""
    columns = "[%{FILEFLAGS:fflags}|%{FILEUSERNAME}|%{FILEGROUPNAME}|%{FILENAMES}\n]"
    lines = []
    for row in run("rpm", "--query", f"--queryformat={columns}", name).splitlines():
        flags, user, group, text = row.split("|", 3)
        path, copy = Path(text), Path(f"{tree}{text}")
        if "c" in flags or "g" in flags:
            # Listed, or rpm would move it away. Its text stays out, as it may hold a password.
            kind = "%ghost %config(noreplace)"
        elif path.is_symlink() or path.is_file():
            kind = ""
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy, follow_symlinks=False)
        elif path.is_dir():
            kind = "%dir"
            copy.mkdir(parents=True, exist_ok=True)
            shutil.copymode(path, copy)
        else:
            continue
        lines.append(f'{kind} %attr(-,{user},{group}) "{text}"\n')
    return "".join(lines)


def unpack(rpms: Iterable[str], tree: Path) -> None:
    empty_folder(tree)
    for rpm in rpms:
        script = 'set -o pipefail; rpm2cpio "$0" | cpio --extract --make-directories --unconditional --quiet'
        run("bash", "-c", script, rpm, folder=tree, timeout=_SECONDS)
    # cpio makes the folders that no package lists for root alone.
    for folder in (path for path in tree.rglob("*") if path.is_dir() and not path.is_symlink()):
        folder.chmod(0o755)

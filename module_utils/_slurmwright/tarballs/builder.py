"""Builds packages from a tarball, in a service with no rights and no network that outlives the run."""

from __future__ import annotations

import hashlib
import re
import shutil
from pathlib import Path

from ansible.module_utils._slurmwright.apt import components, debs
from ansible.module_utils._slurmwright.apt.private import private_apt
from ansible.module_utils._slurmwright.files import empty_folder, write_atomically
from ansible.module_utils._slurmwright.system import Failed, Refused, read_text, run, says_yes
from ansible.module_utils._slurmwright.tarballs import cache, plugins
from ansible.module_utils._slurmwright.typed_dicts.build import Build
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile

TARBALLS = Path("/var/cache/slurmwright/tarballs")
LOG = Path("/var/log/slurmwright-build.log")
_INPUT = Path("/var/cache/slurmwright/building")
_UNIT = "slurmwright-build"
# systemd gives this folder to the service's user, who exists only while it runs.
_OUTPUT = Path("/var/cache/private") / _UNIT
_EXTRA_SOURCES = "/etc/apt/sources.list.d/slurmwright-headers.sources"
_ROOM_MB = 2000
_SECONDS = 3600
_CAUSE = re.compile(r"\berror: |^make\S*: \*\*\* |No space left|Killed signal|: not found")


def _state() -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\w+)=(.*)$", run("systemctl", "show", "-pDescription,SubState", _UNIT)))


def is_running() -> bool:
    return _state()["SubState"] == "running"


def start(build: Build, script: str, sources: list[ManagedFile]) -> None:
    """A build of the same packages that an earlier run began goes on."""
    state = _state()
    if state["Description"] == build["key"] and state["SubState"] in ("running", "exited"):
        return
    _clean_up()
    if (free := shutil.disk_usage("/var/cache").free // 2**20) < _ROOM_MB:
        raise Refused(f"/var/cache has {free} MB free, and a build needs {_ROOM_MB} MB.\n  Fix: Make room.")
    _unpack_source(build)
    _install_tools(build)
    _unpack_headers(build, sources)
    write_atomically(_INPUT / "build", script.encode(), 0o755)
    LOG.unlink(missing_ok=True)
    properties = [
        *("DynamicUser=yes", "PrivateNetwork=yes", "InaccessiblePaths=-/run/munge", "Nice=19"),
        *(f"CacheDirectory={_UNIT}", f"WorkingDirectory={_OUTPUT}", f"ExecPaths={_OUTPUT}"),
        *("RemainAfterExit=yes", "Type=exec", f"StandardOutput=append:{LOG}", f"Description={build['key']}"),
    ]
    options = [f"--unit={_UNIT}", *(f"--property={each}" for each in properties)]
    run("systemd-run", *options, "sh", "-eu", str(_INPUT / "build"), str(_INPUT), build["version"])


def _unpack_source(build: Build) -> None:
    tarball, source = TARBALLS / build["sha256"], _INPUT / "source"
    if hashlib.sha256(tarball.read_bytes()).hexdigest() != build["sha256"]:
        raise Refused(f"{tarball} does not have the checksum of {build['setting']}.\n  Fix: Run this again.")
    empty_folder(source)
    options = ["--extract", "--strip-components=1", "--no-same-owner", f"--file={tarball}"]
    try:
        run("tar", *options, folder=source, timeout=_SECONDS)
    except Failed as failure:
        raise Refused(f"{build['setting']} names no tarball: {failure.complaint}") from None
    run("chmod", "--recursive", "a+rX,go-w", str(source))
    mark = {"slurm": "META", "pyxis": "pyxis_slurmd.c", "enroot": "enroot.in"}[build["name"]]
    if not (source / mark).exists():
        raise Refused(
            f"{build['setting']} names a tarball that is not {build['name']}'s.\n  Fix: Correct it."
        )
    if build["name"] == "slurm":
        found = re.findall(r"(?m)^\s*Version:\s*(\S+)", (source / mark).read_text())
        if found != [build["version"].partition("-")[0]]:
            cause = f"{build['setting']}.version is not that of the tarball, which holds {', '.join(found)}"
            raise Refused(f"{cause}.\n  Fix: Correct the version, or the source and its checksum.")


def _install_tools(build: Build) -> None:
    # The role has installed those that all builds share.
    if build["name"] == "slurm":
        options = ["--yes", "--no-remove", "--no-install-recommends", "--option=DPkg::Lock::Timeout=600"]
        quiet = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
        run("apt-get", "build-dep", *options, str(_INPUT / "source"), env=quiet, timeout=_SECONDS)


def _unpack_headers(build: Build, sources: list[ManagedFile]) -> None:
    """They are not installed: NVIDIA's would bring a driver's libraries, and Slurm's another Slurm."""
    empty_folder(_INPUT / "debs")
    if build["component"]:
        stanzas = components.stanzas([build["component"]], build["origin"], _EXTRA_SOURCES)
        sources = [{"path": _EXTRA_SOURCES, "content": "\n".join(stanzas)}]
    if build["headers"]:
        try:
            with private_apt(sources) as apt:
                apt.download(build["headers"], _INPUT / "debs")
        except Failed as failure:
            where = f"the mirror's {build['component']}" if build["component"] else "Slurm's repository"
            raise Refused(
                f"Building {build['name']} needs {', '.join(build['headers'])}: {failure.complaint}\n"
                f"  Fix: Check that {where} has it."
            ) from None
    debs.unpack(debs.files_in(_INPUT / "debs"), _INPUT / "headers")


def progress() -> str:
    text = read_text(LOG) or ""
    return f"{text.count(chr(10)):,} lines in {LOG}"


def finish(build: Build) -> None:
    """Once the service has ended. Only packages that pass go into the cache."""
    if _state()["SubState"] != "exited":
        # debhelper adds configure's own log, which is full of errors that were expected.
        lines = (read_text(LOG) or "").partition("==> config.log <==")[0].splitlines()
        causes = [line[:300] for line in lines if _CAUSE.search(line)][:6] or lines[-6:]
        heading = f"The build of {build['name']} failed, and Slurm is as it was. {LOG} says:"
        raise Refused("\n".join([heading, *causes]))
    packages = _INPUT / "packages"
    empty_folder(packages)
    for path in map(Path, debs.files_in(_OUTPUT)):
        # The role containers takes a package by its name alone.
        name = path.name if build["name"] == "slurm" else f"{debs.name_of(str(path))}.deb"
        shutil.copyfile(path, packages / name)
    if build["name"] == "slurm":
        debs.unpack(debs.files_in(packages), _INPUT / "tree")
        if faults := list(plugins.find_faults(_INPUT / "tree", _OUTPUT / "nvml/libnvidia-ml.so")):
            # So the next run builds anew.
            run("systemctl", "stop", _UNIT)
            heading = f"The build of Slurm is not fit for use, and was not installed. See {LOG}."
            raise Refused("\n".join([heading, *(f"- {fault}." for fault in faults)]))
    cache.add(build["key"], packages)
    _clean_up()
    (TARBALLS / build["sha256"]).unlink(missing_ok=True)


def _clean_up() -> None:
    # Both fail if there is no such service.
    says_yes("systemctl", "stop", _UNIT)
    says_yes("systemctl", "reset-failed", _UNIT)
    for folder in (_INPUT, _OUTPUT):
        if folder.exists():
            shutil.rmtree(folder)

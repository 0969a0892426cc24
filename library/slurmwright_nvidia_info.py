#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_nvidia_info
short_description: Say what an NVIDIA driver still lacks
description: Changes nothing.
options:
  packages:
    description: The driver's packages, with the kernel module's first. They must all be at one version.
    type: list
    elements: str
    default: []
  companions:
    description: Further packages that it needs, in any version.
    type: list
    elements: str
    default: []
  version:
    description: That version, or its first numbers. It is needed with O(packages).
    type: str
    default: ""
  origin:
    description: With apt, the address of the one source that counts. Ubuntu has a driver of the same names.
    type: str
    default: ""
  resolve:
    description: Also work out what to install, and fail if no repository offers that version.
    type: bool
    default: false
"""

import os
import re
import shutil
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import gpu_driver
from ansible.module_utils._slurmwright.gpu_driver import upstream
from ansible.module_utils._slurmwright.system import (
    Package,
    Refused,
    has_rpm,
    installed_packages,
    read_text,
    run,
    says_yes,
)
from ansible.module_utils.basic import AnsibleModule

_HELPERS = ["nvidia-persistenced", "nvidia-modprobe"]
_BLACKLIST = Path("/etc/modprobe.d/slurmwright-nouveau.conf")


class Options(TypedDict):
    packages: list[str]
    companions: list[str]
    version: str
    origin: str
    resolve: bool


def _fits(version: str, wanted: str) -> bool:
    return f"{upstream(version)}.".startswith(f"{wanted}.")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)]


def _on_offer(names: list[str], origin: str = "") -> dict[str, list[str]]:
    """Each package's versions, the newest first."""
    offers: dict[str, list[str]] = {}
    if has_rpm():
        query = (
            "dnf",
            "--quiet",
            "--assumeyes",
            "--disableplugin=versionlock",
            "repoquery",
            "--arch=x86_64,noarch",
        )
        listing = run(*query, "--queryformat=%{name} %{epoch}:%{version}-%{release}", *names, timeout=600)
        for name, version in re.findall(r"(?m)^(\S+) (\S+)$", listing):
            offers.setdefault(name, []).append(version)
        return {name: sorted(found, key=_numbers, reverse=True) for name, found in offers.items()}
    for line in run("apt-cache", "madison", *names).splitlines():
        name, version, source = (field.strip() for field in line.split("|"))
        if source.endswith("Packages") and re.sub(r".*(//|@)", "", origin) in source:
            offers.setdefault(name, []).append(version)
    return offers


def _matched_headers(installed: dict[str, Package]) -> list[str]:
    """With no version, dnf would take the newest, and with it a kernel that lacks most of its modules."""
    image = f"/lib/modules/{os.uname().release}/vmlinuz"
    if not says_yes("rpm", "--query", "--file", image):
        return []
    name, running = "kernel-devel-matched", run("rpm", "-qf", "--queryformat=%{VERSION}-%{RELEASE}", image)
    if name in installed and gpu_driver.has_own_headers():
        return []
    if f"0:{running}" not in _on_offer([name]).get(name, ()):
        raise Refused(
            f"No repository offers {name} for the running kernel, {running}.\n"
            "  Fix: Update the kernel with dnf upgrade, reboot, and run this playbook again."
        )
    return [f"{name}-{running}"]


def _headers(installed: dict[str, Package]) -> list[str]:
    """For the running kernel, and the meta-packages that bring those of each later one."""
    if has_rpm():
        return _matched_headers(installed)
    kernels = [
        name.removeprefix("linux-image-").removesuffix("-unsigned")
        for name in installed
        if name.startswith("linux-image-")
    ]
    chosen = [kernel for kernel in kernels if not kernel[0].isdigit()] or kernels
    return list(_on_offer([f"linux-headers-{kernel}" for kernel in (*chosen, os.uname().release)]))


def _resolve(
    module: AnsibleModule[Options], wanted: str, installed: dict[str, Package]
) -> tuple[str, list[str]]:
    """The exact version, and what to install."""
    names = module.params["packages"]
    # A package with the old branch in its name cannot follow to another.
    branch = wanted.partition(".")[0]
    others = [
        name
        for name in gpu_driver.family(installed)
        if "-dkms" not in name and not re.search(rf"-(?!{branch})[0-9]{{3}}\b", name)
    ]
    origin = module.params["origin"]
    offers = _on_offer([*names, *others, *_HELPERS], origin)
    common = [
        v
        for v in map(upstream, offers.get(names[0], ()))
        if all(v in map(upstream, offers.get(n, ())) for n in names)
    ]
    target = next((version for version in common if _fits(version, wanted)), None)
    if target is None:
        module.fail_json(
            msg=f"No repository offers {', '.join(names)} at version {wanted}. "
            f"On offer: {', '.join(dict.fromkeys(common)) or 'none'}. Correct slurm_nvidia_driver_version."
        )
    headers = _headers(installed)
    if not headers and not gpu_driver.has_own_headers():
        module.fail_json(
            msg="No repository offers headers for this host's kernel. Install the system's own kernel."
        )
    # Debian numbers the helpers on their own. From NVIDIA, one with no version would be of the newest branch.
    chosen = {name: name for name in _HELPERS if name in offers and not origin}
    for name, offered in offers.items():
        if exact := [version for version in offered if upstream(version) == target]:
            chosen[name] = f"{name}{'-' if has_rpm() else '='}{exact[0]}"
    return str(target), [*headers, *chosen.values(), *module.params["companions"]]


def _build_log() -> str:
    logs = sorted(Path("/var/lib/dkms").glob("nvidia*/*/build/make.log"))
    return "\n".join((read_text(logs[-1]) or "").splitlines()[-12:]) if logs else ""


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "packages": {"type": "list", "elements": "str", "default": []},
            "companions": {"type": "list", "elements": "str", "default": []},
            "version": {"type": "str", "default": ""},
            "origin": {"type": "str", "default": ""},
            "resolve": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    options, installed = module.params, installed_packages()
    version, present = options["version"], gpu_driver.installed_version()
    # Mending a driver must not move it, since jobs may be using it.
    if present and version and _fits(present, version):
        version = present
    try:
        version, to_install = _resolve(module, version, installed) if options["resolve"] else (version, [])
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    family = gpu_driver.to_hold(installed)
    initrds = [path.stat().st_mtime for path in Path("/boot").glob("initr[da]*-*[a-z0-9]")]
    module.exit_json(
        changed=False,
        missing=[
            name
            for name in options["packages"]
            if name not in installed or not _fits(installed[name].version, options["version"])
        ]
        + [name for name in options["companions"] if name not in installed],
        version=version,
        to_install=to_install,
        held=[name for name in family if installed[name].is_held],
        not_held=[name for name in family if not installed[name].is_held],
        has_smi=shutil.which("nvidia-smi") is not None,
        built_for=gpu_driver.built_for(),
        build_log=_build_log(),
        reboot_reason=gpu_driver.reboot_reason(),
        initrd_is_stale=bool(initrds) and _BLACKLIST.exists() and max(initrds) < _BLACKLIST.stat().st_mtime,
    )


if __name__ == "__main__":
    main()

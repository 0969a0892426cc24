"""Shows users a component's own files, and not the libssl, libstdc++ or tput that came with it."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.software.common import SoftwareError, call, place_link
from ansible.module_utils._slurmwright.software.conda import installed_files, matches
from ansible.module_utils._slurmwright.software.tree import Prefix
from ansible.module_utils._slurmwright.system import Failed, run

_LIBRARY = re.compile(r"lib/[^/]+\.so(\.[0-9.]+)?")


def show_packages(prefix: Prefix) -> None:
    recipe = prefix.recipe
    for edit in recipe["edits"]:
        path = prefix.env / edit["path"]
        # A new file, since the old one is a hard link into the cache.
        write_atomically(path, re.sub(edit["pattern"], edit["replacement"], path.read_text()).encode(), 0o644)
    for name in _shown_files(prefix):
        # The recipe's links replace folders of the same name.
        if not any(f"{name}/".startswith(f"{link}/") for link in recipe["links"]):
            place_link(prefix.view / name, str(prefix.env / name))
        if recipe["relink"] and _LIBRARY.fullmatch(name):
            _relink(prefix.env / name)
    prefix.view.mkdir(exist_ok=True)
    for name, target in recipe["links"].items():
        place_link(prefix.view / name, target)
    # Users cannot write the compiled files, and would compile at every start.
    if packages := list(prefix.env.glob("lib/python3*/site-packages")):
        command = (prefix.env / "bin/python", "-I", "-m", "compileall", "-qq", "-j0", packages[0].resolve())
        subprocess.run(command, capture_output=True, check=False)


def show_all(prefix: Prefix) -> None:
    """A source build holds nothing but its own files."""
    for path in prefix.env.rglob("*"):
        if not path.is_dir():
            place_link(prefix.view / path.relative_to(prefix.env), str(path))


def prove(prefix: Prefix) -> None:
    for name in prefix.plan["key_files"]:
        if not (prefix.view / name).exists():
            raise SoftwareError(f"{prefix} was installed, but lacks {name}. Choose another version.")
    if check := prefix.plan["check"]:
        program, *arguments = check["command"]
        try:
            printed, errors = run(str(prefix.view / program), *arguments), ""
        except Failed as failure:
            printed, errors = failure.out, failure.err
        if check["expect"] not in printed:
            raise SoftwareError(
                f"{prefix} was installed, but {program} does not say {check['expect']}. {errors}"
            )


def _shown_files(prefix: Prefix) -> list[str]:
    recipe, files = prefix.recipe, installed_files(prefix.env)
    shown = {name for name in files if matches(name, recipe["shown"])}
    # A package with no files only stands for those that it depends on.
    if not any(files[name] for name in shown):
        own = (package for package in (prefix.lock or {})["packages"] if package["name"] in shown)
        shown = {spec.split()[0] for package in own for spec in package["depends"]} & files.keys()
    chosen = [
        file for name in sorted(shown) for file in files[name] if matches(file, recipe["only"] or ["*"])
    ]
    for name, patterns in recipe["borrowed"].items():
        chosen += [file for file in files.get(name, ()) if matches(file, patterns)]
    # A link to a folder is left out if other files are shown through it.
    folders = {str(parent) for file in chosen for parent in Path(file).parents}
    return [file for file in chosen if file not in folders and (prefix.env / file).exists()]


def _relink(library: Path) -> None:
    """A library looks for its dependencies beside the name by which it was opened, which is in the view."""
    if library.is_symlink():
        return
    with library.open("rb") as file:
        # Some files of that name are linker scripts.
        if file.read(4) != b"\x7fELF":
            return
    present = run("patchelf", "--print-rpath", str(library)).strip()
    if (wanted := present.replace("$ORIGIN", str(library.parent))) != present:
        draft = library.with_name(f".{library.name}.new")
        call(
            f"Relinking {library}",
            "patchelf",
            "--force-rpath",
            "--set-rpath",
            wanted,
            "--output",
            draft,
            library,
        )
        draft.chmod(0o755)
        draft.replace(library)

"""The filters `_program` and `_programs`: files that make code of module_utils/ a program on a host."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from slurmwright._base import automation
from slurmwright._base.templating import MARKER
from slurmwright._base.typed_dicts.files import ManagedFile

_PACKAGE = "ansible.module_utils._slurmwright"
_IMPORT = re.compile(rf"(?m)^from ({re.escape(_PACKAGE)}|\.)([\w.]*) import (\([^)]*\)|.*)")
_LAUNCHER = """#!/usr/bin/python3 -IB
{marker}
import sys

sys.path.insert(0, "{folder}")
from {package}.{module} import main

sys.exit(main())
"""


def program_files(module: str, name: str) -> list[ManagedFile]:
    """/usr/local/sbin/NAME calls the module's `main`. Each program has its own copy of what that imports."""
    return programs_files({f"/usr/local/sbin/{name}": module}, name)


def programs_files(modules: dict[str, str], name: str, gives_way: bool = False) -> list[ManagedFile]:
    """The same for programs that share one copy. `modules` has each one's module, by its path.

    With `gives_way`, a program of the site's own keeps its path.
    """
    folder = f"/usr/local/lib/{name}"
    sources = dict.fromkeys(["ansible/__init__.py", "ansible/module_utils/__init__.py"], "")
    for module in modules.values():
        sources |= {f"ansible/{path}": text for path, text in _sources(module).items()}
    files = [
        ManagedFile(path=f"{folder}/{path}", content=f"{MARKER}\n{text}", is_code=True)
        for path, text in sources.items()
    ]
    for path, module in modules.items():
        launcher = _LAUNCHER.format(marker=MARKER, folder=folder, package=_PACKAGE, module=module)
        files.append(ManagedFile(path=path, content=launcher, gives_way=gives_way))
    return files


@functools.cache
def _sources(module: str) -> dict[str, str]:
    root = automation.HOME / "module_utils/_slurmwright"
    found: dict[Path, str] = {}
    due = [root / f"{module.replace('.', '/')}.py"]
    while due:
        path = due.pop()
        if path.is_file() and path not in found:
            found[path] = path.read_text()
            due += [path.with_name("__init__.py"), root / "__init__.py", *_imported(found[path], path, root)]
    return {str(path.relative_to(automation.HOME)): text for path, text in sorted(found.items())}


def _imported(text: str, path: Path, root: Path) -> Iterator[Path]:
    """Each file that an import might mean."""
    for start, dotted, names in _IMPORT.findall(text):
        source = (path.parent if start == "." else root).joinpath(*dotted.split("."))
        yield source.with_suffix(".py")
        yield from (source / f"{name}.py" for name in re.findall(r"\w+", names))

"""The README of each role and the index of them all, from the argument specs and the playbooks."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from slurmwright._base.automation import our_roles
from tools import variables_page

_PROJECT = Path(__file__).resolve().parents[1]
_ROLES = _PROJECT / "roles"
_NOTICE = "<!-- `make docs` writes this page from meta/argument_specs.yml and the playbooks. -->"
_INDEX_HEAD = f"""# Roles

{_NOTICE}

The playbooks run these roles, in the order that `site.yml` shows. They need the plan that a run makes, so
another playbook cannot use them. CUDA, Open MPI and the other modules are described in
[software/components/](software/components).

| Role | Does |
|---|---|"""

_Use = tuple[str, frozenset[str]]


def _roles_in(path: Path, tags: frozenset[str]) -> Iterator[_Use]:
    """Each role that a playbook or a file of tasks runs, with the tags that it runs under."""
    # A name with a template in it is no file.
    if path.is_file():
        yield from _roles_among(yaml.load(path.read_text(), yaml.CSafeLoader), path.parent, tags)


def _roles_among(entries: list[dict[str, Any]], folder: Path, inherited: frozenset[str]) -> Iterator[_Use]:
    for entry in entries:
        own = entry.get("tags", [])
        tags = inherited.union([own] if isinstance(own, str) else own)
        for key, value in entry.items():
            keyword = key.removeprefix("ansible.builtin.")
            if keyword in ("tasks", "block", "rescue", "always"):
                yield from _roles_among(value, folder, tags)
            elif keyword in ("import_playbook", "import_tasks", "include_tasks"):
                yield from _roles_in(folder / (value if isinstance(value, str) else value["file"]), tags)
            elif keyword in ("import_role", "include_role"):
                yield value["name"], tags


def _readme(role: Path, playbooks: list[str], tags: set[str]) -> str:
    spec = variables_page.spec_of(role.name)
    listed = {
        "Playbooks": playbooks,
        "Tags": sorted(tags),
        "Modules (see `ansible-doc`)": sorted(path.stem for path in role.glob("library/*.py")),
    }
    facts = [f"- {label}: {', '.join(f'`{n}`' for n in names)}" for label, names in listed.items() if names]
    parts = [
        f"# {role.name}",
        _NOTICE,
        f"{spec['short_description']} {spec.get('description', '')}".strip(),
        "\n".join(facts),
    ]
    if spec["options"]:
        table = variables_page.table([role.name])
        parts += ["## Variables", table]
        parts.append(f"See also {variables_page.topic_of(role.name).replace('](', '](../../docs/')}.")
    return "\n\n".join(filter(None, parts)) + "\n"


def pages() -> dict[Path, str]:
    playbooks: dict[str, list[str]] = defaultdict(list)
    tags: dict[str, set[str]] = defaultdict(set)
    for playbook in [_PROJECT / "site.yml", *sorted(_PROJECT.glob("playbooks/[!_]*.yml"))]:
        for name, its_tags in _roles_in(playbook, frozenset()):
            tags[name] |= its_tags
            if playbook.name not in playbooks[name]:
                playbooks[name].append(playbook.name)
    roles = our_roles()
    index = [
        f"| [{r.name}]({r.name}) | {variables_page.spec_of(r.name)['short_description']} |" for r in roles
    ]
    readmes = {role / "README.md": _readme(role, playbooks[role.name], tags[role.name]) for role in roles}
    return readmes | {_ROLES / "README.md": "\n".join([_INDEX_HEAD, *index, ""])}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)

"""What holds for every module."""

import importlib
import json
import re
import subprocess
import sys
import typing
from pathlib import Path
from unittest import mock

import pytest
import yaml

PROJECT = Path(__file__).parents[2]
MODULES = sorted([*PROJECT.glob("library/*.py"), *PROJECT.glob("roles/*/library/*.py")])
each_module = pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)


def with_imports(tasks):
    """A role may import a file of another role's tasks, which does not bring that role's modules along."""
    names = re.findall(r"(?m)_tasks: (\S+\.yml)$", text := tasks.read_text())
    return text + "".join(with_imports(tasks.parent / name) for name in names if "/" in name)


@each_module
def test_a_module_lies_in_the_one_role_that_uses_it_or_else_is_shared(path):
    """A receipt covers the role's own folder and library/, so it would miss a change in another role."""
    name = "_slurm_lock" if path.stem == "slurmwright_take_lock" else path.stem
    users = {
        tasks.parents[1]
        for tasks in PROJECT.glob("roles/*/tasks/*.yml")
        if re.search(rf"(?m)^ +{name}:", with_imports(tasks))
    }
    assert users
    assert path.parents[1] == (PROJECT if len(users) > 1 else users.pop())


def load(path):
    return importlib.import_module(".".join(path.relative_to(PROJECT).with_suffix("").parts))


def argument_spec(path):
    """Each module's main() begins by making its AnsibleModule."""
    with (
        mock.patch.object(load(path), "AnsibleModule", side_effect=SystemExit) as made,
        pytest.raises(SystemExit),
    ):
        load(path).main()
    return {name: {"type": "str", **spec} for name, spec in made.call_args.kwargs["argument_spec"].items()}


def ansible_doc(*words):
    folders = ":".join({str(path.parent) for path in MODULES})
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-doc"), "--module-path", folders, *words],
        cwd=PROJECT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    return done.stdout


@pytest.fixture(scope="module")
def documentation():
    return json.loads(ansible_doc("--json", *(path.stem for path in MODULES)))


def test_ansible_doc_lists_and_shows_every_module():
    listing = ansible_doc("--list", "ansible.legacy").partition("DEPRECATED")[0]
    pages = ansible_doc(*(path.stem for path in MODULES))
    for path in MODULES:
        assert re.search(rf"(?m)^(ansible\.legacy\.)?{path.stem} +\w", listing)
        assert f"({path})" in pages


@each_module
def test_the_documented_options_are_those_of_the_argument_spec(path, documentation):
    documented = documentation[path.stem]["doc"].get("options", {})
    assert documentation[path.stem]["doc"]["module"] == path.stem
    assert all(option["description"] for option in documented.values())
    assert without("description", documented) == without("no_log", argument_spec(path))


def without(key, options):
    return {name: {k: value for k, value in option.items() if k != key} for name, option in options.items()}


def as_spec(hint):
    """What Ansible must check for a value to have this type."""
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is typing.Literal:
        return {"type": "str", "choices": list(parts)}
    if kind is list:
        return {"type": "list", "elements": as_spec(parts[0])["type"]}
    return {"type": "dict" if typing.is_typeddict(hint) else kind.__name__}


@each_module
def test_the_typed_options_are_those_of_the_argument_spec(path):
    specs = argument_spec(path)
    hints = typing.get_type_hints(load(path).Options) if specs else {}
    assert hints.keys() == specs.keys()
    for name, spec in specs.items():
        may_be_none = type(None) in typing.get_args(hints[name])
        assert may_be_none == (not spec.get("required") and "default" not in spec), name
        checks = {key: spec[key] for key in ("type", "elements", "choices") if key in spec}
        checks = {key: "str" if value == "path" else value for key, value in checks.items()}
        assert as_spec(typing.get_args(hints[name])[0] if may_be_none else hints[name]) == checks, name


def tasks_in(items):
    for task in items:
        yield task
        for part in ("block", "rescue", "always"):
            yield from tasks_in(task.get(part, ()))


def test_each_task_gives_its_module_the_required_options_and_no_unknown_one():
    """No type checker reads the roles, and some tasks run only in a roll-back."""
    specs = {path.stem: argument_spec(path) for path in MODULES}
    for file in PROJECT.glob("roles/*/tasks/*.yml"):
        for task in tasks_in(yaml.safe_load(file.read_text())):
            for module in task.keys() & specs.keys():
                required = {name for name, spec in specs[module].items() if spec.get("required")}
                assert required <= set(task[module] or ()) <= specs[module].keys(), (file, task["name"])

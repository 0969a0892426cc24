"""What holds for every module."""

import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
MODULES = sorted([*PROJECT.glob("library/*.py"), *PROJECT.glob("roles/*/library/*.py")])
each_module = pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)


@each_module
def test_a_module_lies_in_the_one_role_that_uses_it_or_else_is_shared(path):
    """A receipt covers the role's own folder and library/, so it would miss a change in another role."""
    name = "_slurm_lock" if path.stem == "slurmwright_take_lock" else path.stem
    users = {
        tasks.parents[1]
        for tasks in PROJECT.glob("roles/*/tasks/*.yml")
        if re.search(rf"(?m)^ +{name}:", tasks.read_text())
    }
    assert users
    assert path.parents[1] == (PROJECT if len(users) > 1 else users.pop())

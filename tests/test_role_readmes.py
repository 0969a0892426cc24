"""Each role has a README that says what its argument spec and the playbooks say."""

from pathlib import Path

import pytest

from tools import role_readmes, variables_page

ROLES = Path(__file__).parents[1] / "roles"


@pytest.fixture(scope="module")
def pages():
    return role_readmes.pages()


def test_every_role_has_a_fresh_readme(pages):
    readmes = [ROLES / "README.md", *(tasks.parent / "README.md" for tasks in ROLES.glob("*/tasks"))]
    stale = [str(path) for path in readmes if not path.exists() or path.read_text() != pages.get(path)]
    assert not stale, "Run `make docs`."


def test_a_readme_names_the_playbooks_tags_and_variables_of_its_role(pages):
    driver = pages[ROLES / "nvidia_driver/README.md"]
    assert "`site.yml`, `add_node.yml`, `maintain.yml`, `remove_node.yml`, `restore.yml`\n" in driver
    assert "- Tags: `nvidia_driver`\n" in driver
    assert "| `slurm_nvidia_driver_version` |" in driver
    assert "- Playbooks: `doctor.yml`\n" in pages[ROLES / "doctor/README.md"]


def test_a_playbook_runs_each_role(pages):
    assert [path for path, text in pages.items() if "- Playbooks:" not in text] == [ROLES / "README.md"]


def test_each_role_is_marked_as_ours():
    """In a checkout, this tells them from a site's own roles in the same folder."""
    roles = [tasks.parent.name for tasks in ROLES.glob("*/tasks")]
    assert [role for role in roles if variables_page.spec_of(role).get("author") != "Slurmwright"] == []

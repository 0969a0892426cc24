"""The docs and examples say what the code does."""

import re
from pathlib import Path

import pytest
import yaml

from builders import cluster, plan, refusal
from slurmwright._base.inventory import Variables
from slurmwright._cli import main
from slurmwright._features.software import components
from slurmwright._run.variables import VARIABLES
from tools import variables_page

PROJECT = Path(__file__).parents[1]
REFERENCE = (PROJECT / "docs/variables.md").read_text()


def yaml_blocks(text):
    return [yaml.safe_load(block) for block in re.findall(r"(?s)```yaml\n(.*?)```", text)]


def test_every_variable_is_read_as_the_reference_says(monkeypatch):
    is_per_host = {}
    of_host, of_cluster = Variables.of_host, Variables.of_cluster

    def note(per_host, name, read, *arguments):
        is_per_host[name] = per_host
        return read(*arguments)

    monkeypatch.setattr(Variables, "of_host", lambda *given: note(True, given[2], of_host, *given))
    monkeypatch.setattr(Variables, "of_cluster", lambda *given: note(False, given[1], of_cluster, *given))
    refusal(**{f"slurm_{name}_package": {"source": "x"} for name in ("enroot", "enroot_caps", "pyxis")})
    rows = re.findall(r"(?m)^\| `(slurm_\w+)`(.*)", REFERENCE)
    assert sorted(name for name, _ in rows) == sorted(VARIABLES)
    assert is_per_host == {name: "Per host." in text for name, text in rows}


def test_the_page_of_variables_is_fresh():
    assert variables_page.page() == REFERENCE, "Run `make docs`."


@pytest.mark.parametrize(
    "page", [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ ([^]\n]*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(
    "variables",
    [block for page in sorted(PROJECT.glob("docs/*.md")) for block in yaml_blocks(page.read_text())],
)
def test_the_manuals_examples_are_accepted(variables, monkeypatch):
    monkeypatch.chdir(PROJECT / "tests/samples")
    assert [node.name for node in cluster(nodes=["gpu01", "gpu02"], **variables).nodes] == ["gpu01", "gpu02"]


def test_the_readmes_inventory_is_the_minimal_example():
    minimal = yaml.safe_load((PROJECT / "inventories/minimal.yml").read_text())
    inventory, variables = yaml_blocks((PROJECT / "README.md").read_text())
    assert inventory == minimal
    assert len(plan(**variables)["software"]["prefixes"]) == len(components.NAMES)


@pytest.mark.parametrize("name", components.NAMES)
def test_the_manual_lists_each_default_version(name):
    row = re.search(rf"(?m)^\| `{name}` \|([^|]*)", (PROJECT / "docs/software.md").read_text())[1]
    assert set(re.findall(r"(?:^|;) ([\d.]+)", row)) == {
        pin["version"] for pin in components.component(name).pinned
    }


def test_the_fuller_example_renders(tmp_path):
    assert main(["render", "-i", str(PROJECT / "inventories/campus"), "-o", str(tmp_path)]) == 0
    assert "NodeName=gpu[07-09] Name=gpu Type=gtx1070" in (tmp_path / "gres.conf").read_text()


def test_the_tags_in_the_docs_are_those_of_the_playbook():
    plays = yaml.safe_load((PROJECT / "site.yml").read_text())
    tasks = [
        task for play in plays for outer in play.get("tasks", ()) for task in outer.get("block", [outer])
    ]
    tags = {
        tag for task in tasks for tag in ([task["tags"]] if isinstance(task["tags"], str) else task["tags"])
    }
    table = (PROJECT / "docs/cluster.md").read_text().partition("| Tag |")[2].partition("\n\n")[0]
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", table)) == tags - {"always"}

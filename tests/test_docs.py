"""The docs and examples say what the code does."""

import re
from pathlib import Path

import pytest
import yaml

from builders import cluster
from slurmwright._cli import main
from slurmwright._model.inventory import VARIABLES

PROJECT = Path(__file__).parents[1]
REFERENCE = (PROJECT / "docs/inventory.md").read_text()


def yaml_blocks(text):
    return [yaml.safe_load(block) for block in re.findall(r"(?s)```yaml\n(.*?)```", text)]


def test_every_variable_is_in_one_roles_specification_and_in_the_reference():
    specified = [
        name
        for role in (PROJECT / "roles").iterdir()
        for name in yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"][
            "options"
        ]
    ]
    assert sorted(specified) == sorted(VARIABLES)
    first_columns = " ".join(re.findall(r"(?m)^\| (`slurm_[^|]*)", REFERENCE.partition("## Variables")[2]))
    assert sorted(re.findall(r"slurm_\w+", first_columns)) == sorted(VARIABLES)


@pytest.mark.parametrize("variables", yaml_blocks(REFERENCE))
def test_the_references_examples_are_accepted(variables):
    assert [node.name for node in cluster(nodes=["gpu01", "gpu02"], **variables).nodes] == ["gpu01", "gpu02"]


def test_the_readmes_inventory_is_the_minimal_example():
    minimal = yaml.safe_load((PROJECT / "inventories/minimal.yml").read_text())
    assert yaml_blocks((PROJECT / "README.md").read_text()) == [minimal]


def test_the_fuller_example_renders(tmp_path):
    assert main(["render", "-i", str(PROJECT / "inventories/campus"), "-o", str(tmp_path)]) == 0
    assert "NodeName=gpu[07-09] Name=gpu Type=gtx1070" in (tmp_path / "gres.conf").read_text()


def test_the_tags_in_the_docs_are_those_of_the_playbook():
    tasks = [task for play in yaml.safe_load((PROJECT / "site.yml").read_text()) for task in play["tasks"]]
    tags = {
        tag for task in tasks for tag in ([task["tags"]] if isinstance(task["tags"], str) else task["tags"])
    }
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", (PROJECT / "docs/cluster.md").read_text())) == tags - {
        "always"
    }

"""The one line of /etc/hosts that the role host_names edits outside its block."""

import re
from pathlib import Path

import jinja2
import pytest
import yaml

ROLE = Path(__file__).parents[3] / "roles/host_names"
MARK = " # Slurmwright: was 127.0.1.1"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("127.0.1.1\tn1.example.org\tn1", f"192.0.2.1\tn1.example.org\tn1{MARK}"),
        ("127.0.1.1 n1  # by the installer", f"192.0.2.1 n1{MARK}"),
        (f"192.0.2.99 n1{MARK}", f"192.0.2.1 n1{MARK}"),
        (f"192.0.2.1 n1{MARK}", None),
        (f"#192.0.2.99 n1{MARK}", None),
        ("127.0.0.1 n1.example.org n1", f"192.0.2.1 n1.example.org n1{MARK}"),
        ("127.0.0.1 localhost n1", None),
        ("127.0.1.10 n1", None),
        ("127.0.1.1 n10 n1-old # n1", None),
        ("192.0.2.99 n1", None),
    ],
)
def test_only_debians_line_for_the_own_name_moves(line, expected):
    variables = yaml.safe_load((ROLE / "vars/main.yml").read_text())
    tasks = yaml.safe_load((ROLE / "tasks/main.yml").read_text())
    template = next(
        task["ansible.builtin.replace"]["replace"] for task in tasks if "ansible.builtin.replace" in task
    )
    pattern = jinja2.Template(variables["_host_names_own_line"]).render(inventory_hostname="n1.example.org")
    replacement = jinja2.Template(template).render(_host_names_manages={"address": "192.0.2.1"})
    text = "127.0.0.1 localhost\n{}\n::1 ip6-localhost\n"
    assert re.sub(pattern, replacement, text.format(line), flags=re.MULTILINE) == text.format(
        expected or line
    )

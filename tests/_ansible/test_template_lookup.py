"""Our lookup `_template` gives what Ansible's own gives."""

import yaml

from programs import run

TEMPLATES = {
    "plain.j2": "a\\tb {{ 'c\\\\d' }} é\n{% if true %}\n{{ typed }} {{ extra }}\n{% endif %}\n\n",
    "outer.j2": "{% include 'plain.j2' %}{{ lookup('_template', 'empty.j2') }}\n",
    "empty.j2": "{% if false %}\nnever\n{% endif %}\n",
}
PLAY = """
- hosts: localhost
  gather_facts: false
  vars: {typed: !unsafe "{{ 6 * 7 }}"}
  roles: [texts]
"""


def test_it_renders_as_ansibles_own(tmp_path):
    role = tmp_path / "roles/texts"
    for folder in ("tasks", "templates"):
        (role / folder).mkdir(parents=True)
    for name, text in TEMPLATES.items():
        (role / "templates" / name).write_text(text)
    ours, theirs = (
        f"lookup('{plugin}', item, template_vars={{'extra': 1}})" for plugin in ("_template", "template")
    )
    task = {"assert": {"that": f"{ours} == {theirs}"}, "loop": list(TEMPLATES)}
    (role / "tasks/main.yml").write_text(yaml.safe_dump([task]))
    (tmp_path / "play.yml").write_text(PLAY)
    status, output = run("ansible-playbook", "-i", "localhost,", tmp_path / "play.yml")
    assert (status, output.count("All assertions passed")) == (0, len(TEMPLATES)), output

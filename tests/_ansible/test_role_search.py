"""Ansible finds and runs a site's own roles, here on the control machine."""

import json
import re
import shutil

import pytest
import yaml

from builders import plan
from programs import PROJECT, run
from slurmwright._cli import main

HOSTS = "slurm_controller: {hosts: {head: }}\nslurm_compute: {hosts: {n1: , n2: }}\n"
SAYS = "- {{debug: {{msg: 'ran {name} on {{{{ inventory_hostname }}}}.'}}, changed_when: true}}\n"
# site.yml needs real hosts. This play lies beside it, and so beside our roles.
PLAY = """
- hosts: all
  gather_facts: false
  vars: {ansible_connection: local, _site_roles_hook: first}
  tasks:
    - {import_role: {name: site_roles, rolespec_validate: false, public: false}, tags: site_roles}
    - {debug: {msg: "{{ inventory_hostname }} is left, in {{ playbook_dir }}."}}
"""


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_role(folder, tasks="", **parts):
    save(folder / "tasks/main.yml", SAYS.format(name=folder.name) + tasks)
    for part, text in parts.items():
        save(folder / part / "main.yml", text)


@pytest.fixture
def site(tmp_path):
    assert main(["init", str(tmp_path / "site")]) == 0
    save(tmp_path / "site/inventory.yml", HOSTS)
    return tmp_path / "site"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy, to which a test may add roles and playbooks."""
    copy = tmp_path / "checkout"
    shutil.copytree(PROJECT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "tests", "molecule"))
    monkeypatch.setenv("PYTHONPATH", str(copy / "src"))
    save(copy / "play.yml", PLAY)
    return copy


def check(site, roles, folder=PROJECT):
    """From a checkout, with the site's inventory."""
    asked = ["-i", site / "inventory.yml", "-e", json.dumps({"slurm_site_roles": {"first": roles}})]
    return run("ansible-playbook", "playbooks/_check_inventory.yml", *asked, folder=folder)


def play(folder, site, *options, **roles):
    """Gives the output, and for each host the roles that ran there."""
    hosts = {host: {"slurm_site_roles": {"first": own}} for host, own in roles.items()}
    made = {"_slurm_hosts": {"plan": {"controller": "head", "site_roles": plan(hosts=hosts)["site_roles"]}}}
    asked = ["-i", site / "inventory.yml", "-e", json.dumps(made), *options]
    output = run("ansible-playbook", "play.yml", *asked, folder=folder)[1]
    return output, {host: re.findall(rf"msg: ran ([\w ]+) on {host}\.", output) for host in roles}


@pytest.mark.parametrize("is_site_folder", [False, True])
def test_the_sites_roles_run_although_they_have_the_names_of_ours(
    site, checkout, monkeypatch, is_site_folder
):
    save(site / "play.yml", f"- import_playbook: {checkout}/play.yml\n")
    monkeypatch.setenv("ANSIBLE_ROLES_PATH", str(site / "galaxy"))
    make_role(site / "roles/firewall", "- include_role: {name: login}\n", meta="dependencies: [munge]")
    make_role(site / "galaxy/munge")
    make_role(site / "roles/login")
    make_role(site / "extras/packages")
    make_role(checkout / "roles/lustre")

    folder = site if is_site_folder else checkout
    output, ran = play(folder, site, n1=["firewall", "./extras/packages", "lustre"])

    assert ran == {"n1": ["munge", "firewall", "login", "packages", "lustre"]}
    assert f"n1 is left, in {checkout}." in output


def test_our_roles_run_although_the_sites_come_first_in_roles_path(site, monkeypatch):
    make_role(site / "galaxy/inventory_check")
    monkeypatch.setenv("ANSIBLE_ROLES_PATH", f"{site}/galaxy:roles")
    assert "there is no role absent" in check(site, ["absent"])[1]


def test_each_host_keeps_its_order_and_its_handlers_and_stops_at_a_failure(site, checkout):
    uses_all = (
        "- {own_module: , when: ansible_facts.system == 'Linux', changed_when: true, notify: restart}\n"
    )
    for name in ("a", "b", "bad"):
        handler = (
            f"- {{name: restart, debug: {{msg: 'ran restart of {name} on {{{{ inventory_hostname }}}}.'}}}}"
        )
        make_role(site / "roles" / name, uses_all + "- fail:\n" * (name == "bad"), handlers=handler)
        save(site / "roles" / name / "library/own_module.sh", "#!/bin/sh\necho '{}'\n")

    output, ran = play(checkout, site, head=["bad", "a"], n1=["a", "b"], n2=["b", "a"])

    assert ran == {
        "head": ["bad", "restart of bad"],
        "n1": ["a", "restart of a", "b", "restart of b"],
        "n2": ["b", "restart of b", "a", "restart of a"],
    }
    assert "The site role bad (first) failed on head." in output
    assert sorted(re.findall(r"msg: (\w+) is left", output)) == ["n1", "n2"]


@pytest.mark.parametrize(
    ("option", "expected"),
    [("--tags=own", ["tagged"]), ("--tags=site_roles", ["a", "tagged"]), ("--skip-tags=site_roles", [])],
)
def test_tags_reach_a_roles_tasks(site, checkout, option, expected):
    make_role(site / "roles/a", "- {debug: {msg: ran tagged on n1.}, tags: own}\n")
    assert play(checkout, site, option, n1=["a"])[1] == {"n1": expected}


def test_roles_that_cannot_run_are_refused_together(site):
    make_role(site / "roles/lustre")
    make_role(site / "roles/needy", meta="dependencies: [munge]")
    make_role(site / "roles/broken", "- debug: [\n")
    save(site / "roles/hollow/task/main.yml", "")
    wrong = ["luster", "firewall", "extras/agent", str(PROJECT / "roles/login"), "needy", "broken", "hollow"]

    status, output = check(site, ["lustre", *wrong])

    assert status != 0
    assert (
        f"Refused, for {len(wrong)} faults: - slurm_site_roles (head,n[1-2]): there is no role luster in"
        in output
    )
    for message in (
        "did you mean lustre?",
        "other than Slurmwright's own firewall",
        "there is no role of yours at extras/agent",
        f"there is no role of yours at {PROJECT}/roles/login",
        "Ansible cannot load the role needy: the role 'munge' was not found",
        "Ansible cannot load the role broken",
        "the role hollow has no tasks",
    ):
        assert message in output.replace("''", "'")


def test_a_dependency_beside_a_role_in_the_checkout_is_not_ours(site, checkout):
    make_role(checkout / "roles/lustre", meta="dependencies: [munge]")
    save(checkout / "roles/lustre/meta/argument_specs.yml", "argument_specs: {main: {}}")
    assert "lustre needs the role munge, and Ansible would take" in check(site, ["lustre"], checkout)[1]


def test_a_collections_role_runs(site, checkout, monkeypatch):
    make_role(site / "collections/ansible_collections/mysite/hpc/roles/munge")
    monkeypatch.setenv("ANSIBLE_COLLECTIONS_PATH", str(site / "collections"))
    assert check(site, ["mysite.hpc.munge"])[0] == 0
    assert play(checkout, site, n1=["mysite.hpc.munge"])[1] == {"n1": ["munge"]}


@pytest.mark.parametrize(
    "example", re.findall(r"(?s)```(?:yaml|text)\n(.*?)```", (PROJECT / "docs/site-roles.md").read_text())
)
def test_the_manuals_examples_find_their_roles_from_a_site_folder(site, example):
    assert "slurm_site_roles" in yaml.safe_load(example)
    save(site / "group_vars/all.yml", example)
    assert "there is no role hardening" in run("ansible-playbook", "site.yml", "--check", folder=site)[1]
    for role in ("roles/hardening", "roles/lustre", "roles/firewall", "extras/agent"):
        make_role(site / role)
    # No test may reach a host, so the run ends at its first task there.
    assert "PLAY [Check the hosts]" in run("ansible-playbook", "site.yml", "--check", folder=site)[1]

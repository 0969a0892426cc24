"""The lookup `_hosts_with_work` leaves a host out of a play only if every role there would skip it."""

import re

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader

from programs import PROJECT, run
from slurmwright._ansible.hosts_with_work import skip_conditions
from slurmwright._ansible.receipts import receipt

NODES = ["n1", "n2", "n3"]
ACT = {"ansible.builtin.debug": {}}
ONCE = ACT | {"run_once": True}


def skip_if(condition):
    return [{"ansible.builtin.meta": "end_role", "when": condition}, ACT]


ROLES = {
    "idle": skip_if("true"),
    "once": [ONCE],
    "once_then_idle": [ONCE, *skip_if("true")],
    "once_then_all": [ONCE, ACT],
    "no_condition": [ACT],
    "by_plan": skip_if("not _slurm_host.needs_key"),
    "by_name": skip_if("inventory_hostname != 'n2'"),
    "by_group": skip_if("'special' not in group_names"),
    "by_variable": skip_if("not sites_own.is_on | default(false)"),
    "by_entry": skip_if("inventory_hostname != _wanted"),
    "by_template": skip_if("_by_template_text is search('no')"),
    "by_loan": skip_if("_by_loan_text is search('no')"),
    "by_receipt": skip_if("_by_receipt_manages | _is_settled(role_path, _slurm_host.settled)"),
    "all_of": skip_if(["true", "inventory_hostname != 'n1'"]),
    "unanswerable": skip_if("_slurm_cluster.plan.is_idle"),
}
FILES = {
    "by_template/templates/text.j2": "{{ 'yes' if _slurm_host.needs_key else 'no' }}",
    "by_template/vars/main.yml": """_by_template_text: "{{ lookup('_template', 'text.j2') }}\"""",
    "by_loan/vars/main.yml": """_by_loan_text: "{{ lookup('_template', 'text.j2', role='by_template') }}\"""",
    "by_receipt/vars/main.yml": """_by_receipt_manages: {address: "{{ _slurm_host.address }}"}""",
}


def entry(role, **more):
    return {"ansible.builtin.import_role": {"name": role}, **more}


# The play's entries, the lookup's options, and the nodes that it must name beside the controller.
CASES = {
    "nothing_to_do": ([entry("idle"), entry("once"), entry("once_then_idle")], "", []),
    "everyone": ([entry("idle")], ", everyone=true", NODES),
    "followers": ([entry("no_condition")], ", followers=true", [*NODES, "follower"]),
    "task_for_each_host": ([entry("idle"), entry("once_then_all")], "", NODES),
    "task_outside_a_role": ([entry("idle"), ACT], "", NODES),
    "plan": ([entry("idle"), entry("by_plan")], "", ["n2"]),
    "name": ([entry("by_name")], "", ["n2"]),
    "group": ([entry("by_group")], "", ["n3"]),
    "variable": ([entry("by_variable")], "", ["n2"]),
    "variable_of_the_entry": ([entry("by_entry", vars={"_wanted": "n3"})], "", ["n3"]),
    "template": ([entry("by_template")], "", ["n2"]),
    "template_of_another_role": ([entry("by_loan")], "", ["n2"]),
    "receipt": ([entry("by_receipt")], "", ["n2", "n3"]),
    "list_of_conditions": ([entry("all_of")], "", ["n1"]),
    "several_roles": ([entry("all_of"), entry("by_group")], "", ["n1", "n3"]),
    "block": ([{"block": [entry("by_group")], "rescue": [entry("no_condition")]}], "", ["n3"]),
    "unanswerable": ([entry("unanswerable")], "", NODES),
}


def write_site(folder):
    files = FILES | {f"{role}/tasks/main.yml": yaml.safe_dump(tasks) for role, tasks in ROLES.items()}
    for name, text in files.items():
        (folder / "roles" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "roles" / name).write_text(text)
    # n1's receipt is right, n2 has n1's, and n3 has none.
    kept = {"by_receipt": receipt({"address": "n1"}, str(folder / "roles/by_receipt"))["digest"]}
    plans = {
        host: {
            "rank": "primary" if host == "head" else "other",
            "is_follower": host == "follower",
            "needs_key": host == "n2",
            "address": host,
            "settled": {} if host == "n3" else kept,
        }
        for host in (*NODES, "head", "follower")
    }
    hosts = {host: {"sites_own": {"is_on": True}} if host == "n2" else None for host in plans}
    inventory = {
        "all": {"hosts": hosts, "vars": {"_slurm_hosts": {"plan": {"hosts": plans}}}},
        "special": {"hosts": {"n3": None}},
    }
    (folder / "hosts.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
    plays = [{"hosts": name, "tasks": entries} for name, (entries, _, _) in CASES.items()]
    (folder / "site.yml").write_text(yaml.safe_dump(plays))
    questions = [
        f"<{name}={{{{ query('_hosts_with_work', '{name}'{options}) | join(',') }}}}>"
        for name, (_, options, _) in CASES.items()
    ]
    task = {"ansible.builtin.debug": {"msg": questions}, "run_once": True}
    (folder / "ask.yml").write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": [task]}])
    )


def ask(folder, *options):
    write_site(folder)
    status, output = run("ansible-playbook", "-i", folder / "hosts.yml", folder / "ask.yml", *options)
    assert status == 0, output
    return {name: hosts.split(",") for name, hosts in re.findall(r"<(\w+)=(\S*)>", output)}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    return ask(tmp_path_factory.mktemp("site"))


@pytest.mark.parametrize("case", CASES)
def test_a_play_gets_the_controller_and_the_hosts_with_work(answers, case):
    assert answers[case] == ["head", *CASES[case][2]]


def test_without_a_controller_one_host_stays_for_the_tasks_that_run_once(tmp_path):
    limited = ask(tmp_path, "--limit=n2,n3")
    assert limited["nothing_to_do"] == ["n2"]
    assert limited["everyone"] == ["n2", "n3"]


@pytest.mark.parametrize("group", ["_slurm_to_prepare", "_slurm_to_configure"])
def test_no_entry_of_site_yml_brings_every_host_into_its_play(group):
    play = next(
        play for play in yaml.safe_load((PROJECT / "site.yml").read_text()) if play.get("hosts") == group
    )
    assert skip_conditions(play["tasks"], PROJECT / "roles", DataLoader())

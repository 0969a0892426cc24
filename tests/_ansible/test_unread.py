"""Variables that Ansible would not read, and switches that must not last."""

import pytest
from ansible.parsing.dataloader import DataLoader

from programs import SAMPLES, run
from slurmwright._ansible.unread import check_unread
from slurmwright._base.faults import Report

OURS = "slurm_accounting: true\n"


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def faults(folder, files):
    save(folder, files)
    report, names = Report(), {"group_vars": {"all", "slurm_compute"}, "host_vars": {"gpu01.example.org"}}
    check_unread([folder], [folder, folder / "playbooks"], names, DataLoader(), report)
    return str(report.refusal()).replace(f"{folder}/", "") if report.has_faults else ""


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"group_vars/slurm.yml": OURS}, "group_vars/slurm.yml: the inventory has no group slurm"),
        ({"group_vars/All/a/b.yml": OURS}, "did you mean all?"),
        ({"host_vars/gpu01.yml": OURS}, "the inventory has no host gpu01"),
        (
            {"group_vars/all/a.yml": OURS, "group_vars/all.yml": OURS},
            "all.yml: Ansible reads group_vars/all/a.yml instead",
        ),
        (
            {"group_vars/all.yml": OURS, "group_vars/all.yaml": OURS},
            "all.yaml: Ansible reads group_vars/all.yml instead",
        ),
        (
            {"group_vars/all/a.yml": f"\ufeff{OURS}", "group_vars/all/b.yml": f"x: 1\r\n{OURS}"},
            "b.yml: it sets slurm_accounting, which replaces all that group_vars/all/a.yml gives it",
        ),
        ({"group_vars/all/policy.yml.txt": OURS}, "End its name with .yml"),
        ({"group_vars/all.YML": OURS}, "End its name with .yml"),
        ({"groups_vars/all.yml": OURS}, "Rename groups_vars to group_vars"),
        ({"playbooks/group_vars/all.yml": OURS}, "it is not beside this run's inventory"),
        ({"group_vars/a.yml": "$ANSIBLE_VAULT;1.1;AES256\n61"}, "no group a"),
        ({"group_vars/a.json": '{"slurm_accounting": true}'}, "no group a"),
        *(({"group_vars/a.yml": OURS.encode(coding)}, "no group a") for coding in ("utf-8-sig", "utf-16")),
    ],
)
def test_our_variables_where_ansible_does_not_look_are_refused(tmp_path, files, words):
    assert words in faults(tmp_path, files)


def test_what_is_read_put_aside_or_not_ours_is_left_alone(tmp_path):
    read = ["group_vars/all/deep/a", "group_vars/slurm_compute.json", "host_vars/gpu01.example.org"]
    aside = ["group_vars/all.yml.bak", "group_vars/all/a.yml~", "group_vars/.old/a.yml", "group_vars/README"]
    others = {"group_vars/web.yml": "# slurm_accounting: true\nport: 80\n"}
    others["group_vars/all/b.yml"] = f"own:\n  {OURS}slurm_config: {{}}\n"
    assert faults(tmp_path, dict.fromkeys(read + aside, OURS) | others) == ""


def test_a_switch_that_allows_harm_is_taken_only_from_the_command_line(tmp_path):
    switches = "slurm_kill_jobs: true\nslurm_allow_job_loss: false\n"
    save(
        tmp_path,
        {"hosts.yml": (SAMPLES / "inventories/two-node.yml").read_text(), "group_vars/all.yml": switches},
    )
    command = ["ansible-playbook", "-i", tmp_path / "hosts.yml", "playbooks/_check_inventory.yml"]
    status, output = run(*command)
    assert (status != 0, "for 1 fault: - slurm_kill_jobs: it allows harm" in output) == (True, True)
    assert run(*command, "-e", "slurm_kill_jobs=true")[0] == 0


def test_variables_of_a_sites_own_roles_may_lie_anywhere(tmp_path):
    own = "slurm_exporter_port: 9341\n"
    names = ["group_vars/exporters.yml", "group_vars/all/a.yml", "group_vars/all/b.yml"]
    assert faults(tmp_path, dict.fromkeys(names, own)) == ""

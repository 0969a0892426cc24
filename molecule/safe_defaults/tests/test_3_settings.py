import copy
import shutil
import subprocess

import pytest

SECRET = "s3cr3t-of-the-site"


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=Admin", "-c", "user.email=admin@example.org", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def using(lab, inventory):
    other = copy.copy(lab)
    other.inventory = inventory
    return other


@pytest.fixture
def own(lab, tmp_path):
    """The lab with a copy of its inventory."""
    return using(lab, shutil.copytree(lab.inventory, tmp_path / "site"))


def test_variables_in_a_file_that_is_for_no_group_are_refused(own):
    (own.inventory / "group_vars/all").rename(own.inventory / "group_vars/slurm.yml")
    assert "group_vars/slurm.yml: the inventory has no group slurm" in own.failure("site").text


def test_a_switch_that_allows_harm_is_refused_in_the_inventory(own):
    (own.inventory / "group_vars/slurm_compute.yml").write_text("slurm_allow_job_loss: true\n")
    assert "slurm_allow_job_loss: it allows harm, so it is taken only from -e" in own.failure("site").text


def test_the_plan_lists_what_goes_and_much_at_once_is_refused(lab):
    lab.site("--tags=accounting", slurm_reservations={"class": {"Nodes": "node1", "Users": "demo"}})
    lost = dict.fromkeys(["slurm_qos", "slurm_accounts", "slurm_config"])
    run = lab.failure("site", **lost)
    assert "would lift limits from, or remove, account students, qos short, reservation class" in run.text
    assert run.changed_hosts == set()
    plan = lab.site("--check", slurm_allow_removals=True, **lost).text.partition("Plan for Slurm")[2]
    for line in (
        "PrivateData to its default",
        "the qos short.",
        "the account students.",
        "the reservation class.",
    ):
        assert line in plan.partition("TASK")[0]
    lab.site()


def test_a_hand_edit_is_named_and_kept(lab):
    lab.root("node0").output("echo KillWait=77 >>/etc/slurm/slurm.conf")
    lab.root("node1").output("echo '# mine too' >>/etc/logrotate.d/slurmd")
    run = lab.site()
    assert "Overwrite the hand edit of /etc/slurm/slurm.conf on node0." in run.text
    assert "Overwrite the hand edit of /etc/logrotate.d/slurmd on node1." in run.text
    assert lab.root("node0").output("tail -qn1 /var/lib/slurmwright/replaced/slurm.conf.2*") == "KillWait=77"
    # The first copy is of the package's own file.
    assert (
        lab.root("node1").output("tail -qn1 /var/lib/slurmwright/replaced/slurmd.2*").endswith("# mine too")
    )
    assert "hand edit" not in lab.site("--check").text


def test_runs_are_logged_and_a_clone_that_is_behind_is_refused(lab, own, tmp_path):
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(own.inventory, *words)
    git(tmp_path, "clone", "site", "second")
    second = using(lab, tmp_path / "second")
    (own.inventory / "group_vars/slurm_controller.yml").write_text(
        "slurm_reservations: {exam: {Nodes: node2, Users: demo}}\n"
    )
    git(own.inventory, "add", ".")
    git(own.inventory, "commit", "-m", "Reserve a node")
    try:
        own.site("--tags=accounting")
        log = lab.root("node0").output("tail -n 3 /var/log/slurmwright-runs.log")
        for part in (
            "Run by ",
            "site.yml",
            git(own.inventory, "rev-parse", "HEAD"),
            "Add the reservation exam.",
        ):
            assert part in log
        run = second.failure("site")
        assert "which this clone is behind" in run.text
        assert run.changed_hosts == set()
        git(second.inventory, "pull")
        assert second.site("--tags=accounting").changed_hosts == set()
    finally:
        lab.site("--tags=accounting", slurm_allow_older_commit=True)


def test_a_password_for_slurm_conf_is_refused(lab):
    run = lab.failure("site", "-v", slurm_config={"JobCompPass": SECRET})
    assert "JobCompPass: it holds a password" in run.text
    assert SECRET not in run.output


def test_a_vaulted_file_reaches_only_those_who_need_it(lab, user, tmp_path):
    script, vault = tmp_path / "note.sh", f"--vault-password-file={tmp_path / 'password'}"
    (tmp_path / "password").write_text("open")
    script.write_text(f"#!/bin/sh\necho {SECRET} | wc -c >/tmp/noted\n")
    subprocess.run(
        ["ansible-vault", "encrypt", vault, script], check=True, stdin=subprocess.DEVNULL, capture_output=True
    )
    given = {
        "slurm_files": {"note.sh": str(script)},
        "slurm_config": {"PrivateData": "usage", "EpilogSlurmctld": "/etc/slurm/note.sh"},
    }
    assert "is vaulted, and cannot be decrypted" in lab.failure("site", **given).text
    assert SECRET not in lab.site("--diff", "-vvv", vault, **given).output
    user.output("srun true")
    user.wait_for("cat /tmp/noted", str(len(SECRET) + 1))
    assert user.output(f"grep -rls -D skip {SECRET} /etc /var/lib /var/log; true") == ""
    assert lab.root("node1").output(f"grep -rls -D skip {SECRET} /etc /var/lib/slurm*; true") == ""
    assert lab.root("node0").output("journalctl | grep slurmwright_files | grep -c 'wc [-]c'; true") == "0"
    assert lab.site(vault, **given).changed_hosts == set()
    lab.site()

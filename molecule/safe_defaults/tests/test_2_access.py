import subprocess

import pytest

from accountkit import associations

SSH = "ssh -o BatchMode=yes"
ONLY_DEMO = {"students": {"Users": ["demo"], "GrpTRES": {"gpu": 3}, "QOS": ["normal", "short"]}}


@pytest.fixture
def ada(lab):
    session = lab.session("ada")
    yield session
    lab.root("node0").output("scancel --user=ada")
    lab.root("node0").wait_for("squeue --user=ada --noheader", "")


def can_log_in(lab, user):
    try:
        lab.greeting(user)
    except subprocess.CalledProcessError:
        return False
    return True


def test_nobody_reaches_a_node_without_a_job(user):
    assert "you have no active jobs" in user.run(f"{SSH} node1 true").stderr
    user.submit("--nodelist=node1")
    assert "step_extern" in user.output(f"{SSH} node1 cat /proc/self/cgroup")


def test_only_admins_keep_keyboard_interactive_logins_on_a_node(lab):
    allowed = "echo KbdInteractiveAuthentication yes >/etc/ssh/sshd_config.d/10-site.conf"
    with lab.planted("node1", allowed, "rm /etc/ssh/sshd_config.d/10-site.conf"):
        lab.site("--tags=slurm")
        ask = "sshd -T -C user={},host=a,addr=127.0.0.1 | sed -n 's/^kbdinteractiveauthentication //p'"
        assert [lab.root("node1").output(ask.format(name)) for name in ("demo", "admin")] == ["no", "yes"]


def test_someone_who_ran_ansible_once_is_no_admin_for_ever(lab):
    """The lab's admin is in no admin group."""
    assert lab.session("admin").output(f"{SSH} node1 whoami") == "admin"
    lab.site("--tags=slurm", ansible_user="root")
    assert "you have no active jobs" in lab.session("admin").run(f"{SSH} node1 true").stderr
    lab.site("--tags=slurm", ansible_user="root", slurm_admin_users="admin")


def test_someone_who_leaves_a_limited_account_gets_no_freer_one(lab, ada):
    running, held = ada.submit("--nodelist=node1"), ada.submit("--hold", "true", "PENDING")
    run = lab.site("--tags=accounting", slurm_accounts=ONLY_DEMO)
    assert "Take no new job from the user ada in students" in run.text
    assert ada.run("sbatch --wrap=true").rc != 0
    ada.output(f"scontrol release {held}")
    ada.wait_for(f"squeue --noheader --states=all --jobs={held} --format=%T", "COMPLETED")
    ada.output(f"scancel {running}")
    ada.wait_for("squeue --me --noheader", "")
    assert "Remove the user ada in students." in lab.site("--tags=accounting", slurm_accounts=ONLY_DEMO).text
    lab.site("--tags=accounting", slurm_accounts=ONLY_DEMO)
    assert not any(line.endswith("|ada") for line in associations(lab))
    assert "Invalid account" in ada.run("sbatch --wrap=true").stderr
    lab.site("--tags=accounting")
    assert ada.output("srun printenv SLURM_JOB_ACCOUNT") == "students"


def test_someone_who_leaves_slurm_users_is_locked_out_and_keeps_files_and_jobs(lab, ada):
    declared = {
        "slurm_users": {"ada": {"uid": 2001, "ssh_keys": [(lab.folder / "id_ed25519.pub").read_text()]}}
    }
    lab.site("--tags=identity", **declared)
    assert can_log_in(lab, "ada")
    ada.output("echo draft >thesis; cp .ssh/authorized_keys own-copy")
    job, root = ada.submit("--nodelist=node1"), lab.root("node0")
    for by_hand in (
        "add account by-hand",
        "add user ada account=by-hand",
        "add user ada account=students partition=main",
        "add coordinator account=students names=ada",
        "modify user ada set AdminLevel=Operator",
    ):
        root.output(f"sacctmgr --immediate {by_hand}")
    assert "Lock ada out" in lab.site("--check", slurm_users={}).text
    assert can_log_in(lab, "ada")
    assert "Lock ada out" in lab.site(slurm_users={}).text
    assert root.output("cat /home/ada/.ssh/authorized_keys /home/ada/thesis") == "draft"
    root.output("grep -v Slurmwright /home/ada/own-copy >/home/ada/.ssh/authorized_keys")
    assert not can_log_in(lab, "ada")
    for account in ("students", "by-hand"):
        assert root.run(f"sbatch --uid=ada --account={account} --wrap=true").rc != 0
    assert root.output("sacctmgr -nP show user ada withcoord format=AdminLevel,Coordinators") == "None|"
    assert root.job_identity(job)[0] == "RUNNING"
    assert lab.site(slurm_users={}).changed_hosts == set()
    lab.site(**declared)
    assert can_log_in(lab, "ada")
    ada.output("srun true")


def test_a_reservation_that_is_removed_takes_no_new_job_and_its_old_ones_finish(lab, user):
    lab.site("--tags=accounting", slurm_reservations={"class": {"Nodes": "node1", "Users": "demo"}})
    user.output("rm -f stop")
    running = user.submit("--reservation=class --gres=gpu:2", "until [ -e stop ]; do sleep 0.5; done")
    waiting = user.submit("--reservation=class --gres=gpu:1 --nodelist=node1", "true", "PENDING")
    assert "Remove the reservation class." in lab.site("--tags=accounting").text
    assert "reservation is invalid" in user.run("sbatch --reservation=class --wrap=true").stderr
    user.output("touch stop")
    ask = f"squeue --noheader --states=all --jobs={running},{waiting} --Format=State,RestartCnt | xargs"
    user.wait_for(ask, "COMPLETED 0 COMPLETED 0")

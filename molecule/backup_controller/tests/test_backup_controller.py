import pytest

pytestmark = pytest.mark.usefixtures("jobs")
SETTINGS = {"StateSaveLocation": "/home/.slurm-state", "SlurmctldTimeout": 10}


def test_a_state_folder_that_is_not_shared_is_refused(lab):
    hidden = ("mount -t tmpfs own /home/.slurm-state", "umount /home/.slurm-state")
    with lab.planted("standby1", *hidden):
        run = lab.failure("site")
    assert "StateSaveLocation (standby1): /home/.slurm-state is not the controller's folder there" in run.text
    assert run.changed_hosts == set()
    assert "token" not in lab.root("node0").output("ls -A /home/.slurm-state")


def test_no_change_goes_live_while_the_backup_cannot_be_reached(lab):
    files = lab.live_files()
    with lab.stopped("standby1"):
        run = lab.failure("site", slurm_config=SETTINGS | {"KillWait": 9})
    assert "backup controller (standby1): it cannot be reached, and would take over" in run.text
    assert (run.changed_hosts, lab.live_files()) == (set(), files)


def test_the_backup_takes_jobs_with_the_latest_config_while_the_first_controller_is_stopped(lab):
    demo, before = lab.session("demo"), lab.starts()
    lab.site(slurm_config=SETTINGS, slurm_partitions={"main": {}, "extra": {}})
    assert lab.restarted_since(before) == set()

    with lab.stopped("node0"):
        demo.wait_for("sinfo --noheader --partition=extra --format=%R", "extra", seconds=180)
        assert "node0 is DOWN" in demo.run("scontrol ping").stdout
        assert demo.batch("#!/bin/sh\nsrun hostname", "--partition=extra --nodelist=node2", 240) == "node2"
        queued = demo.submit("--hold", "true", state="PENDING")

    demo.wait_for("scontrol ping | grep -c 'is UP'", "2")
    demo.wait_for(f"squeue --noheader --jobs={queued} --format=%T", "PENDING")
    demo.output(f"scancel {queued}")
    lab.site()
    lab.play("doctor")


def test_a_roll_back_and_a_new_key_reach_the_backup_and_the_login_host(lab):
    files = lab.live_files()
    assert "rolled back" in lab.failure("site", slurm_config=SETTINGS | {"TaskProlog": "/bin/false"}).text
    for name in ("node0", "standby1", "login1"):
        assert lab.root(name).output("cd /etc/slurm; cat slurm.conf gres.conf cgroup.conf") == files
    lab.play("rotate_munge_key", slurm_allow_job_loss=True)
    lab.session("demo").wait_for("scontrol ping | grep -c 'is UP'", "2")
    lab.play("doctor")


def test_with_accounting_the_backup_takes_jobs_and_their_records_follow(lab):
    demo, accounting = lab.session("demo"), {"slurm_accounting": True, "slurm_database_memory": "128M"}
    lab.site(**accounting)
    lab.site(slurm_partitions={"main": {}, "later": {}}, **accounting)
    with lab.stopped("node0"):
        demo.wait_for("sinfo --noheader --partition=later --format=%R", "later", seconds=120)
        job = demo.batch("#!/bin/sh\necho $SLURM_JOB_ID", "--nodelist=node2", 120)
    demo.wait_for("scontrol ping | grep -c 'is UP'", "2", seconds=120)
    demo.wait_for(f"sacct -nPX --jobs={job} --format=State", "COMPLETED", seconds=120)

import pytest

from accountkit import associations
from labkit import WatchedJobs

FOLDER = "/var/backups/slurmwright"


@pytest.fixture
def back_up(lab, tmp_path):
    def make():
        folder = tmp_path / "my backups"
        run = lab.play("backup", "-vvv", slurm_backup_to=str(folder))
        # The start of a gzip file, in base64.
        assert "H4sI" not in run.output
        return max(folder.glob("*.tar.gz"))

    return make


def finished_job(user):
    job = user.output("srun --time=1 --gres=gpu:1 printenv SLURM_JOB_ID")
    user.wait_for(f"sacct -nPX --jobs={job} --format=State", "COMPLETED")
    return job


def history(user):
    listing = user.output("sacct -nPXD --starttime=2020-01-01 --format=JobID,Account,State,AllocTRES")
    # slurmctld reports its recent jobs again, and no longer says who cancelled one.
    return listing.replace(" by 1500", "").splitlines()


def states(user, job):
    """Of each of its runs."""
    return user.output(f"sacct -nPXD --jobs={job} --format=State | cut -d' ' -f1 | xargs")


def assert_no_record_is_left_open(lab):
    assert "No runaway jobs" in lab.root("node0").output("echo n | sacctmgr show runawayjobs")


def rebuild(lab, *names):
    for name in names:
        lab.remove(name)
    lab.up()


def test_the_archive_is_private_on_both_machines(lab, back_up):
    archive = back_up()
    assert archive.stat().st_mode & 0o777 == 0o600
    assert (
        lab.root("node0").output(f"stat -c '%a %U' {FOLDER} {FOLDER}/{archive.name}") == "700 root\n600 root"
    )


def test_the_timer_keeps_its_newest_archives_and_all_others(lab, back_up):
    by_hand, root = back_up().name, lab.root("node0")
    assert "Sun *-*-* 03:30:00" in root.output("systemctl show -P TimersCalendar slurmwright-backup.timer")
    assert root.output("systemctl is-active slurmwright-backup.timer") == "active"
    for _ in range(3):
        root.output("systemctl start slurmwright-backup.service")
    kept = root.output(f"ls {FOLDER}").split()
    assert by_hand in kept
    assert sum("timer" in name for name in kept) == 2
    lab.site("--tags=backup", slurm_backup_schedule=False)
    assert "slurmwright" not in root.output("systemctl list-timers --all")


def test_a_damaged_archive_and_a_whole_controller_are_refused(lab, user, back_up):
    archive, job, starts = back_up(), user.submit("--time=10"), lab.starts()
    assert "still has all" in lab.failure("restore", slurm_restore_from=str(archive)).text
    forced = {"slurm_restore_from": str(archive), "slurm_restore_overwrite": "state,database"}
    assert f"{job} (demo, running)" in lab.failure("restore", **forced).text
    content = bytearray(archive.read_bytes())
    content[len(content) // 2] ^= 1
    archive.write_bytes(content)
    run = lab.failure("restore", slurm_allow_job_loss=True, **forced)
    assert "is damaged" in run.text
    assert run.changed_hosts == set()
    assert lab.restarted_since(starts) == set()


def test_a_backup_fails_without_its_disk_or_a_jobs_script(lab, user):
    root, elsewhere = lab.root("node0"), {"slurm_backup_dir": "/mnt/backup/slurm"}
    with lab.planted("node0", "mkdir -p /mnt/backup; mount -t tmpfs disk /mnt/backup", "umount /mnt/backup"):
        lab.site("--tags=backup", **elsewhere)
    assert root.run("systemctl start slurmwright-backup.service").rc != 0
    assert root.output("ls -A /mnt/backup") == ""
    assert (
        "backup_failed (node0): the last backup failed: /mnt/backup is not mounted"
        in lab.failure("doctor").text
    )
    job = user.submit("--hold --time=1", state="PENDING")
    root.output(f"rm /var/lib/slurm/slurmctld/hash.?/job.{job}/script")
    assert f"lacks the script or the environment of job {job}" in lab.failure("backup").text
    lab.site("--tags=backup")


def test_a_restore_that_is_stopped_before_its_checks_end_replaces_nothing(lab, user, back_up):
    forced = {"slurm_restore_from": str(back_up()), "slurm_restore_overwrite": "state,database"}
    lab.kill_after("Unpack the archive", "restore", **forced)
    job = user.submit("--time=10")
    identity = user.job_identity(job)
    lab.site()
    assert user.job_identity(job) == identity
    assert not lab.host("node0").file("/var/lib/slurmwright/restore").exists


@pytest.mark.parametrize("parts", ["state", "state,database"])
def test_a_restore_runs_no_job_again_and_reuses_no_id(lab, user, back_up, parts):
    user.output("rm -f stop runs")
    finished_job(user)
    before = [line for line in history(user) if "|COMPLETED|" in line]
    script = "echo $SLURM_JOB_ID >>runs; until [ -e stop ]; do sleep 0.5; done"
    ran = user.submit("--time=10 --nodelist=node1 --gres=gpu:2", script)
    waited = user.submit("--time=10 --nodelist=node1 --gres=gpu:1", script, "PENDING")
    # The database stays, and knows that this one has not run.
    keeps_database = parts == "state"
    follower = user.submit(f"--hold --dependency=afterok:{ran}", "true", "PENDING") if keeps_database else ""
    archive = back_up()
    user.output("touch stop")
    user.wait_for("squeue --me --noheader --format=%i", follower)
    later = finished_job(user)
    run = lab.play(
        "restore",
        slurm_restore_from=str(archive),
        slurm_restore_overwrite=parts,
        slurm_allow_job_loss=keeps_database,
    )
    fate = (
        "Ended since the backup, as the database says"
        if keeps_database
        else "they may have run after the backup"
    )
    assert f"{fate}: {ran} (demo, running), {waited} (demo, pending)." in run.text
    assert int(finished_job(user)) > int(later)
    if keeps_database:
        user.output(f"scontrol release {follower}")
        user.wait_for(f"sacct -nPX --jobs={follower} --format=State", "COMPLETED")
    left = "" if keeps_database else "JobHeldUser JobHeldUser"
    user.wait_for("squeue --me --noheader --format=%r | sed 's/.*held.*/JobHeldUser/' | xargs", left)
    assert user.output("xargs <runs") == f"{ran} {waited}"
    if not keeps_database:
        user.output(f"scancel {ran} {waited}")
        user.wait_for(f"sacct -nPX --jobs={ran},{waited} --format=State | grep -c CANCELLED", "2")
    runs = ("COMPLETED", "COMPLETED") if keeps_database else ("REQUEUED CANCELLED", "CANCELLED")
    assert (states(user, ran), states(user, waited)) == runs
    assert set(before) <= set(history(user))
    assert_no_record_is_left_open(lab)


def test_a_destroyed_controller_comes_back_with_its_queue_and_history(lab, back_up):
    user = lab.session("demo")
    lab.root("node0").output("sacctmgr -i add account by-hand; echo own >/etc/slurm/notes")
    old = finished_job(user)
    jobs = WatchedJobs(user)
    cancelled = user.submit("--begin=now+1day --time=1", state="PENDING")
    # Past the save that follows a submission. None follows a cancellation.
    user.output(f"sleep 10; scancel {cancelled}")
    archive, before, accounts = back_up(), history(user), associations(lab)
    rebuild(lab, "node0")
    assert "Would restore" in lab.play("restore", "--check", slurm_restore_from=str(archive)).text
    lab.kill_after("Start slurmdbd", "restore", slurm_restore_from=str(archive))
    run = lab.play("restore", slurm_restore_from=str(archive))
    jobs.check()
    assert f"Held, since they may have run after the backup: {jobs.waiting} (demo, pending)." in run.text
    lab.root("node0").output("xargs scontrol release </var/lib/slurmwright/held-by-restore.txt")
    after = history(user)
    assert set(before) <= set(after), "\n".join(after)
    assert associations(lab) == accounts
    assert lab.root("node0").output("cat /etc/slurm/notes") == "own"
    assert "Nodes=node2" in user.output("scontrol show reservation later")
    jobs.finish()
    assert int(finished_job(user)) > int(jobs.waiting) > int(old)
    assert lab.site().changed_hosts == set()


def test_the_database_alone_goes_back_and_the_queue_stays(lab, user, back_up):
    lab.site("--tags=accounting", slurm_accounts={"lab": {"Users": ["demo"]}, "dropped": {"Users": ["demo"]}})
    lab.root("node0").output("sacctmgr -i add account deleted")
    ends_later = user.submit("--time=10")
    user.wait_for(f"sacct -nPX --jobs={ends_later} --format=State", "RUNNING")
    archive = back_up()
    user.output(f"scancel {ends_later}")
    lab.site("--tags=accounting")
    lab.root("node0").output("sacctmgr -i delete account deleted")
    job = user.submit("--time=10")
    user.wait_for(f"sacct -nPX --jobs={job} --format=State", "RUNNING")
    lab.play("restore", slurm_restore_from=str(archive), slurm_restore_overwrite="database")
    assert "deleted|" in associations(lab)
    assert "dropped|" not in associations(lab)
    assert user.job_identity(job)[0] == "RUNNING"
    assert "CREATE TABLE" in lab.root("node0").output("head -40 /var/lib/slurmwright/replaced/database.*")
    new = finished_job(user)
    user.output(f"scancel {job}")
    # Records reach the database in their order.
    finished_job(user)
    assert states(user, new) == "COMPLETED"
    assert_no_record_is_left_open(lab)


def test_with_every_host_lost_the_key_comes_back_too(lab, user, back_up):
    held, key = user.submit("--hold --time=1", "echo from before", state="PENDING"), lab.munge_key("node0")
    archive = back_up()
    rebuild(lab, "node0", "node1", "node2")
    lab.play("restore", slurm_restore_from=str(archive))
    assert lab.munge_key("node2") == key
    user.output(f"scontrol release {held}")
    user.wait_for(f"cat slurm-{held}.out", "from before")

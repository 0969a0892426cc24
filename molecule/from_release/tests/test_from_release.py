"""These run in order, on one cluster."""

import pytest

from labkit import WatchedJobs
from releasekit import build_with_release


@pytest.fixture(scope="module")
def old_play(lab, tmp_path_factory):
    return build_with_release(lab, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def archive(old_play, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    assert old_play("playbooks/backup.yml", slurm_backup_to=str(folder)).returncode == 0
    return next(folder.glob("*.tar.gz"))


def test_the_jobs_go_on_and_the_default_that_would_harm_them_waits(lab, user, old_play, archive):
    # The release arms a restore before the check that refuses this one.
    refused = {"slurm_restore_overwrite": "state", "slurm_uid": 999}
    assert old_play("playbooks/restore.yml", slurm_restore_from=str(archive), **refused).returncode != 0
    assert lab.host("node0").file("/var/lib/slurmwright/restore/plan.json").exists
    jobs = WatchedJobs(user)
    wide = user.submit("--nodes=2 --time=20 --mem=100", "until [ -e stop ]; do sleep 0.5; done; srun true")
    too_long = user.submit("--qos=short --time=11", "true", "PENDING")
    run = lab.site(slurm_users={})
    assert "slurm_ssh_adopt: this new default waits, since jobs are running" in run.text
    assert "Lock ada out" in run.text
    assert "hand edit" not in run.text
    assert all(
        part in lab.live_files() for part in ("ReturnToService=1", "TRESBillingWeights", "EnforcePartLimits")
    )
    assert lab.site(slurm_users={}).changed_hosts == set()
    jobs.check()
    jobs.finish()
    user.wait_for(f"sacct -nPX --jobs={wide},{too_long} --format=State | xargs", "COMPLETED PENDING")


def test_once_no_job_runs_it_is_turned_on(lab, user):
    lab.site()
    assert "you have no active jobs" in user.run("ssh -o BatchMode=yes node1 true").stderr
    assert lab.site().changed_hosts == set()


def test_the_releases_backup_is_restored(lab, user, archive):
    last = user.output("srun --time=1 printenv SLURM_JOB_ID")
    user.wait_for("squeue --noheader", "")
    lab.play("restore", slurm_restore_from=str(archive), slurm_restore_overwrite="state,database")
    assert int(user.output("srun --time=1 printenv SLURM_JOB_ID")) > int(last)

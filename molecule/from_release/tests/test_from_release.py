"""These run in order, on one cluster."""

import json
import os
import subprocess

import pytest

from labkit import PROJECT, WatchedJobs

RELEASE = "94be3fa"


@pytest.fixture(scope="module")
def old_play(lab, tmp_path_factory):
    """Runs a playbook of the release, which needs the repository's history."""
    folder = tmp_path_factory.mktemp("release")
    packed = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    env = os.environ | {"ANSIBLE_CONFIG": str(folder / "ansible.cfg"), "PYTHONPATH": str(folder / "src")}

    def play(path, *options, **variables):
        command = ["ansible-playbook", "-i", lab.inventory, path, "-e", json.dumps(variables), *options]
        return subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    built = play("site.yml")
    assert built.returncode == 0, built.stdout[-4000:]
    assert "ReturnToService=2" in lab.live_files()
    return play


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

"""Only the end of its job, or a boot, may empty a $SLURM_TMPDIR."""

import pytest

from labkit import eventually

PARENT = "/localscratch/slurm-jobs"
# No step before the upset: slurmd saves its list of jobs when one starts.
SCRIPT = (
    "echo kept >$SLURM_TMPDIR/data; echo ready; until [ -e go-on ]; do sleep 0.2; done; "
    "srun --quiet sh -c 'cat $SLURM_TMPDIR/data'"
)
AGEING = "/etc/tmpfiles.d/site.conf"
UPSETS = {
    "slurmd is killed": "systemctl kill --kill-who=main --signal=KILL slurmd; systemctl restart slurmd",
    # As Debian does for /tmp and /var/tmp, where slurm_local_scratch may well lie.
    "old files are cleaned": f"echo 'd /localscratch - - - 1s' >{AGEING}; sleep 2; "
    f"systemctl start systemd-tmpfiles-clean; rm {AGEING}",
    "a package's script runs tmpfiles": "systemd-tmpfiles --create --remove --prefix=/localscratch",
}


@pytest.mark.parametrize("upset", UPSETS)
def test_a_running_job_keeps_its_files(lab, user, upset):
    user.output("rm -f go-on")
    job = user.submit("--nodelist=node1 --output=folder.out", SCRIPT)
    user.wait_for("cat folder.out", "ready")
    lab.root("node1").output(UPSETS[upset])
    lab.root("node1").wait_for("ss -Hltn 'sport = :6818' | wc -l", "1")
    user.output("touch go-on")
    user.wait_for(f"squeue --noheader --jobs={job} --states=RUNNING,COMPLETING", "")
    assert user.output("cat folder.out").splitlines() == ["ready", "kept"]
    eventually(lambda: lab.host("node1").file(f"{PARENT}/{job}").exists, False)


def test_a_job_does_not_inherit_the_files_of_another_users_job_with_its_id(lab, user):
    job = user.submit("--hold --nodelist=node1", "ls -A $SLURM_TMPDIR; echo end", state="PENDING")
    lab.root("node1").output(f"install -d -o admin {PARENT}/{job} && touch {PARENT}/{job}/secret")
    user.output(f"scontrol release {job}")
    user.wait_for(f"cat slurm-{job}.out", "end")

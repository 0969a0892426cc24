import pytest

from labkit import eventually


def start(lab, session, script):
    """A job on node1 that has run the script in its folder, and that folder."""
    job = session.submit("--nodelist=node1", f"cd $SLURM_TMPDIR && {script} && pwd && sleep 600")
    folder = f"/localscratch/slurm-jobs/{job}"
    session.wait_for(f"cat slurm-{job}.out", folder)
    return job, lab.host("node1").file(folder)


def test_the_folder_is_local_and_private(lab, alice):
    _, folder = start(lab, alice, "echo secret >data")
    assert (folder.user, folder.mode) == ("alice", 0o700)
    assert not lab.host("node2").file(folder.path).exists
    assert "Permission denied" in lab.session("demo").run(f"srun -w node1 cat {folder.path}/data").stderr


@pytest.mark.parametrize("launch", ["srun", "salloc --quiet srun"])
def test_it_goes_when_the_job_ends(lab, alice, launch):
    folder = alice.output(f"{launch} -w node1 sh -c 'touch $SLURM_TMPDIR/data && echo $SLURM_TMPDIR'")
    eventually(lambda: lab.host("node1").file(folder).exists, False)


def test_a_cancel_removes_it_and_spares_links_targets_and_other_jobs(lab, alice):
    alice.write("results/kept", "kept")
    traps = "ln -s ~/results home && ln -s /etc/hostname file && mkdir -p a/b && chmod 0 a"
    job, folder = start(lab, alice, traps)
    _, other = start(lab, alice, "touch data")
    alice.output(f"scancel {job}")
    eventually(lambda: folder.exists, False)
    assert other.listdir() == ["data"]
    assert alice.output("cat results/kept") == "kept"
    assert lab.root("node1").output("cat /etc/hostname") == "node1"


def test_the_sites_own_prolog_still_runs(lab, alice):
    job = alice.output("srun -w node1 printenv SLURM_JOB_ID")
    assert job in lab.root("node1").output("cat /var/tmp/prolog.log").split()


def test_a_bad_script_of_the_sites_own_is_rolled_back(lab, alice):
    assert "rolled back" in lab.failure("site", slurm_config={"TaskProlog": "/bin/false"}).text
    assert alice.output("srun printenv SLURM_TMPDIR").startswith("/localscratch/")

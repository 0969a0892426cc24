import signal
import time
from contextlib import contextmanager

from labkit import Run, read_past

ROLLED_BACK = "The change failed, and was rolled back"


@contextmanager
def paused_after(process, task):
    read_past(process, task)
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_a_job_that_comes_after_the_rehearsal_is_seen_before_the_files_go_live(lab, user, queue):
    files, starts = lab.live_files(), lab.starts()
    with lab.start("site", slurm_config={}) as process:
        with paused_after(process, "slurm_config : Write slurm.conf"):
            job = queue.add("--licenses=matlab")
        run = Run(process)
    assert not run.ok
    assert f"Licenses from matlab:1 to none for {job} (demo, pending)" in run.text
    assert user.output(f"squeue --noheader --jobs={job} --format=%W").startswith("matlab")
    assert (lab.live_files(), lab.restarted_since(starts)) == (files, set())


def test_no_job_starts_on_files_that_are_not_proven(lab, user):
    with lab.start("site", slurm_config={"Licenses": "matlab:2", "TaskProlog": "/bin/false"}) as process:
        with paused_after(process, "slurmctld : Start or reconfigure"):
            job = user.output("sbatch --parsable --wrap 'srun true'")
            # Long enough for the scheduler to start it.
            time.sleep(6)
        assert ROLLED_BACK in Run(process).text
    user.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", "COMPLETED")


def test_a_job_that_is_lost_all_the_same_is_named_and_the_change_goes_back(lab, user):
    files, job, root = lab.live_files(), user.submit("--no-requeue --nodelist=node2"), lab.root("node0")
    with lab.start("site", slurm_config={"Licenses": "matlab:3"}) as process:
        with paused_after(process, "slurmctld : Start or reconfigure"):
            root.output("scontrol update NodeName=node2 State=DOWN Reason=accident")
            root.output("scontrol update NodeName=node2 State=RESUME")
        run = Run(process)
    assert not run.ok
    assert f"{job} (demo, node_fail) was ended by Slurm" in run.text.partition(ROLLED_BACK)[2]
    assert lab.live_files() == files


def test_jobs_that_end_by_themselves_are_no_loss_even_when_slurm_has_forgotten_them(lab, user):
    quick = {"Licenses": "matlab:2", "MinJobAge": 4}
    lab.site(slurm_config=quick)
    user.output("rm -f stop")
    jobs = [user.submit("", f"until [ -e stop ]; do sleep 0.5; done; exit {status}") for status in (0, 3)]
    cancelled = user.submit("--hold", state="PENDING")
    with lab.start("site", slurm_config=quick | {"KillWait": 14}) as process:
        with paused_after(process, "slurmctld : Start or reconfigure"):
            user.output(f"touch stop; scancel {cancelled}")
            user.wait_for(f"squeue --noheader --states=all --format=%A | grep -x {jobs[0]} | wc -l", "0", 120)
        run = Run(process)
    assert run.ok, run.output[-4000:]
    lab.site()


def test_nor_does_one_start_on_them_when_the_run_is_killed(lab, user):
    files = lab.live_files()
    with lab.start("site", slurm_config={"Licenses": "matlab:2", "TaskProlog": "/bin/false"}) as process:
        read_past(process, "slurmctld : Start or reconfigure")
        process.kill()
    job = user.output("sbatch --parsable --wrap 'srun true'")
    user.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", "COMPLETED", seconds=180)
    assert lab.live_files() == files
    lab.site()


def test_a_full_cluster_takes_no_change_that_only_a_test_job_could_prove(lab, user):
    user.submit("--nodes=2 --exclusive")
    run = lab.failure("site", slurm_config={"Licenses": "matlab:2", "TaskProlog": "/bin/false"})
    assert "A change of TaskProlog could fail each job that starts, and no node has room" in run.text
    assert "TaskProlog" not in lab.live_files()
    lab.site(slurm_config={"Licenses": "matlab:2", "KillWait": 12})
    lab.site()

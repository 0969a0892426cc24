import time

import pytest

from labkit import Run, eventually, read_past

pytestmark = pytest.mark.usefixtures("jobs")
LOCK = "/run/slurmwright.lock"
# The watched job starts no step during a rotation.
DESPITE_JOBS = {"slurm_allow_job_loss": True}


def works(lab):
    return lab.session("demo").run("srun --immediate=5 -N2 true", seconds=20).rc == 0


def test_a_second_run_is_refused_while_the_first_goes_on(lab):
    lab.session("demo").submit("--nodelist=node2 --job-name=holder")
    with lab.start("maintain", nodes="node2", slurm_maintain_upgrade=False) as first:
        read_past(first, "drain : Drain")
        second = lab.failure("site", slurm_config={"KillWait": 5})
        lab.site("--check")
        lab.session("demo").output("scancel --name=holder")
        assert Run(first).ok
    assert f"process {first.pid}, run" in second.text.partition("Another run is changing the cluster:")[2]
    assert second.changed_hosts == set()
    lab.root("node0").wait_for(f"test ! -e {LOCK}", "", seconds=5)


def test_the_lock_of_a_control_machine_that_died_runs_out(lab):
    lab.root("node0").output(f"echo root@elsewhere >{LOCK}; touch --date='40 seconds ago' {LOCK}")
    started = time.monotonic()
    lab.site()
    assert 19 < time.monotonic() - started < 120


@pytest.mark.parametrize(
    "task",
    [
        "change : Record the working nodes",
        "slurmctld : Set up the service",
        "slurmctld : Start or reconfigure",
        "slurmd : Set up and start slurmd",
    ],
)
def test_a_run_killed_anywhere_leaves_a_working_cluster_and_the_next_one_finishes(lab, task):
    change = {"slurm_config": {"AuthInfo": f"cred_expire={300 + len(task) + ord(task[-1])}"}}
    before = lab.starts()
    lab.kill_after(task, "site", **change)
    eventually(lambda: works(lab), True)
    assert "a run did not finish its change" in lab.failure("doctor").text
    lab.site(**change)
    assert lab.restarted_since(before) == {("node0", "slurmctld"), ("node1", "slurmd"), ("node2", "slurmd")}
    lab.play("doctor")


def test_the_controller_rolls_back_by_itself_when_the_run_dies_on_a_bad_change(lab):
    lab.site()
    files = lab.live_files()
    lab.root("node0").output("echo 'not Lua' >/etc/slurm/job_submit.lua")
    lab.kill_after("slurmctld : Create slurmctld", "site", slurm_config={"JobSubmitPlugins": "lua"})
    # As the run's next task does, if it has not begun already.
    lab.root("node0").run("systemctl restart slurmctld")
    assert not works(lab)
    assert lab.live_files() != files
    eventually(lab.live_files, files, seconds=120)
    eventually(lambda: works(lab), True)
    lab.site()
    lab.play("doctor")


def test_a_roll_back_keeps_the_jobs_of_a_partition_that_the_change_added(lab):
    demo = lab.session("demo")
    change = {
        "slurm_partitions": {"main": {}, "extra": {}},
        "slurm_cgroup_config": {"CgroupMountpoint": "/nowhere"},
        "slurm_registration_timeout": 20,
    }
    with lab.start("site", **change) as process:
        read_past(process, "slurmctld : Start or reconfigure")
        job = demo.output("sbatch --parsable --hold --partition=extra --wrap true")
        assert "rolled back" in Run(process).text
    assert demo.output(f"squeue --noheader --jobs={job} --format=%T") == "PENDING"
    assert "PartitionName=extra" in lab.live_files()
    demo.output(f"scancel {job}")
    lab.site()
    assert demo.output("sinfo --noheader --format=%R") == "main"


@pytest.mark.parametrize(
    ("task", "outcome", "is_live"),
    [
        ("identity : Create groups", "Unreachable: node2", True),
        ("slurmctld : Create slurmctld", "rolled back", False),
    ],
    ids=["while-preparing", "while-going-live"],
)
def test_a_node_that_dies_in_the_middle_of_a_run(lab, task, outcome, is_live):
    change = {
        "slurm_config": {"KillWait": 23},
        "slurm_skip_unchanged": False,
        "slurm_registration_timeout": 10,
    }
    with lab.start("site", **change) as process:
        read_past(process, task)
        lab.container("node2").kill()
        text = Run(process).text
    lab.boot("node2")
    assert outcome in text
    assert ("KillWait=23" in lab.live_files()) is is_live
    lab.site()


def keys(lab):
    return {lab.munge_key(name) for name in lab.members}


def test_a_rotation_that_cannot_finish_goes_back(lab):
    old, folder = keys(lab), "/etc/systemd/system/munge.service.d"
    only_this_key = (
        f"install -o munge /etc/munge/munge.key /var/lib/munge/only; mkdir -p {folder}; "
        f"printf '[Service]\\nExecStartPre=cmp /var/lib/munge/only /etc/munge/munge.key' >{folder}/test.conf"
    )
    with lab.planted(
        "node2", f"{only_this_key}; systemctl daemon-reload", f"rm -r {folder}; systemctl daemon-reload"
    ):
        run = lab.failure("rotate_munge_key", **DESPITE_JOBS)
    assert "munged does not start with the new key" in run.text
    assert "back on its old key" in run.text
    assert keys(lab) == old
    eventually(lambda: works(lab), True)


def test_the_hosts_follow_the_controller_when_a_rotation_is_killed(lab):
    old = keys(lab)
    with lab.start("rotate_munge_key", "--forks=1", **DESPITE_JOBS) as process:
        read_past(process, "Switch the controller's munged")
        process.kill()
    assert len(keys(lab)) == 2
    eventually(lambda: works(lab), True, seconds=120)
    assert len(keys(lab) | old) == 2
    lab.site()
    assert lab.root("node2").run("ls /etc/munge/rotation").rc != 0
    lab.play("doctor")


def test_a_rotation_names_a_node_that_was_away_and_site_yml_mends_it(lab):
    with lab.stopped("node2"):
        run = lab.play("rotate_munge_key", **DESPITE_JOBS)
    assert "cut off until site.yml reaches them: node2" in run.text
    assert len(keys(lab)) == 2
    lab.site()
    assert len(keys(lab)) == 1
    eventually(lambda: works(lab), True)


def test_no_rotation_cuts_off_a_running_job(lab, jobs):
    old = keys(lab)
    assert (
        f"and so end {jobs.running} (demo, running)"
        in lab.failure("rotate_munge_key", "--limit", "!node1").text
    )
    assert keys(lab) == old

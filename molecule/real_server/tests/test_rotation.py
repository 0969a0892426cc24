"""While the hosts switch keys, a job's srun fails. So no job may run then."""

import pytest

from labkit import Run, eventually, read_past

LOOP = "set -e; until [ -e stop-looping ]; do srun true; done"
PARTITIONS = "sinfo --noheader --format=%a"
KILL_AT_LOGOUT = (
    "mkdir -p /etc/systemd/logind.conf.d; "
    "printf '[Login]\\nKillUserProcesses=yes\\n' >/etc/systemd/logind.conf.d/site.conf; "
    "systemctl kill --signal=HUP systemd-logind",
    "rm /etc/systemd/logind.conf.d/site.conf; systemctl kill --signal=HUP systemd-logind",
)


@pytest.fixture
def loops(user):
    """Jobs on one node and on two that start steps all the time."""
    user.output("rm -f stop-looping")
    return [user.submit(f"--nodes={count} --mem=50", LOOP) for count in (1, 2)]


def keys(lab):
    return {lab.munge_key(name) for name in lab.members}


def states(user, jobs):
    ask = f"squeue --noheader --states=all --jobs={','.join(jobs)} --Format=State,RestartCnt"
    return [line.split() for line in user.output(ask).splitlines()]


def test_when_the_time_is_up_the_key_stays_and_jobs_go_on(lab, user, loops):
    old = keys(lab)
    run = lab.try_play("rotate_munge_key", slurm_drain_timeout=3)
    assert states(user, loops) == [["RUNNING", "0"]] * 2
    assert not run.ok
    assert all(f"{job} (demo" in run.text for job in loops)
    assert keys(lab) == old
    assert user.output(PARTITIONS) == "up"


def test_it_waits_for_running_jobs_and_keeps_waiting_ones(lab, user, loops):
    old = keys(lab)
    with lab.start("rotate_munge_key", slurm_drain_timeout=600) as process:
        user.wait_for(PARTITIONS, "down", seconds=120)
        waiting = user.submit("--nodes=2", "srun true", state="PENDING")
        user.output("(srun --quiet --nodes=2 echo ran >srun.out 2>&1 &); sleep 5")
        assert keys(lab) == old
        user.output("touch stop-looping")
        run = Run(process)
    assert run.ok, run.output
    assert len(keys(lab) - old) == len(keys(lab)) == 1
    eventually(lambda: states(user, [*loops, waiting]), [["COMPLETED", "0"]] * 3, seconds=120)
    user.wait_for("cat srun.out", "ran\nran")


def test_a_run_that_is_killed_while_it_waits_lets_jobs_start_again(lab, user, loops):
    with lab.planted("node0", *KILL_AT_LOGOUT):
        with lab.start(
            "rotate_munge_key", ansible_ssh_args="-o ControlPath=none", slurm_drain_timeout=600
        ) as process:
            read_past(process, "List the running jobs")
            assert user.output(PARTITIONS) == "down"
            process.kill()
        user.wait_for(PARTITIONS, "up", seconds=150)
    # Ansible's worker outlives the kill, and its next try is half a minute away.
    assert user.output(f"sleep 40; {PARTITIONS}") == "up"
    assert states(user, loops) == [["RUNNING", "0"]] * 2


def test_a_node_that_keeps_the_old_key_gets_no_job_until_site_yml_mends_it(lab, user):
    lab.play("rotate_munge_key", "--limit", "!node2")
    assert "slurmwright: has an old munge key" in lab.node_state("node2")
    job = user.submit("--nodelist=node2", "srun true", state="PENDING")
    lab.site()
    eventually(lambda: states(user, [job]), [["COMPLETED", "0"]], seconds=120)

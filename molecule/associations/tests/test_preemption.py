"""What the inventory declares about preemption happens, with no PreemptType written by the admin."""

import pytest

WHOLE_NODE = "--nodelist=node1 --exclusive"


@pytest.fixture(scope="module", autouse=True)
def off_again(lab):
    yield
    lab.site(slurm_qos={"normal": {}})


def state_and_restarts(user, job):
    return user.output(f"squeue --noheader --jobs={job} --Format=State,RestartCnt").split()


def test_a_run_that_leaves_slurm_conf_alone_cannot_turn_it_on(lab):
    run = lab.failure("site", "--tags=accounting", slurm_qos={"urgent": {"Preempt": "normal"}})
    assert "Run site.yml once without --tags" in run.text
    assert run.changed_hosts == set()


def test_a_qos_preempts_the_one_that_it_names(lab, user):
    lab.site(
        slurm_qos={"urgent": {"Preempt": "spare"}, "spare": {}},
        slurm_accounts={"lab": {"Users": ["demo"], "QOS": ["normal", "urgent", "spare"]}},
    )
    spare = user.submit(f"--account=lab --qos=spare {WHOLE_NODE}")
    user.submit(f"--account=lab --qos=urgent {WHOLE_NODE}")
    assert state_and_restarts(user, spare) == ["PENDING", "1"]


def test_only_the_partition_with_a_preempt_mode_gives_way(lab, user):
    lab.site(
        slurm_partitions={
            "main": {"Default": True},
            "owner": {"PriorityTier": 10},
            "scavenger": {"PreemptMode": "requeue"},
        }
    )
    ordinary = user.submit("--nodelist=node2 --exclusive")
    scavenging = user.submit(f"--partition=scavenger {WHOLE_NODE}")
    user.submit(f"--partition=owner {WHOLE_NODE}")
    assert state_and_restarts(user, scavenging) == ["PENDING", "1"]
    waiting = user.submit("--partition=owner --nodelist=node2 --exclusive", state="PENDING")
    user.wait_for(f"squeue --noheader --jobs={waiting} --format=%r", "Resources")
    assert state_and_restarts(user, ordinary) == ["RUNNING", "0"]

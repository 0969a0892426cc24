"""What an admin closes on purpose, and what users fill, leaves a healthy cluster green."""

import pytest

NEW = "slurmwright: new, and not checked yet"
MAINTENANCE = (
    "scontrol create reservation ReservationName=work Nodes=ALL Users=root Flags=MAINT,IGNORE_JOBS "
    "StartTime=now Duration=60",
    "scontrol delete ReservationName=work",
)


def partition(setting, undo):
    return f"scontrol update PartitionName=main {setting}", f"scontrol update PartitionName=main {undo}"


def test_every_run_tests_every_node_and_changes_nothing(lab):
    run = lab.site()
    assert "A test GPU job ran on node[1-2]." in run.text
    assert run.changed_hosts == set()


def test_maintenance_inside_a_maintenance_reservation_tests_its_nodes(lab, user):
    with lab.planted("node0", *MAINTENANCE):
        waiting = user.submit("--nodelist=node2", "true", state="PENDING")
        run = lab.play("maintain", nodes="node[1-2]")
        assert user.job_identity(waiting)[0] == "PENDING"
    assert "A test GPU job ran on node[1-2]. Checked and in service: node[1-2]" in run.text


def test_maintenance_tests_nodes_whose_partition_is_down(lab):
    with lab.planted("node0", *partition("State=DOWN", "State=UP")):
        run = lab.play("maintain", nodes="node2")
    assert "A test GPU job ran on node2. Checked and in service: node2" in run.text


@pytest.mark.parametrize(
    "restriction",
    [
        partition("AllowGroups=demo ReqResv=YES RootOnly=YES", "AllowGroups=ALL ReqResv=NO RootOnly=NO"),
        partition("MinNodes=3", "MinNodes=0"),
        partition("AllocNodes=node1", "AllocNodes=ALL"),
    ],
    ids=["people", "size", "hosts"],
)
def test_a_partition_that_is_restricted_does_not_keep_its_nodes_untested(lab, restriction):
    with lab.planted("node0", *restriction):
        assert "A test GPU job ran on node[1-2]." in lab.site("--tags", "verify").text


def test_a_full_node_and_one_that_the_admin_drained_are_named(lab, user):
    job = user.submit("--nodelist=node1 --exclusive")
    before, update = user.job_identity(job), "scontrol update NodeName=node2"
    with lab.planted("node0", f"{update} State=DRAIN Reason='new fan'", f"{update} State=UNDRAIN"):
        run = lab.site()
    assert "No test job ran on node1: users' jobs leave no room." in run.text
    assert "No test job ran on node2: it is out of service (new fan)." in run.text
    assert user.job_identity(job) == before


def test_a_node_with_room_is_tested_beside_a_job_and_ahead_of_the_queue(lab, user):
    running = user.submit("--nodelist=node1 --gres=gpu:2")
    waiting = user.submit("--nodes=2 --exclusive", state="PENDING")
    before = user.job_identity(running)
    assert "A test GPU job ran on node2. A test job ran on node1." in lab.site().text
    assert (user.job_identity(running), user.job_identity(waiting)[0]) == (before, "PENDING")


@pytest.mark.usefixtures("restored")
def test_a_test_job_preempts_nothing(lab, user):
    settings = {
        "slurm_config": {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"},
        "slurm_partitions": {
            "main": {"Nodes": "ALL", "Default": True, "PriorityTier": 9, "OverSubscribe": "EXCLUSIVE"},
            "low": {"Nodes": "ALL"},
        },
    }
    lab.site(**settings)
    job = user.submit("--partition=low --nodelist=node1")
    before = user.job_identity(job)
    assert "No test job ran on node1: it could preempt" in lab.site(**settings).text
    assert user.job_identity(job) == before
    user.output("scancel --me")
    user.wait_for("squeue --noheader", "")


@pytest.mark.usefixtures("restored")
def test_a_node_in_no_partition_is_tested_only_to_be_let_in(lab):
    only_node1 = {"slurm_partitions": {"main": {"Nodes": "node1", "Default": True}}}
    assert "No test job ran on node2: it is in no partition." in lab.site(**only_node1).text
    assert "A test GPU job ran on node2." in lab.play("maintain", nodes="node2", **only_node1).text


def test_with_test_jobs_off_a_node_is_let_in_and_the_run_says_that_none_ran(lab):
    lab.root("node0").output(f"scontrol update NodeName=node2 State=DRAIN Reason='{NEW}'")
    run = lab.site(slurm_test_jobs=False)
    assert "No test job ran on node[1-2]: slurm_test_jobs is false." in run.text
    assert "In service with no test job: node2" in run.text

import datetime

import pytest

from accountkit import reconcile


def shown(lab, name):
    listing = lab.root("node0").output("scontrol --oneliner show reservations").splitlines()
    own = next((line for line in listing if line.startswith(f"ReservationName={name} ")), "")
    return dict(word.split("=", 1) for word in own.split() if "=" in word)


def reserve(lab, *options, **reservations):
    return reconcile(lab, *options, slurm_reservations=reservations)


@pytest.fixture(autouse=True)
def none_left(lab):
    yield
    reconcile(lab, slurm_prune_reservations=True)
    assert lab.root("node0").output("scontrol show reservations") == "No reservations in the system"


def test_one_is_made_on_a_busy_node_changed_mended_and_removed(lab, user):
    job = user.submit("--nodelist=node1")
    first = {"Nodes": "node1", "Users": "Alice"}
    assert "+ reservation own" in reserve(lab, "--check", own=first).text
    assert shown(lab, "own") == {}
    reserve(lab, own=first)
    assert reserve(lab, own=first).changed_hosts == set()
    second = {"Nodes": "slurm_compute", "Groups": "demo", "Duration": "2:00:00", "Flags": "magnetic"}
    reserve(lab, own=second)
    lab.root("node0").output("scontrol update Reservation=own Nodes=node2")
    reserve(lab, own=second)
    keys = ("Nodes", "Users", "Groups", "Duration")
    assert [shown(lab, "own")[key] for key in keys] == ["node[1-2]", "(null)", "demo", "02:00:00"]
    reserve(lab)
    assert shown(lab, "own") == {}
    assert user.job_identity(job)[0] == "RUNNING"


def test_one_with_jobs_is_changed_and_removed_and_one_made_by_hand_stays(lab, user):
    reserve(lab, own={"NodeCnt": 1, "Users": "demo"})
    lab.root("node0").output("scontrol create reservation=other users=root nodecnt=1 start=now duration=60")
    job = user.submit("--reservation=own")
    reserve(lab, own={"NodeCnt": 1, "Users": "demo,Alice"})
    assert sorted(shown(lab, "own")["Users"].split(",")) == ["Alice", "demo"]
    reserve(lab, own={"NodeCnt": 1, "Groups": "demo"})
    assert user.output(f"squeue --noheader --jobs={job} --format=%v") == "own"
    reserve(lab)
    assert shown(lab, "own") == {}
    assert shown(lab, "other")["State"] == "ACTIVE"
    assert user.job_identity(job)[0] == "RUNNING"


def test_times_in_the_past_give_no_error_and_no_change(lab):
    declared = {
        "over": {"Nodes": "node1", "Users": "demo", "StartTime": "2020-01-06T08:00", "Duration": "60"},
        "begun": {"Nodes": "node1", "Users": "demo", "StartTime": "2020-01-06", "EndTime": "2037-01-01"},
        "class": {"Nodes": "node2", "Users": "demo", "StartTime": "2020-01-06 08:00", "Duration": "60"}
        | {"Flags": "weekly"},
    }
    reserve(lab, **declared)
    assert shown(lab, "over") == {}
    assert shown(lab, "begun")["EndTime"] == "2037-01-01T00:00:00"
    assert datetime.datetime.fromisoformat(shown(lab, "class")["StartTime"]).strftime("%a %H") == "Mon 08"
    assert reserve(lab, **declared).changed_hosts == set()


def test_reserved_nodes_can_be_removed_and_added_with_jobs_waiting(lab, user):
    declared = {"slurm_reservations": {"own": {"Nodes": "slurm_compute", "Users": "demo"}}}
    lab.site(**declared)
    held = user.submit("--reservation=own --hold", "true", state="PENDING")
    lab.play("remove_node", nodes="node2", **declared)
    assert shown(lab, "own")["Nodes"] == "node1"
    assert user.output(f"squeue --noheader --jobs={held} --format='%v %r'") == "own JobHeldUser"
    assert "Checked and in service: node2" in lab.play("add_node", nodes="node2", **declared).text
    assert shown(lab, "own")["Nodes"] == "node[1-2]"

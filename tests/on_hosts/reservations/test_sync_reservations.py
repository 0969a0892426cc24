"""Changing reservations: after a rehearsal, at no cost to their jobs, and back if a late job suffers."""

import pytest
from ansible.module_utils._slurmwright.reservations import sync_reservations

from hostkit import fails
from roles.reservations.library import slurmwright_reservations
from slurmkit import job, plan_for, reservation

RECORD = "/var/lib/slurmwright/reservations.json"
COURSE = {"Nodes": "n1", "Users": "ada", "Duration": "60"}
LICENSED = COURSE | {"Licenses": "matlab"}


@pytest.fixture(autouse=True)
def no_jobs_in_them(host, rehearsals, systemd):
    host.programs.script("squeue --all --noheader --format=%A %v")


def declare(host, check_mode=False, prune=False, run="run", may_lose_jobs=False, **wanted):
    plan = plan_for(
        "KillWait=5", reservations={"wanted": wanted, "prune": prune}, may_lose_jobs=may_lose_jobs
    )
    return host.run_module(slurmwright_reservations, check_mode, rehearsal=plan, run=run)


def test_a_reservation_is_made_changed_and_deleted_and_each_only_once(host, slurm, rehearsals):
    for wanted, line in [
        ({"course": COURSE}, "+ reservation course Nodes=n1 Users=ada Duration=60"),
        ({"course": COURSE | {"Users": "bob"}}, "~ reservation course Nodes=n1 Users=bob Duration=60"),
        ({}, "- reservation course"),
    ]:
        result = declare(host, **wanted)
        assert (result["changed"], result["diff"]) == (True, {"prepared": line})
        assert {name: kept["declared"] for name, kept in sync_reservations.recorded().items()} == wanted
        assert [held["Users"] for held in slurm.live.reserved.values()] == [
            w["Users"] for w in wanted.values()
        ]
        assert not declare(host, **wanted)["changed"]
    assert host.read(RECORD) is None
    assert [call.plan["new"] for call in rehearsals.calls] == plan_for()["old"] * 3


def test_one_that_was_made_by_hand_goes_only_with_prune(host, slurm):
    slurm.live.reserved = {"a": reservation(), "b": reservation()}
    assert not declare(host)["changed"]
    assert sync_reservations.names_to_change(None, sync_reservations.live()) == set()
    assert sync_reservations.names_to_change({"wanted": {}, "prune": True}, sync_reservations.live()) == {
        "a",
        "b",
    }
    assert declare(host, prune=True)["diff"] == {"prepared": "- reservation a\n- reservation b"}
    assert slurm.live.reserved == {}


@pytest.mark.parametrize(
    ("wanted", "moves"), [({}, ["other"]), ({"course": COURSE}, ["other", "other,course"])]
)
def test_its_jobs_go_on_outside_one_that_is_deleted_and_return_to_one_that_is_made_anew(
    host, slurm, wanted, moves
):
    declare(host, course=LICENSED)
    host.programs.script("squeue --all --noheader --format=%A %v", "1 other,course\n2 (null)\n3 course2\n")
    host.programs.script("scontrol update JobId")
    assert declare(host, **wanted)["changed"]
    assert host.programs.ran("scontrol update JobId") == [
        f"scontrol update JobId=1 Reservation={to}" for to in moves
    ]
    assert [held.get("Licenses") for held in slurm.live.reserved.values()] == [None] * len(wanted)


def test_a_job_that_enters_just_before_the_deletion_is_moved_too(host, slurm):
    declare(host, course=COURSE)
    host.programs.script("squeue --all --noheader --format=%A %v", "", "1 course\n")
    host.programs.script("scontrol update JobId=1 Reservation=")
    host.programs.script("scontrol delete", fails("in use"), slurm.answer)
    assert not declare(host)["failed"]
    assert (slurm.live.reserved, len(host.programs.ran("scontrol update JobId"))) == ({}, 1)


def test_nothing_is_deleted_while_the_queue_cannot_be_read(host, slurm):
    declare(host, course=COURSE)
    host.programs.script("squeue", fails("timed out"))
    assert declare(host)["msg"] == "slurmctld does not answer: timed out"
    assert list(slurm.live.reserved) == ["course"]


def test_the_earlier_one_comes_back_if_slurm_turns_down_its_successor(host, slurm):
    declare(host, course=LICENSED)
    result = declare(host, course=COURSE | {"Nodes": "n7"}, other=COURSE)
    assert result["msg"] == "Slurm did not take these of slurm_reservations:\ncourse: Invalid reservation"
    assert slurm.live.reserved["course"].items() >= LICENSED.items()
    assert {name: kept["declared"] for name, kept in sync_reservations.recorded().items()} == {
        "course": LICENSED,
        "other": COURSE,
    }


@pytest.mark.parametrize(("its_jobs", "users"), [("1 course\n", "bob"), ("", "ada")], ids=["own", "others"])
def test_busy_nodes_never_cost_a_reservation_and_its_own_jobs_are_not_in_its_way(
    host, slurm, its_jobs, users
):
    any_node = {"NodeCnt": "1", "Users": "ada", "Duration": "60", "Flags": "MAGNETIC"}
    declare(host, course=any_node | {"Licenses": "matlab"})
    host.programs.script("squeue --all --noheader --format=%A %v", its_jobs)
    host.programs.script("scontrol update JobId")
    busy = [fails("Requested nodes are busy")] * (1 if its_jobs else 2)
    host.programs.script("scontrol create", *busy, slurm.answer)
    assert declare(host, course=any_node | {"Users": "bob"})["failed"] == (users == "ada")
    assert slurm.live.reserved["course"]["Users"] == users
    assert "Flags=IGNORE_JOBS,MAGNETIC" in host.programs.ran("scontrol create")[-1]


def test_nothing_is_made_in_the_place_of_one_that_slurm_will_not_delete(host):
    declare(host, course=LICENSED)
    host.programs.script("scontrol delete", fails("in use"))
    assert "course: in use" in declare(host, course=COURSE)["msg"]
    assert (len(host.programs.ran("scontrol create")), host.clock.elapsed) == (1, 4)


def test_the_record_forgets_one_that_has_gone_by_itself_but_not_in_check_mode(host, slurm):
    declare(host, course=COURSE)
    slurm.live.reserved.clear()
    declare(host, check_mode=True)
    assert host.read(RECORD)
    assert (declare(host)["changed"], host.read(RECORD)) == (False, None)


@pytest.mark.parametrize("check_mode", [False, True])
def test_harm_is_refused_before_anything_changes(host, slurm, rehearsals, check_mode):
    rehearsals.outcomes = [["it strands 1"]]
    assert "it strands 1" in declare(host, check_mode, course=COURSE)["msg"]
    assert slurm.live.reserved == {}
    assert ("KillWait" in rehearsals.calls[0].plan["new"]["slurm.conf"]) == check_mode


def test_an_accepted_loss_is_named_and_each_run_rehearses_for_itself(host, rehearsals):
    rehearsals.outcomes = [["it strands 1"]] * 2
    for run in ("run", "next run"):
        result = declare(host, True, run=run, may_lose_jobs=True, course=COURSE)
        assert result["warnings"] == ["slurm_allow_job_loss: it strands 1."]


@pytest.mark.parametrize("state", ["active", "inactive"])
def test_check_mode_changes_nothing_and_needs_no_controller(host, slurm, systemd, state):
    systemd.unit("slurmctld")["ActiveState"], slurm.live.is_up = state, state == "active"
    assert declare(host, check_mode=True, course=COURSE)["changed"]
    assert (slurm.live.reserved, host.read(RECORD)) == ({}, None)


def test_they_go_back_if_a_job_that_slipped_in_would_be_stranded(host, slurm, rehearsals):
    declare(host, course=COURSE)
    slurm.live.reserved["by-hand"] = reservation()
    host.programs.script("scontrol create", lambda call: slurm.live.take(job(1)) or slurm.answer(call))
    rehearsals.outcomes = [[], ["it strands 1"]]
    result = declare(host, course=COURSE | {"Users": "bob"}, nightly=COURSE)
    assert result["msg"].startswith("The reservations were rolled back. Refused")
    assert {name: held["Users"] for name, held in slurm.live.reserved.items()} == {
        "course": "ada",
        "by-hand": "root",
    }

"""What counts as harm, between what slurmctld holds on the old files and on the new."""

import datetime
from types import SimpleNamespace

import pytest
from ansible.module_utils._slurmwright.rehearsal import compare_state
from ansible.module_utils._slurmwright.rehearsal.compare_state import View

from slurmkit import job, queue, reservation


@pytest.mark.parametrize(
    ("old", "new", "harm"),
    [
        (job(1), job(2), "would end"),
        (job(1), job(1, "FAILED"), "would end"),
        (job(1, "RUNNING"), job(1, NodeList="n1"), "would end"),
        (job(1, "RUNNING"), job(1, "RUNNING", NodeList="n2"), "would change NodeList from n1 to n2 for"),
        (job(1, Licenses="a:1"), job(1), "would change Licenses from a:1 to none for"),
        (job(1), job(1, Reservation="a"), "would change Reservation from none to a for"),
        (job(1, Partition="a,b"), job(1, Partition="a"), "would change Partition from a,b to a for"),
        (job(1, QOS="fast"), job(1, QOS="normal"), "would change QOS from fast to normal for"),
        (job(1, TimeLimit="UNLIMITED"), job(1), "would cut the time limit to 30:00 for"),
    ],
)
def test_harm_to_a_job(old, new, harm):
    assert compare_state.harm_to_jobs(queue(old), queue(new), False) == {harm: [old]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (job(1, "COMPLETED"), job(2)),
        (job(1, Partition="a,b"), job(1, Partition="b,a")),
        (job(1), job(1, TimeLimit="31:00", MinMemory="1M", Reason="Priority")),
        (job(1), job(1, Account="a", QOS="normal")),
        (job(1, Account="a", QOS="normal"), job(1)),
    ],
)
def test_no_harm_to_a_job(old, new):
    assert compare_state.harm_to_jobs(queue(old), queue(new), False) == {}


def test_a_job_may_get_another_account_only_when_accounts_begin_to_count():
    old, new = queue(job(1, Account="typo")), queue(job(1, Account="physics"))
    assert [bool(compare_state.harm_to_jobs(old, new, may)) for may in (False, True)] == [True, False]


def test_harm_to_reservations_and_drains():
    held = dict.fromkeys(["declared", "gone", "same", "edited"], reservation(Licenses="a"))
    before = View({}, held, {"n1": True, "n2": True, "n3": True, "removed": True, "n4": False}, [], {})
    left = {"same": held["same"] | {"Nodes": "n1"}, "edited": reservation(Users="ada")}
    after = View({}, left, {"n1": False, "n2": False, "n3": True, "n4": False}, [], {})
    assert compare_state.harm_to_the_rest(before, before, set()) == []
    assert compare_state.harm_to_the_rest(before, after, {"declared"}) == [
        "would delete the reservation gone",
        "would change Users and Licenses of the reservation edited",
        "would put the drained node n1,n2 back into service",
    ]


def test_our_own_reservations_and_a_node_that_is_only_away_do_not_count(slurm):
    slurm.live.take(job(1))
    slurm.live.reserved = {"slurmwright-change": reservation(), "course": reservation()}
    slurm.live.nodes["n1"] |= {"State": "IDLE+DRAIN", "Reason": "fan"}
    slurm.live.nodes["n2"] |= {"State": "DOWN", "Reason": "Not responding"}
    slurm.live.nodes["n3"] = {"State": "IDLE"}
    seen = compare_state.look(SimpleNamespace(complaints=lambda: ["error"]))
    assert (list(seen.jobs), list(seen.reservations), seen.complaints) == (["1"], ["course"], ["error"])
    assert seen.nodes == {"n1": True, "n2": False, "n3": False}


@pytest.mark.parametrize(
    ("state", "limit", "old", "new", "is_cut"),
    [
        ("RUNNING", 120, (-60, 300), (-60, 30), True),
        ("RUNNING", 20, (-60, 300), (-60, 30), False),
        ("RUNNING", 120, (-60, 30), (-60, 30), False),
        ("RUNNING", 120, (-60, 30), (-60, 28), True),
        ("RUNNING", 120, (-60, 30), (0, 30), False),
        ("RUNNING", 120, (-60, 30), None, False),
        ("RUNNING", 120, (-60, 300), (-60, 30, "FLEX"), False),
        ("RUNNING", 120, (-60, 30, "FLEX"), (-60, 30), True),
        ("PENDING", 120, (60, 300), (200, 300), True),
        ("PENDING", 120, (60, 300), (170, 300), False),
        ("COMPLETED", 120, (-60, 300), (-60, 30), False),
    ],
)
def test_a_reservation_may_not_end_sooner_under_a_job(state, limit, old, new, is_cut):
    def at(minutes):
        return (datetime.datetime.now() + datetime.timedelta(minutes=minutes)).isoformat(timespec="seconds")

    def shown(start, end, flags=""):
        return {"class": {"StartTime": at(start), "EndTime": at(end), "Flags": flags}}

    end = at(limit) if state == "RUNNING" else ""
    queue = {"1": job(1, state, Reservation="class", TimeLimit=f"{limit}:00", EndTime=end), "2": job(2)}
    before, after = (View(queue, shown(*times) if times else {}, {}, [], {}) for times in (old, new))
    assert compare_state.cut_by_reservations(before, after) == [queue["1"]] * is_cut


def test_only_new_complaints_about_what_still_matters_are_shown():
    jobs = queue(job(1, "COMPLETED"), job(2))
    said = ["old", "bad node in JobId=1", "bad node in JobId=2_3(1)", "JobId=1_4(2)", "JobId=12", "new"]
    before, after = View(jobs, {}, {}, ["old"], {}), View(jobs, {}, {}, said, {})
    assert compare_state.new_complaints(before, after) == said[3:]

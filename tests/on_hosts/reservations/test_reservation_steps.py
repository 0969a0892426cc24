"""Which reservations are deleted, made again or updated, and with what words."""

import datetime

import pytest
from ansible.module_utils._slurmwright.reservations import reservation_steps
from ansible.module_utils._slurmwright.reservations.reservation_steps import Step

# A Wednesday.
NOW = datetime.datetime(2027, 1, 6, 12)
EARLIER, LATER = "2027-01-06T08:00:00", "2027-01-06T20:00:00"
DECLARED = {"Nodes": "n1", "Users": "ada", "StartTime": EARLIER, "EndTime": LATER}
SHOWN = DECLARED | {"Flags": "SPEC_NODES", "NodeCnt": "1", "Duration": "12:00:00", "State": "ACTIVE"}

WEEKLY = {
    "Nodes": "n1",
    "Users": "ada",
    "StartTime": "2026-12-30T08:00:00",
    "Duration": "720",
    "Flags": "WEEKLY",
}


def verbs(declared=DECLARED, shown=SHOWN, before=DECLARED, seen=SHOWN):
    record = {"r": {"declared": before, "seen": reservation_steps.view(before, seen)}} if before else {}
    steps = reservation_steps.plan_steps({"r": declared}, {"r": shown} if shown else {}, record, False, NOW)
    assert all(step[1:3] == ("r", {} if step.verb == "delete" else declared) for step in steps)
    return [step.verb for step in steps]


def without(settings, *keys):
    return {key: value for key, value in settings.items() if key not in keys}


def test_slurms_listing_is_read():
    listing = (
        f"ReservationName=new fan StartTime={EARLIER} Duration=01:00:00\n   Nodes=n1 Features=(null) Flags=\n"
        "   TRES=cpu=4\n   Users=ada Comment=not Users=bob\n\n"
        f"ReservationName=r StartTime={LATER}\n"
    )
    first = {"StartTime": EARLIER, "Duration": "01:00:00", "Nodes": "n1", "Features": "", "Flags": ""}
    assert reservation_steps.parse(listing) == {
        "new fan": first | {"TRES": "cpu=4", "Users": "ada", "Comment": "not"},
        "r": {"StartTime": LATER},
    }


@pytest.mark.parametrize(("prune", "deleted"), [(False, ["ours"]), (True, ["ours", "by-hand"])])
def test_only_our_own_are_deleted_unless_pruning_and_before_any_is_made(prune, deleted):
    live = dict.fromkeys(("ours", "by-hand", "slurmwright-test"), SHOWN)
    steps = reservation_steps.plan_steps({"r": DECLARED}, live, {"ours": {}, "gone": {}}, prune, NOW)
    assert steps == [*(Step("delete", name, {}) for name in deleted), Step("create", "r", DECLARED)]


@pytest.mark.parametrize(
    ("declared", "moved", "expected"),
    [
        (DECLARED, {}, []),
        (DECLARED, {"StartTime": "2027-01-06T11:00:00", "Duration": "09:00:00", "NodeCnt": "2"}, []),
        (DECLARED, {"Nodes": "n2"}, ["update"]),
        (DECLARED, {"Users": "ada,bob"}, ["update"]),
        (DECLARED, {"EndTime": "2027-01-06T21:00:00"}, ["update"]),
        (DECLARED, {"PartitionName": "main"}, ["update"]),
        (DECLARED, {"Accounts": "lab"}, ["remake"]),
        (DECLARED, {"Flags": "MAINT,SPEC_NODES"}, ["remake"]),
        (DECLARED, {"Flags": "SPEC_NODES,ALL_NODES"}, ["update"]),
        (DECLARED | {"Flags": "DAILY"}, {"EndTime": "2027-01-07T20:00:00"}, []),
        (DECLARED | {"Flags": "DAILY"}, {"Duration": "01:00:00"}, ["update"]),
        (without(DECLARED, "Nodes") | {"NodeCnt": "1"}, {"Nodes": "n2"}, []),
        (without(DECLARED, "Nodes") | {"NodeCnt": "1"}, {"NodeCnt": "2"}, ["update"]),
    ],
)
def test_an_edit_by_hand_is_undone_and_what_slurm_moves_is_not(declared, moved, expected):
    assert verbs(declared, SHOWN | moved, before=declared) == expected


def test_the_record_of_the_first_release_still_fits():
    seen = dict.fromkeys(("Groups", "Accounts", "PartitionName", "Features", "Licenses"), "")
    seen |= {"Users": "ada", "Flags": "SPEC_NODES", "Nodes": "n1", "EndTime": LATER}
    assert reservation_steps.view(DECLARED, SHOWN) == seen


@pytest.mark.parametrize(
    ("before", "declared", "shown", "verb"),
    [
        (DECLARED, DECLARED | {"Users": "bob"}, {}, "update"),
        (DECLARED, without(DECLARED, "EndTime") | {"Duration": "600"}, {}, "update"),
        (without(DECLARED, "EndTime") | {"Duration": "600"}, DECLARED, {}, "update"),
        (DECLARED, without(DECLARED, "Nodes") | {"NodeCnt": "1"}, {}, "remake"),
        (DECLARED, DECLARED | {"StartTime": "2027-01-06T13:00:00"}, {}, "remake"),
        (DECLARED, DECLARED | {"StartTime": "2027-01-06T13:00:00"}, {"State": "INACTIVE"}, "update"),
        (DECLARED | {"Flags": "MAINT"}, DECLARED, {"Flags": "MAINT"}, "remake"),
        (DECLARED, DECLARED | {"Flags": "MAINT,STATIC_ALLOC"}, {"Flags": "STATIC"}, "update"),
        (None, without(DECLARED, "StartTime"), {}, "update"),
        (None, DECLARED, {}, "adopt"),
        (None, DECLARED, {"Users": "ada,bob"}, "remake"),
        (None, DECLARED, {"EndTime": "2027-01-06T21:00:00"}, "remake"),
        (None, WEEKLY, {"Flags": "WEEKLY,SPEC_NODES"}, "adopt"),
        (None, WEEKLY | {"StartTime": "2026-12-29T08:00:00"}, {"Flags": "WEEKLY,SPEC_NODES"}, "remake"),
    ],
)
def test_one_is_deleted_and_made_again_only_if_no_update_will_do(before, declared, shown, verb):
    assert verbs(declared, SHOWN | shown, before) == [verb]


@pytest.mark.parametrize(
    ("end", "has_ended"),
    [
        ({"EndTime": "2027-01-06T12:00:00"}, True),
        ({"EndTime": "2027-01-06T12:00:01"}, False),
        ({"EndTime": "2027-01-06T09:00:00", "Flags": "MAINT,DAILY"}, False),
        ({"Duration": "240"}, True),
        ({"Duration": "241"}, False),
        ({"Duration": "UNLIMITED"}, False),
    ],
)
def test_one_that_has_ended_is_not_made_again(end, has_ended):
    declared = without(DECLARED, "EndTime") | end
    assert verbs(declared, shown=None, before=None) == ([] if has_ended else ["create"])


def test_one_with_no_start_ends_when_slurm_said_unless_it_is_declared_anew():
    declared, seen = {"Nodes": "n1", "Users": "ada", "Duration": "60"}, {"EndTime": EARLIER}
    assert verbs(declared, None, declared, seen) == []
    assert verbs(declared | {"Duration": "90"}, None, declared, seen) == ["create"]


def test_an_end_that_was_moved_into_the_past_deletes_it_and_a_natural_one_is_left_to_slurm():
    ended = DECLARED | {"EndTime": "2027-01-06T11:00:00"}
    assert verbs(ended) == ["delete"]
    assert verbs(ended, before=ended) == []
    steps = reservation_steps.plan_steps({"r": ended}, {"old": SHOWN}, {"old": {}}, False, NOW)
    assert steps == [Step("delete", "old", {})]


@pytest.mark.parametrize(
    ("verb", "settings", "words"),
    [
        ("create", {"Duration": "60"}, "Duration=60 StartTime=now"),
        ("update", {"Duration": "60"}, "Duration=60"),
        (
            "create",
            {"StartTime": NOW.isoformat(), "Duration": "60"},
            f"StartTime={NOW.isoformat()} Duration=60",
        ),
        ("update", {"StartTime": LATER, "Duration": "60"}, f"StartTime={LATER} Duration=60"),
        ("create", {"StartTime": EARLIER, "Duration": "720"}, f"StartTime=now EndTime={LATER}"),
        ("update", {"StartTime": EARLIER, "EndTime": LATER}, f"EndTime={LATER}"),
        ("create", {"StartTime": EARLIER, "Duration": "UNLIMITED"}, "StartTime=now Duration=UNLIMITED"),
    ],
)
def test_a_start_in_the_past_becomes_now_and_the_end_stays(verb, settings, words):
    assert reservation_steps.arguments(Step(verb, "r", settings), NOW) == [
        "ReservationName=r",
        *words.split(),
    ]


@pytest.mark.parametrize(
    ("flag", "day", "start"),
    [
        ("HOURLY", 6, "06T13"),
        ("DAILY", 6, "07T08"),
        ("WEEKLY", 6, "11T08"),
        ("WEEKDAY", 7, "08T08"),
        ("WEEKDAY", 8, "11T08"),
        ("WEEKEND", 6, "09T08"),
    ],
)
def test_a_repeating_one_from_the_past_takes_its_next_turn(flag, day, start):
    step = Step("create", "r", {"StartTime": "2020-01-06T08:00:00", "Duration": "30", "Flags": flag})
    assert set(reservation_steps.arguments(step, NOW.replace(day=day))) == {
        *("ReservationName=r", f"Flags={flag}"),
        *(f"StartTime=2027-01-{start}:00:00", f"EndTime=2027-01-{start}:30:00"),
    }


@pytest.mark.parametrize("length", [{"Duration": "720"}, {"EndTime": "2026-12-30T20:00:00"}])
def test_a_repeating_one_is_updated_within_its_turn(length):
    before = without(WEEKLY, "Duration") | length
    shown = SHOWN | {"Flags": "WEEKLY,SPEC_NODES"}
    record = {"r": {"declared": before, "seen": reservation_steps.view(before, shown)}}
    [step] = reservation_steps.plan_steps({"r": before | {"Users": "bob"}}, {"r": shown}, record, False, NOW)
    words = "ReservationName=r Nodes=n1 Users=bob Duration=720 Flags=WEEKLY"
    assert (step.verb, set(reservation_steps.arguments(step, NOW))) == ("update", set(words.split()))

"""What may leave the accounting database, and what must wait. test_reconciling.py starts from inventories."""

import pytest
from ansible.module_utils._slurmwright.accounting import plan
from ansible.module_utils._slurmwright.accounting.entities import Holdings, Job
from ansible.module_utils._slurmwright.accounting.membership import Directory

ALWAYS = {entity: {} for entity in (*plan.SLURMS_OWN, "user/root/slurm")}
LAB = {
    "qos/fast": {},
    "account/physics": {"Parent": "root"},
    "account/lab": {"Parent": "physics"},
    "user/lab/ada": {},
    "user/lab/bob": {},
}
DEFAULTS = {"root": "root", "slurm": "root", "ada": "lab", "bob": "lab"}


def account(name, *users, **limits):
    return {
        "name": name,
        "limits": {"Parent": "root", **limits},
        "groups": [],
        "each_user": {},
        "temporary": {},
        "users": {u: {} for u in users},
    }


def goal(held=LAB, ours=None, jobs=(), prune=False, people=(), placed=(), locked_out=(), **wanted):
    """Unless `ours` says otherwise, an earlier run declared all that is held, with its keys."""
    ours = {entity: list(limits) for entity, limits in held.items()} if ours is None else ours
    nothing = {
        "qos": {},
        "accounts": [],
        "catch_all": None,
        "named_qos": [],
        "default_accounts": {},
        "cluster_limits": {},
    }
    directory, holdings = (
        Directory(list(people), {}, [], locked_out=frozenset(locked_out)),
        Holdings(ALWAYS | held, DEFAULTS),
    )
    return plan.set_goal(
        nothing | wanted, directory, holdings, ours, None if jobs is None else list(jobs), prune, set(placed)
    )


def job(user="ada", account="lab", qos="normal"):
    return Job("7", user, account, qos, True)


def test_what_we_declared_goes_and_what_was_made_by_hand_only_when_pruned():
    assert goal().unwanted == list(LAB)
    assert goal(ours={}).unwanted == []
    assert goal(ours={}, prune=True).unwanted == list(LAB)


def test_slurms_own_entries_stay_and_only_lose_the_keys_that_we_set():
    made = goal({"qos/normal": {"Priority": "5", "MaxWall": "60"}}, {"qos/normal": ["Priority"]}, prune=True)
    assert (made.unwanted, made.entities["qos/normal"]) == ([], {"Priority": ""})
    assert "qos/normal" not in goal().entities


def test_nothing_goes_while_the_queue_is_unknown():
    made = goal(jobs=None)
    assert (made.unwanted, made.postponed) == ([], dict.fromkeys(LAB, "the queue, which cannot be read"))


@pytest.mark.parametrize("named", ["lab", ""])
def test_a_job_keeps_its_association_its_qos_and_every_account_above(named):
    made = goal(jobs=[job(account=named, qos="fast")])
    assert made.unwanted == ["user/lab/bob"]
    assert made.postponed == {
        "qos/fast": "job 7",
        "user/lab/ada": "job 7",
        "account/lab": "user/lab/ada",
        "account/physics": "account/lab",
    }


def test_a_partition_keeps_its_qos():
    assert goal(named_qos=["fast"]).postponed == {"qos/fast": "a partition"}


def test_a_job_keeps_its_users_associations_for_single_partitions():
    made = goal(LAB | {"user/lab/ada/gpu": {}, "user/lab/bob/gpu": {}}, jobs=[job()])
    assert made.unwanted == ["qos/fast", "user/lab/bob", "user/lab/bob/gpu"]
    assert made.postponed["user/lab/ada/gpu"] == "job 7"


def test_a_hand_made_association_for_one_partition_keeps_the_plain_one():
    made = goal(LAB | {"user/lab/ada/gpu": {}}, ours={entity: [] for entity in LAB})
    assert made.unwanted == ["qos/fast", "user/lab/bob"]
    assert made.postponed["user/lab/ada"] == "user/lab/ada/gpu"


@pytest.mark.parametrize(
    ("our_keys", "wanted", "stays"),
    [
        ([], {"accounts": [account("a")]}, True),
        (["DefaultQOS"], {"accounts": [account("a")]}, False),
        (["DefaultQOS"], {"accounts": [account("a", DefaultQOS="fast")]}, True),
        (["DefaultQOS"], {"jobs": [job(account="a")]}, True),
    ],
)
def test_a_qos_stays_while_it_is_a_default_that_is_not_cleared(our_keys, wanted, stays):
    held = {"qos/fast": {}, "account/a": {"Parent": "root", "DefaultQOS": "fast"}, "user/a/ada": {}}
    made = goal(held, {"qos/fast": [], "account/a": our_keys, "user/a/ada": []}, **wanted)
    assert ("qos/fast" in made.unwanted) is not stays


def test_an_account_goes_once_its_child_has_another_parent():
    assert goal(accounts=[account("lab", "ada", "bob")]).unwanted == ["qos/fast", "account/physics"]


def test_a_user_keeps_their_default_account_while_they_are_in_it():
    accounts = [
        account("first", "ada", "bob", "cy"),
        account("lab", "ada", "cy"),
        account("last", "bob", "cy"),
    ]
    made = goal(accounts=accounts, default_accounts={"cy": "last"})
    assert made.default_accounts == {
        "root": "root",
        "slurm": "root",
        "ada": "lab",
        "bob": "first",
        "cy": "last",
    }


def test_the_catch_all_takes_those_with_no_other_account_and_keeps_its_declared_limits():
    accounts = [account("rest", MaxJobs="1")]
    options = {"ours": {"user/lab/bob": []}, "people": ["ada", "bob"], "jobs": [job("cy", "")]}
    made = goal(accounts=accounts, catch_all="rest", **options)
    assert made.entities == {
        "user/root/slurm": {},
        "account/rest": {"Parent": "root", "MaxJobs": "1"},
        "user/rest/bob": {},
        "user/rest/cy": {},
    }


def test_only_differences_are_changes_and_each_is_described():
    limits = {"Parent": "physics", "MaxJobs": "3", "GrpJobs": "9"}
    held = Holdings(LAB | {"account/lab": limits, "user/lab/bob/gpu": {}}, DEFAULTS)
    entities = {
        "qos/fast": {"Priority": "0", "MaxWall": ""},
        "account/lab": {"Parent": "physics", "MaxJobs": "", "MaxWall": "60"},
        "account/new": {"Parent": "root", "MaxJobs": ""},
        "user/new/ada": {},
    }
    defaults, unwanted = {"ada": "new", "bob": "lab", "cy": "new"}, ["user/lab/bob/gpu", "qos/gone-already"]
    changes = plan.changes_to(plan.Goal(entities, defaults, unwanted, {}), held)
    assert changes == (
        {"account/new": {"Parent": "root"}, "user/new/ada": {}},
        {"account/lab": {"MaxJobs": "", "MaxWall": "60"}},
        {"ada": "new", "cy": "new"},
        ["user/lab/bob/gpu"],
    )
    assert plan.describe(changes, held) == [
        "+ account new Parent=root",
        "+ user ada in new",
        "~ account lab: MaxJobs 3 -> (none)",
        "~ account lab: MaxWall (none) -> 60",
        "~ user ada: default account lab -> new",
        "- user bob in lab on gpu",
    ]
    assert changes
    assert not plan.changes_to(plan.Goal(LAB, DEFAULTS, [], {}), held)


def test_a_limit_on_a_tres_that_slurmdbd_does_not_know_yet_is_left_for_later():
    limits = {"MaxJobs": "1", "GrpTRES:cpu": "4", "GrpTRES:gres/gpu:a100": "1"}
    made = plan.Goal({"account/lab": limits | {"GrpTRES:gres/gpu": "2"}}, DEFAULTS, ["qos/fast"], {})
    assert plan.without_tres_beyond(made, {"cpu", "gres/gpu:a100"}) == made._replace(
        entities={"account/lab": limits}
    )


def test_someone_who_waits_for_their_jobs_to_go_can_submit_no_more_and_keeps_their_limits():
    held = LAB | {"user/lab/ada": {"MaxJobs": "2"}}
    target = goal(held, jobs=[job()], accounts=[account("physics"), account("lab", "bob", Parent="physics")])
    changes = plan.changes_to(target, Holdings(ALWAYS | held, DEFAULTS))
    assert changes.altered == {"user/lab/ada": {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}}


def test_the_catch_all_takes_nobody_who_once_had_an_account_or_is_locked_out():
    target = goal(
        people=["ada", "bob", "cy"],
        placed=["ada"],
        locked_out=["bob"],
        catch_all="default",
        accounts=[account("lab", "bob")],
    )
    assert [entity for entity in target.entities if entity.startswith("user/") and "root" not in entity] == [
        "user/default/cy"
    ]


@pytest.mark.parametrize(
    ("declared", "held", "is_on", "flags"),
    [
        ({}, "", True, "DenyOnLimit"),
        ({}, "NoDecay", True, "DenyOnLimit,NoDecay"),
        ({"Flags": "NoReserve"}, "NoDecay", True, "DenyOnLimit,NoReserve"),
        ({}, "DenyOnLimit,NoDecay", False, "NoDecay"),
        ({"Flags": "DenyOnLimit"}, "", False, "DenyOnLimit"),
    ],
)
def test_deny_on_limit_joins_the_other_flags(declared, held, is_on, flags):
    holdings = Holdings({"qos/fast": {"Flags": held}}, {})
    found = plan.with_denial(plan.Goal({"qos/fast": declared, "account/a": {}}, {}, [], {}), holdings, is_on)
    assert found.entities == {
        "qos/fast": {"Flags": flags},
        "qos/normal": {"Flags": "DenyOnLimit" * is_on},
        "account/a": {},
    }


def test_the_plan_names_all_that_goes_and_counts_the_rest():
    held = Holdings({"account/lab": {"MaxJobs": "4", "GrpJobs": "1"}}, {})
    altered = {"account/lab": {"MaxJobs": "", "GrpJobs": "2"}, "user/lab/ada": {"MaxSubmitJobs": "0"}}
    changes = plan.Changes({"qos/new": {}}, altered, {}, ["qos/fast", "user/lab/bob"])
    assert plan.summarise(changes, held, {"user/lab/ada": "job 7"}) == [
        "Remove the qos fast.",
        "Remove the user bob in lab.",
        "Take no new job from the user ada in lab, who stays only for job 7.",
        "Lift MaxJobs (was 4) from the account lab.",
        "Add or change 2 of the accounts, users and QOS, which --diff shows.",
    ]
    assert plan.summarise(plan.Changes({}, {}, {}, []), held, {}) == []
    leaving = plan.Changes({}, {}, {}, ["user/lab/ada", "user/lab/ada/gpu", "user/lab/bob"])
    assert plan.summarise(leaving, held, {}) == [
        "Remove the users ada, bob in lab.",
        "Remove the user ada in lab on gpu.",
    ]
    assert plan.summarise(plan.Changes({}, {}, {"ada": "lab"}, []), held, {})[0].startswith(
        "Add or change 1 "
    )


@pytest.mark.parametrize("key", ["GrpTRESMins:cpu", "MaxTRESMins:gres/gpu", "GrpWall"])
@pytest.mark.parametrize(
    ("old", "new", "is_tighter"),
    [("100", "99", True), (None, "99", True), ("100", "100", False), ("99", "100", False), ("1", "", False)],
)
def test_a_budget_is_tighter_if_it_is_new_or_smaller(key, old, new, is_tighter):
    held = Holdings({"account/lab": {key: old} if old else {}}, {})
    changes = plan.Changes({}, {"account/lab": {key: new}}, {}, [])
    assert plan.tighter_budgets(changes, held) == ["account lab"] * is_tighter


def test_a_new_parent_may_have_a_budget_and_another_limit_is_none():
    altered = {"account/lab": {"Parent": "root"}, "account/physics": {"MaxJobs": "1"}}
    assert plan.tighter_budgets(plan.Changes({}, altered, {}, []), Holdings(LAB, {})) == ["account lab"]


def test_someone_who_is_locked_out_loses_what_was_made_by_hand_too():
    assert goal(ours={}, locked_out=["ada"]).unwanted == ["user/lab/ada"]


def test_a_user_who_is_kept_to_a_partition_gains_nothing_from_the_association_that_they_had():
    kept = account("lab") | {"users": {"ada/gpu": {}}}
    assert goal(accounts=[kept]).entities["user/lab/ada"]["MaxSubmitJobs"] == "0"


def test_an_association_for_one_partition_that_waits_for_a_job_keeps_the_users_limits():
    limited = account("lab") | {"users": {"ada": {"MaxJobs": "2"}}}
    made = goal(LAB | {"user/lab/ada/gpu": {"MaxJobs": "1"}}, accounts=[limited], jobs=[job()])
    assert made.entities["user/lab/ada/gpu"] == {"MaxJobs": "2"}

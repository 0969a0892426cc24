"""What the inventory may say about accounting, and what that puts in the files and the plan."""

import datetime

import pytest

from builders import built, cluster, hardware, lines, plan, refusal

ON = {"slurm_accounting": True}


def wanted(**variables):
    return plan("cluster", **ON, **variables)["change"]["rehearsal"]["associations"]["wanted"]


def test_the_switch_tracks_each_gpu_type_and_limits_nobody():
    detected = hardware([(0, "Tesla T4"), (1, "Tesla V100-SXM2-16GB")])
    assert lines(start="AccountingStorage", detected=detected, **ON) == [
        "AccountingStorageType=accounting_storage/slurmdbd",
        "AccountingStorageHost=head",
        "AccountingStoragePort=6819",
        "AccountingStorageTRES=gres/gpu,gres/gpu:t4,gres/gpu:v100",
    ]
    assert lines(start="AccountingStorage") == []


def test_the_admins_keys_win_over_those_of_the_switch():
    own = {
        "AccountingStorageEnforce": None,
        "AccountingStorageTRES": "GRES/gpu,license/x",
        "PriorityWeightAge": 1,
    }
    settings = cluster(slurm_config=own, slurm_accounts={"lab": None}, **ON).settings
    assert "AccountingStorageEnforce" not in settings
    assert (settings["AccountingStorageTRES"], settings["PriorityWeightAge"]) == ("GRES/gpu,license/x", "1")


def test_a_limit_on_an_absent_gpu_type_is_tracked_and_warned_of():
    made = plan("cluster", slurm_qos={"a": {"GrpTRES": "gpu:h100=1"}}, **ON)
    assert "gres/gpu,gres/gpu:h100\n" in made["files"][0]["content"]
    assert "no node has gres/gpu:h100" in made["warnings"]


@pytest.mark.parametrize(
    "entry",
    [
        {"Users": ["ada", "bob"], "GrpTRES": {"gpu": 2, "mem": "1.5G"}, "MaxWall": "1:30:00"},
        {"users": "ada, bob", "grptres": "gres/gpu=2, mem=1536", "MaxWallDurationPerJob": "90", "QOS": None},
        {"USERS ": {"ada": None, "bob": {}}, "GrpTRES": ["GRES/GPU=2", "Mem=1536M"], "maxwall": "0-01:30"},
        {"Users": ["ada", {"bob": None}, None], "GrpTRES": "{gpu: 2, mem: 1536}", "MaxWall": "89:01"},
    ],
)
def test_each_way_to_type_an_account_gives_the_same(entry):
    limits = {"Parent": "root", "MaxWall": "90", "GrpTRES:gres/gpu": "2", "GrpTRES:mem": "1536"}
    assert wanted(slurm_accounts={"Lab": entry})["accounts"] == [
        {"name": "lab", "limits": limits, "users": {"ada": {}, "bob": {}}, "groups": []}
        | {"each_user": {}, "temporary": {}}
    ]


def test_a_pasted_description_is_stored_as_text():
    stored = wanted(slurm_qos={"a": {"Description": "Ada's\u00a0lab | $(id)\n"}})["qos"]["a"]["Description"]
    assert stored == "Ada\u2019s lab \u00a6 $(id)"


def test_parents_come_first():
    accounts = {"c": {"Parent": "b"}, "b": {"Parent": "a"}, "a": None}
    assert [account["name"] for account in wanted(slurm_accounts=accounts)["accounts"]] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"slurm_accounting": False, "slurm_qos": {"a": None}}, "need the accounting database"),
        ({"slurm_config": {"AccountingStorageHost": "db"}}, "slurm_accounting sets this key"),
        ({"slurm_dbd_config": {"StoragePass": "x"}}, "Set slurm_database_password"),
        ({"slurm_dbd_config": {"StorageLoc": "a`b"}}, "cannot be used"),
        ({"slurm_dbd_config": {"StorageUser": "root"}}, "a user for Slurm alone"),
        ({"slurm_dbd_config": {"StorageHost": "db"}}, "no password can be made"),
        ({"slurm_accounts": {"a'; DROP": None}}, "is not a name that Slurm can hold"),
        ({"slurm_accounts": {"Lab": None, "lab": None}}, "are one name to Slurm"),
        ({"slurm_default_account": "root"}, "Slurm's own account"),
        ({"slurm_accounts": {"root": {"Users": ["ada"]}}}, "root.Users: there is no such field"),
        ({"slurm_accounts": {"a": ["ada"]}}, "slurm_accounts.a: it is not a mapping"),
        ({"slurm_accounts": {"a": {"Users": ["x:AdminLevel=Admin"]}}}, "is not a user's or a group's name"),
        ({"slurm_accounts": {"a": {"GrpTres": "gpus=1"}}}, "is not a resource"),
        ({"slurm_accounts": {"a": {"GrpTRES": 4}}}, "is not a resource"),
        ({"slurm_accounts": {"a": {"MaxJob": 1}}}, "did you mean MaxJobs"),
        ({"slurm_accounts": {"a": {"MaxWall": 3600}}}, "Put the time in quotes"),
        ({"slurm_accounts": {"a": {"Description": "one\ntwo"}}}, "line break"),
        ({"slurm_accounts": {"a": {"Parent": "b"}}}, "b is not a declared account"),
        ({"slurm_accounts": {"a": {"Parent": "b"}, "b": {"Parent": "a"}}}, "its own ancestor"),
        ({"slurm_accounts": {"a": {"QOS": "fast"}}}, "fast is not a declared QOS"),
        ({"slurm_accounts": {"a": {"QOS": "x,y"}}, "slurm_qos": {"x": {}, "y": {}}}, "Add DefaultQOS"),
        ({"slurm_accounts": {n: {"Users": {"ada": {"Default": True}}} for n in "ab"}}, "also set in a"),
        ({"slurm_qos": {"a": {"Flags": "DenyOnLimits"}}}, "did you mean DenyOnLimit"),
        ({"slurm_reservations": {"r": {"Nodes": "n1"}}}, "nobody may use it"),
        ({"slurm_reservations": {"r": {"Users": "ada"}}}, "it reserves nothing"),
        ({"slurm_reservations": {"r": {"Users": "ada", "Nodes": "n9"}}}, "n9 is neither a host"),
        ({"slurm_reservations": {"r": {"Users": "a", "Nodes": "n1", "Flags": "daily"}}}, "it repeats"),
        ({"slurm_reservations": {"r": {"Users": "a", "Nodes": "n1", "EndTime": "1.2.27"}}}, "not a date"),
        ({"slurm_reservations": {"r x": {"Users": "a", "Nodes": "n1"}}}, "is not a name for a reservation"),
    ],
)
def test_bad_input_is_refused_with_its_cause(variables, words):
    assert words in refusal(**ON | variables)


@pytest.mark.parametrize("password", [12345678, 'hunter"12345678', "hunter\n12345678"])
def test_a_refusal_does_not_show_the_password(password):
    text = refusal(slurm_database_password=password, **ON)
    assert "slurm_database_password" in text
    assert "12345678" not in text


def test_no_plan_holds_the_password():
    for stage in ("hosts", "cluster"):
        assert "hunter2" not in repr(plan(stage, slurm_database_password="hunter2", **ON))


@pytest.mark.parametrize(("memory", "pool"), [(400, 128), (8000, 1920), (500_000, 4096)])
def test_the_database_takes_a_quarter_of_the_memory_at_most(memory, pool):
    assert plan(probes={"head": {"system": {"memory_mb": memory}}}, **ON)["database"]["memory_mb"] == pool


def test_the_controller_with_the_database_must_stay_first():
    probes = built(groups={"slurm_controller": ["head", "spare"]}, **ON)
    probes["spare"] = probes["head"]
    text = refusal(plan, probes=probes, groups={"slurm_controller": ["spare", "head"]}, **ON)
    assert "the accounting database is on head" in text


@pytest.mark.parametrize(
    "start", [datetime.date(2027, 1, 4), datetime.datetime(2027, 1, 4), "2027-01-04 00:00"]
)
def test_a_reservations_time_may_be_quoted_or_not(start):
    given = {"r": {"nodes": "slurm_compute", "users": "ada", "starttime": start, "duration": "1:00:00"}}
    assert plan("cluster", slurm_reservations=given)["change"]["rehearsal"]["reservations"]["wanted"][
        "r"
    ] == {
        **{"Nodes": "n[1-2]", "Users": "ada", "Flags": "IGNORE_JOBS"},
        **{"StartTime": "2027-01-04T00:00:00", "Duration": "60"},
    }


def test_a_reservation_for_an_account_needs_enforcement():
    given = {"r": {"Nodes": "n1", "Accounts": "lab"}}
    assert "anyone may name one" in refusal(slurm_reservations=given, **ON)

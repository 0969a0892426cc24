"""Changing accounts and QOS: after a rehearsal, never from under a job, and back if a late job suffers."""

import copy
import json

import pytest
from ansible.module_utils._slurmwright.accounting.entities import Holdings
from ansible.module_utils._slurmwright.accounting.probe import declared_limits

from hostkit import fails
from roles.associations.library import slurmwright_associations
from slurmkit import STATE_FOLDER, accounts_for, job, plan_for

RECORD = "/var/lib/slurmwright/accounting.json"
FAST = {"fast": {"Priority": "9", "MaxWall": ""}}
PHYSICS = {"physics": ["ada"]}

pytestmark = pytest.mark.usefixtures("rehearsals", "database", "systemd")


def declare(host, qos=None, check_mode=False, ahead=False, run="run", may_lose_jobs=False, **options):
    host.programs.script("slurmctld -V")
    host.programs.script("munge")
    plan = plan_for("KillWait=5", associations=accounts_for(qos, **options), may_lose_jobs=may_lose_jobs)
    return host.run_module(
        slurmwright_associations, check_mode, rehearsal=plan, run=run, **{"ahead": True} if ahead else {}
    )


def lines(result):
    assert result["changed"] == bool(result["diff"]["prepared"])
    return result["diff"]["prepared"].splitlines()


def record(host):
    return json.loads(host.read(RECORD))


def test_what_is_declared_is_added_altered_and_removed_and_each_only_once(host, database, rehearsals):
    for qos, expected, held in [
        (FAST, ["+ qos fast Priority=9", "+ user slurm in root"], {"Priority": "9"}),
        (
            {"fast": {"MaxWall": "5"}},
            ["~ qos fast: Priority 9 -> (none)", "~ qos fast: MaxWall (none) -> 5"],
            {"MaxWall": "5"},
        ),
        ({}, ["- qos fast"], None),
    ]:
        assert (lines(declare(host, qos)), database.held.entities.get("qos/fast")) == (expected, held)
        assert record(host)["entities"].get("qos/fast") == (held and list(held))
        written = host.disk.stat(RECORD).st_ino
        assert lines(declare(host, qos)) == []
        assert host.disk.stat(RECORD).st_ino == written
    assert database.writes == ["add", "alter", "remove"]
    assert [call.plan["new"] for call in rehearsals.calls] == plan_for()["old"] * 3


def test_a_default_account_can_change_alone(host, database):
    members = PHYSICS | {"maths": ["ada"]}
    declare(host, members=members)
    declare(host, members=members, default_accounts={"ada": "maths"})
    assert database.held.default_accounts["ada"] == "maths"


def test_what_was_made_by_hand_goes_only_with_prune(host, database):
    database.held.entities["qos/by-hand"] = {}
    declare(host)
    assert lines(declare(host, prune=True)) == ["- qos by-hand"]


@pytest.mark.parametrize(
    ("state", "need"),
    [("PENDING", "job 1"), ("COMPLETING", "job 1"), ("COMPLETED", None), (None, "the queue")],
)
def test_what_a_job_needs_or_may_need_stays_until_a_later_run(host, slurm, database, state, need):
    declare(host, FAST, members=PHYSICS)
    slurm.live.take(job(1, state or "COMPLETED", Account="Physics", QOS="fast"))
    slurm.live.is_up = bool(state)
    warnings = declare(host)["warnings"]
    assert len(database.held.entities.keys() & {"qos/fast", "user/physics/ada"}) == (2 if need else 0)
    assert [f"qos/fast (for {need}" in text for text in warnings] == [True] * bool(need)
    slurm.live.is_up, slurm.live.jobs = True, {}
    declare(host)
    assert "qos/fast" not in database.held.entities


def test_what_a_job_has_come_to_need_during_the_rehearsal_stays(host, slurm, database, rehearsals):
    declare(host, FAST)
    rehearsals.outcomes = [lambda: slurm.live.take(job(1, QOS="fast"))]
    assert "job 1" in declare(host)["warnings"][0]
    assert "qos/fast" in database.held.entities


@pytest.mark.parametrize("check_mode", [False, True])
def test_harm_is_refused_before_anything_changes(host, database, rehearsals, check_mode):
    rehearsals.outcomes = [["it strands 1"]]
    assert "it strands 1" in declare(host, FAST, check_mode)["msg"]
    assert (database.writes, host.read(RECORD)) == ([], None)
    assert ("KillWait" in rehearsals.calls[0].plan["new"]["slurm.conf"]) == check_mode


def test_an_accepted_loss_is_named_and_each_run_rehearses_for_itself(host, rehearsals):
    rehearsals.outcomes = [["it strands 1"]] * 2
    for run in ("run", "next run"):
        result = declare(host, check_mode=True, run=run, may_lose_jobs=True)
        assert result["warnings"] == ["slurm_allow_job_loss: it strands 1."]


def test_check_mode_changes_nothing_and_needs_no_database_yet(host, database):
    database.is_up = False
    assert "+ qos fast Priority=9" in lines(declare(host, FAST, check_mode=True))
    assert "slurmdbd does not answer: Connection refused" in declare(host, FAST)["msg"]
    host.write("/var/lib/slurmwright/database.json")
    assert declare(host, FAST, check_mode=True)["failed"]
    assert (database.writes, host.read(RECORD)) == ([], None)


def test_they_go_back_if_a_job_that_slipped_in_would_be_stranded(host, slurm, database, rehearsals):
    def look(call):
        if len(database.writes) > 1:
            slurm.live.take(job(1))
        return slurm.answer(call)

    declare(host, FAST | {"old": {"Priority": "2"}}, members=PHYSICS)
    before = copy.deepcopy(database.held)
    host.programs.script("squeue", look)
    rehearsals.outcomes = [[], ["it strands 1"]]
    result = declare(host, {"fast": {"MaxWall": "5"}, "new": {}}, members=PHYSICS)
    assert result["msg"].startswith("The accounts and QOS were rolled back. Refused")
    assert database.held == (before.entities | {"qos/new": {}}, before.default_accounts)
    assert (
        record(host)["entities"].items()
        >= {"qos/fast": ["MaxWall", "Priority"], "qos/old": ["Priority"], "qos/new": []}.items()
    )


def test_what_slurmdbd_does_not_take_fails_the_run_and_is_still_known_as_ours(host, database):
    database.takes_changes = False
    message = declare(host, {f"q{number}": {} for number in range(30)})["msg"].split("\n")
    assert message == [
        "slurmdbd did not take these changes:",
        *(f"+ qos q{n}" for n in range(20)),
        "add failed",
        "alter failed",
    ]
    assert "qos/q29" in record(host)["entities"]


def test_ahead_of_new_files_it_only_adds_and_a_limit_on_a_new_tres_waits(host, database, rehearsals):
    declare(host, FAST | {"old": {}}, members=PHYSICS)
    limits = {"MaxTRES:cpu": "1", "MaxTRES:gres/gpu": "2"}
    qos = {"fast": {"Priority": "1"}, "new": limits | {"MaxTRES:gres/gpu:a100": "1"}}
    members, defaults = (
        {"physics": ["ada", "bob"], "maths": ["ada", "bob"]},
        dict.fromkeys(["ada", "bob"], "maths"),
    )
    result = declare(host, qos, ahead=True, members=members, default_accounts=defaults)
    assert ({line[0] for line in lines(result)}, result["warnings"], len(rehearsals.calls)) == ({"+"}, [], 1)
    entities, defaults = database.held
    assert [entities[f"qos/{name}"] for name in ("fast", "old", "new")] == [{"Priority": "9"}, {}, limits]
    assert (defaults["ada"], defaults["bob"]) == ("physics", "maths")
    assert {"qos/old", "qos/new"} < record(host)["entities"].keys()


@pytest.mark.parametrize(
    ("is_new", "options", "name"),
    [
        (True, {}, "hpc"),
        (True, {"ahead": True}, "hpc"),
        (False, {"ahead": True, "is_joining": True}, "hpc"),
        (False, {"ahead": True}, "hpc|77"),
        (False, {"is_joining": True}, "hpc|77"),
    ],
)
def test_a_cluster_that_joins_a_database_takes_its_id(host, database, is_new, options, name):
    host.write(f"{STATE_FOLDER}/clustername", "hpc|77", owner="slurm")
    database.held = Holdings({"qos/normal": {}}, {}) if is_new else database.held
    assert not declare(host, **options)["failed"]
    assert host.read(f"{STATE_FOLDER}/clustername") == name
    assert len(host.programs.ran("sacctmgr --immediate add cluster hpc")) == is_new


def test_a_partitions_qos_must_exist(host, database):
    database.held.entities["qos/by-hand"] = {}
    assert not declare(host, FAST, named_qos=["fast", "by-hand"])["failed"]
    for count, more in ((20, ""), (21, " and 1 more")):
        assert declare(host, named_qos=[f"q{number}" for number in range(count)])["msg"].endswith(
            f"q18, q19{more}, which does not exist. Fix: Declare it in slurm_qos."
        )


def test_unknown_users_and_groups_are_named(host):
    host.add_group("staff", 50)
    assert declare(host, members={"physics": ["ada", "nobody"]}, groups=["staff", "typo"])["warnings"] == [
        "slurm_accounts: the controller knows no user nobody.",
        "slurm_accounts: the controller knows no group typo.",
    ]


def test_when_accounts_begin_to_count_a_waiting_job_with_none_moves_to_its_owners(host, slurm):
    slurm.live.take(job(1, Account="typo"), job(2, Account="physics"), job(4, "RUNNING", Account="typo"))
    slurm.live.take(job(5, Account="typo", UserName="nobody"), job(6, Account="typo"))
    host.programs.script("scontrol update JobId=6", fails("denied"))
    declare(host, members=PHYSICS)
    assert host.programs.ran("scontrol update") == []
    result = declare(host, members=PHYSICS, starts_enforcing=True)
    assert lines(result) == ["~ job 1: account typo -> physics"]
    assert result["warnings"] == ["Job 6 could not be moved to the account physics: denied"]
    assert (slurm.live.jobs["1"]["Account"], record(host)["must_rehouse"]) == ("physics", False)


def test_a_job_that_names_no_account_gets_one_by_way_of_an_account_that_runs_nothing(host, slurm):
    slurm.live.take(job(1), job(2, "RUNNING"))
    for command in (
        "--immediate add account",
        "--immediate add user",
        "--immediate remove",
        "--noheader --parsable2 show account",
    ):
        host.programs.script(f"sacctmgr {command}")
    assert lines(declare(host, members=PHYSICS))[-1] == "~ job 1: account none -> physics"
    assert "GrpJobs=0" in str(host.programs.ran("sacctmgr --immediate add account"))
    assert [str(call).split("=")[-1] for call in host.programs.ran("scontrol update")] == [
        "slurmwright-detour",
        "physics",
    ]
    assert len(host.programs.ran("sacctmgr --immediate remove account slurmwright-detour")) == 1


@pytest.mark.parametrize("ahead", [True, False])
def test_that_move_is_still_owed_after_a_run_that_could_not_make_it(host, slurm, ahead):
    slurm.live.take(job(1, Account="typo"))
    slurm.live.is_up = ahead
    declare(host, members=PHYSICS, starts_enforcing=True, ahead=ahead)
    slurm.live.is_up = True
    assert lines(declare(host, FAST, members=PHYSICS)) == [
        "+ qos fast Priority=9",
        "~ job 1: account typo -> physics",
    ]


def test_someone_who_is_dropped_from_an_account_stays_out_of_the_catch_all(host, database):
    def accounts():
        return [entity for entity in database.held.entities if entity.endswith("/ada")]

    declare(host, members=PHYSICS, catch_all="default")
    for _ in range(2):
        declare(host, members={"physics": []}, catch_all="default")
        assert accounts() == []
    declare(host, catch_all="default")
    assert accounts() == ["user/default/ada"]
    declare(host, members={"physics": []}, catch_all="renamed")
    assert accounts() == ["user/renamed/ada"]


def test_a_record_that_lists_nobody_as_placed_is_read_by_its_accounts(host, database):
    declare(host, members=PHYSICS, catch_all="default")
    host.write(RECORD, json.dumps({"format": 1, "entities": record(host)["entities"]}))
    declare(host, members={"physics": []}, catch_all="default")
    assert ("user/default/ada" in database.held.entities, record(host)["placed"]) == (False, ["ada"])


def test_deny_on_limit_comes_and_goes_and_leaves_a_flag_that_was_set_by_hand(host, database):
    database.held.entities["qos/normal"] = {"Flags": "NoDecay"}
    for denies, flags in [(True, "DenyOnLimit,NoDecay")] * 2 + [(False, "NoDecay")]:
        declare(host, FAST, denies=denies)
        assert database.held.entities["qos/normal"] == {"Flags": flags}
    database.held.entities["qos/normal"] = {"Flags": "DenyOnLimit"}
    assert lines(declare(host, FAST)) == []


def test_a_groups_member_whom_the_directory_does_not_return_stays(host, database):
    host.add_user("cy", 2003)
    host.add_group("lab", 3000, ["cy"])
    declare(host, members={"physics": []}, groups=["lab"])
    host.add_group("lab", 3000)
    cy = host.users.pop("cy")
    assert lines(declare(host, members={"physics": []}, groups=["lab"])) == []
    host.users["cy"] = cy
    assert lines(declare(host, members={"physics": []}, groups=["lab"])) == ["- user cy in physics"]


def test_what_only_waits_for_its_jobs_has_no_limits_that_a_later_run_would_lift(host, slurm):
    declare(host, {"fast": {"MaxWall": "5", "Priority": "1"}}, members=PHYSICS)
    assert declared_limits() == {"qos/fast": ["MaxWall"]}
    slurm.live.take(job(1, Account="physics", QOS="fast"))
    declare(host)
    assert declared_limits() == {}


@pytest.mark.parametrize(
    ("row", "command"),
    [
        ("ada|Operator|", "modify user where name=ada set AdminLevel=None"),
        ("ada|None|lab", "delete coordinator names=ada account=lab"),
    ],
)
@pytest.mark.parametrize("obeys", [True, False])
def test_someone_who_is_locked_out_loses_what_was_given_by_hand(host, slurm, database, row, command, obeys):
    def listing(_):
        is_taken = obeys and host.programs.ran(f"sacctmgr --immediate {command}")
        return f"{'ada|None|' if is_taken else row}\nroot|Administrator|\n"

    host.programs.script("sacctmgr --noheader --parsable2 show user withcoord", listing)
    host.programs.script("sacctmgr --immediate")
    own = ["user/lab/ada", "user/lab/ada/gpu", "user/other/ada", "user/lab/bob"]
    database.held.entities.update({entity: {} for entity in ["account/lab", "account/other", *own]})
    database.held.default_accounts.update(ada="lab", bob="lab")
    slurm.live.take(job(1, Account="lab", QOS="normal"))
    result = declare(host, locked_out=["ada"])
    if not obeys:
        assert result["msg"].startswith("slurmdbd did not take these rights:\n- ")
        return
    closed = {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}
    assert [database.held.entities.get(entity) for entity in own] == [closed, closed, None, {}]
    assert not declare(host, locked_out=["ada"])["changed"]
    declare(host, members={"lab": ["ada"]})
    assert [database.held.entities.get(entity) for entity in own[:2]] == [{}, {}]


@pytest.mark.parametrize(
    ("limits", "state", "options", "is_refused"),
    [
        ({"GrpWall": "9"}, "RUNNING", {}, True),
        ({"GrpTRESMins:cpu": "9"}, "RUNNING", {}, True),
        ({"MaxTRESMins:cpu": "9"}, None, {}, True),
        ({"GrpWall": "100", "MaxWall": "1"}, "RUNNING", {}, False),
        ({"GrpWall": ""}, "RUNNING", {}, False),
        ({"GrpWall": "9"}, "PENDING", {}, False),
        ({"GrpWall": "9"}, "RUNNING", {"ends_jobs_at_limits": False}, False),
        ({"GrpWall": "9"}, "RUNNING", {"may_lose_jobs": True}, False),
    ],
)
def test_without_safe_no_budget_shrinks_under_running_jobs(host, slurm, limits, state, options, is_refused):
    declare(host, {"fast": {"GrpWall": "60"}})
    slurm.live.take(job(1, state or "RUNNING"))
    slurm.live.is_up = bool(state)
    result = declare(host, {"fast": {"GrpWall": "60"} | limits}, **{"ends_jobs_at_limits": True} | options)
    assert ("The minutes of the qos fast stay" in result.get("msg", "")) == is_refused

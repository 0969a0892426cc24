"""Between runs, only those who came or left are touched, and nobody moves to a freer account."""

import json

import pytest
from ansible.module_utils._slurmwright.accounting import follow_people
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.users import standing

from peoplekit import GROUPS, enrolment
from roles.associations.library import slurmwright_associations
from slurmkit import accounts_for, job, plan_for

pytestmark = pytest.mark.usefixtures("rehearsals", "systemd")
CLOSED = {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}


def directory_has(host, *members, left=()):
    record = {"groups": {"physics": {"members": members}}, "people": members, "left": left}
    host.write("/var/lib/slurmwright/directory.json", json.dumps({"format": 1, **record}))


@pytest.fixture
def run(host, database):
    for uid, name in enumerate(("ada", "bob", "cy"), 5001):
        host.add_user(name, uid)
    for start in ("slurmctld -V", "munge", "sacctmgr --noheader --parsable2 show user withcoord"):
        host.programs.script(start)
    directory_has(host, "ada", "bob")

    def apply(**account):
        given = accounts_for(
            members={"lab": []},
            groups=["physics"],
            catch_all="default",
            enrolment=json.dumps(enrolment(directory=GROUPS)),
        )
        given["wanted"]["people"] = {}
        given["wanted"]["accounts"][0] |= {"each_user": {"MaxJobs": "2"}, **account}
        return host.run_module(slurmwright_associations, rehearsal=plan_for(associations=given), run="run")

    return apply


def users_in(database):
    return {
        entity[5:]: limits
        for entity, limits in database.held.entities.items()
        if entity.startswith("user/") and "root" not in entity
    }


def test_a_newcomer_joins_and_an_admins_own_edit_stays(host, database, run):
    run()
    database.held.entities["user/lab/bob"] = {"MaxJobs": "9"}
    database.held.entities["account/lab"]["Parent"] = "elsewhere"
    assert follow_people.follow() == []
    directory_has(host, "ada", "bob", "cy")
    follow_people.follow()
    assert users_in(database) == {
        "lab/ada": {"MaxJobs": "2"},
        "lab/bob": {"MaxJobs": "9"},
        "lab/cy": {"MaxJobs": "2"},
    }
    assert database.held.entities["account/lab"]["Parent"] == "elsewhere"
    assert "user bob in lab: MaxJobs 9 -> 2" in run()["diff"]["prepared"]


def test_a_leaver_is_closed_first_stays_for_their_job_and_can_return(host, slurm, database, run):
    run()
    slurm.live.take(job(1, Account="lab", QOS="normal"))
    directory_has(host, left=["ada", "bob"])
    about_bob = [line for line in follow_people.follow() if "bob" in line]
    assert about_bob[-2:] == ["~ user bob in lab: GrpSubmitJobs (none) -> 0", "- user bob in lab"]
    assert users_in(database) == {"lab/ada": {"MaxJobs": "2"} | CLOSED, "default/cy": {}}
    directory_has(host, "ada", left=["bob"])
    follow_people.follow()
    assert users_in(database)["lab/ada"] == {"MaxJobs": "2"}
    assert not run()["changed"]


def test_a_temporary_limit_ends_at_its_moment(host, database, run):
    host.clock.sleep(60)
    raised = {"until": standing.local_time(), "limits": {"MaxJobs": "5", "GrpJobs": "5"}}
    host.clock.sleep(-60)
    run(users={"ada": {"MaxJobs": "2"}}, temporary={"ada": raised})
    assert users_in(database)["lab/ada"] == raised["limits"]
    before = follow_people.due()
    host.clock.sleep(60)
    assert follow_people.due() != before
    follow_people.follow()
    assert users_in(database)["lab/ada"] == {"MaxJobs": "2"}


def test_a_user_who_was_named_too_early_is_looked_up_again_once(host, run):
    host.programs.script("sacctmgr --immediate modify user")
    run(users={"late": {}})
    follow_people.follow()
    host.add_user("late", 5009)
    follow_people.follow()
    follow_people.follow()
    assert host.programs.ran("sacctmgr --immediate") == [
        "sacctmgr --immediate modify user where name=late set NewName=late",
        "sacctmgr --immediate modify user where cluster=hpc name=late set DefaultAccount=lab",
    ]


def test_an_empty_database_is_not_filled(host, database, run):
    run()
    database.held.entities.clear()
    directory_has(host, "cy")
    with pytest.raises(Refused, match="does not know this cluster"):
        follow_people.follow()


def test_a_coordinator_in_no_account_is_named_and_stops_nothing(host, run):
    given = accounts_for(members={"lab": []}, rights=[("dee", "Coordinator", "lab")])
    result = host.run_module(slurmwright_associations, rehearsal=plan_for(associations=given), run="run")
    assert (result["failed"], result["warnings"]) == (
        False,
        ["slurm_accounts: dee is in no account, and so cannot be a coordinator."],
    )


def test_an_account_that_a_run_has_just_made_does_not_go_to_the_catch_all(host, database, run):
    run()
    host.add_user("student", 70001)
    follow_people.follow()
    assert "default/student" not in users_in(database)


def test_a_job_that_waits_in_a_temporary_qos_moves_to_the_usual_one(host, slurm, run):
    host.clock.sleep(60)
    raised = {"until": standing.local_time(), "limits": {"QOS": "deadline,normal"}}
    host.clock.sleep(-60)
    run(users={"ada": {}}, temporary={"ada": raised})
    for number, (state, qos) in enumerate(
        [("PENDING", "deadline"), ("PENDING", "normal"), ("RUNNING", "deadline")], 1
    ):
        slurm.live.take(job(number, state, Account="lab", QOS=qos))
    host.programs.script("scontrol update")
    host.clock.sleep(60)
    follow_people.follow()
    assert host.programs.ran("scontrol update") == ["scontrol update JobId=1 QOS=normal"]

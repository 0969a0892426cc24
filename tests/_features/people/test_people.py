"""Ids that are never given twice, leavers who are named, and the checks of a directory."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import lines, people_probe, plan, refusal
from peoplekit import GROUPS, KEY, enrolment

LDAP = {"uri": "ldaps://ldap.example.org", "base": "dc=example,dc=org", "groups": ["physics"]}
CLASS = [f"s{number}" for number in range(21)]


@pytest.fixture(scope="module")
def roster(tmp_path_factory):
    path = tmp_path_factory.mktemp("rosters") / "cs.csv"

    def write(*rows, **fields):
        path.write_text("\n".join(["username,uid,name,ssh_key", *rows, ""]))
        return {"slurm_rosters": {"cs": {"file": str(path), **fields}}}

    return write


def hosts(record=None, members=None, head=None, sssd=None, **on_controller):
    """All have the record, and the controller has the roster's members in its group."""
    people = people_probe(**on_controller) | {"record": json.dumps(record) if record else ""}
    people |= {"sssd": sssd, "can_follow": bool(sssd), "sample": {"the group physics": 5000} if sssd else {}}
    listed = {"cs": record["rosters"]["cs"]["members"] if members is None else members} if record else {}
    return {
        "n1": {"people": people},
        "n2": {"people": people},
        "head": {"people": people, "members": listed} | (head or {}),
    }


def enrolled(probes=None, **variables):
    return json.loads(plan(probes=probes, **variables)["enrolment"])


def test_a_cluster_without_any_of_it_has_no_work():
    made = plan()
    assert (
        made["enrolment"],
        *(made["hosts"]["head"][key] for key in ("people", "people_timer", "ldap")),
    ) == ("", None, None, None)


def test_chosen_ids_avoid_those_that_are_given_or_in_use(roster):
    probes = {"n2": {"users": {"old": [70001, 100]}, "groups": {"older": 70003}}}
    made = enrolled(probes, **roster(f"ada,,Ada,{KEY}", "bob,70002"), slurm_users={"cy": {"uid": 70004}})
    assert (made["rosters"]["cs"]["gid"], made["uids"]) == (70000, {"ada": 70005, "bob": 70002})
    assert made["local"]["ada"] == {"comment": "Ada", "ssh_keys": [KEY]}


@given(st.lists(st.lists(st.sampled_from(CLASS[:6]), unique=True), max_size=4))
def test_through_any_term_a_uid_is_one_persons_for_good(roster, weeks):
    record, seen = None, set()
    for names in weeks:
        record = enrolled(hosts(record), **roster(*names))
        seen |= record["uids"].items()
        assert record["rosters"]["cs"]["members"] == sorted(names)
    assert len(seen) == len(dict(seen)) == len({uid for _, uid in seen})


def test_a_node_remembers_what_a_restored_controller_has_forgotten(roster):
    probes = {"n1": hosts(enrolment(["ada"]))["n1"]}
    assert enrolled(probes, **roster("bob", "ada"))["uids"] == {"ada": 70001, "bob": 70002}


@pytest.mark.parametrize(
    ("row", "head", "variables", "cause"),
    [
        ("ada,2001", {}, {}, "row 2): ada has the uid 70001"),
        ("bob,70001", {}, {}, "the id 70001 belongs to ada"),
        ("Ada", {}, {}, "Ada and ada are one name"),
        ("demo", {"users": {"demo": [1000, 1000]}}, {}, "put 1000 in a column uid"),
        ("backup", {"users": {"backup": [34, 34]}}, {}, "an admin's or the system's"),
        (
            "me,1000",
            {"users": {"me": [1000, 1000]}, "operators": {"me": []}},
            {},
            "an admin's or the system's",
        ),
        ("video", {"groups": {"video": 44}}, {}, "there is a group video"),
        ("bob@example.org", {}, {}, "is not an account name"),
        ("ada", {}, {"slurm_users": {"cy": {"uid": 70001}}}, "the id 70001 is ada's for good"),
        ("ada", {}, {"slurm_users": {"ada": {"uid": 2001}}}, "a roster gave ada the id 70001"),
        ("ada", {"users": {"ada": [1234, 1234]}}, {}, "a host says 1234"),
        ("bob", {}, {"outside": ["head"]}, "the controller must record"),
        ("ada", {}, {"slurm_groups": {"cs": {"gid": 3000}}}, "that name is taken"),
    ],
)
def test_a_row_that_could_be_someone_else_is_refused(roster, row, head, variables, cause):
    assert cause in refusal(plan, probes=hosts(enrolment(["ada"]), head=head), **roster(row), **variables)


def test_a_range_that_is_used_up_is_refused(roster):
    assert "need 3 new ids, and only 2" in refusal(
        plan, probes=hosts(free_ids="70000 70001"), **roster("a", "b")
    )


def test_someone_moves_from_slurm_users_to_a_roster_with_their_uid_and_login(roster):
    head = {
        "users": {"ada": [2001, 2001]},
        "lock_outs": {"dropped": ["ada"], "to_lock": ["ada"], "locked": []},
    }
    made = plan(probes=hosts(head=head), **roster("ada"))
    assert json.loads(made["enrolment"])["uids"] == {"ada": 2001}
    assert (made["accounts"]["dropped"], made["accounts"]["enrolled"]) == ([], ["ada"])
    assert "Lock" not in str(made["lines"])


def test_each_kind_of_leaver_and_each_who_returns_is_named(roster):
    before = hosts(enrolment(["ada", "bob", "cy"]), members=["ada", "bob"])
    said = "\n".join(
        plan(probes=before, **roster("bob", "cy"), slurm_users={"bob": {"state": "absent"}})["lines"]
    )
    for words in (
        "Lock ada out, who is on no roster",
        "Lock bob out, whose state is absent",
        "Let cy in again",
    ):
        assert words in said
    assert "Lock ada, bob out, whose roster has expired" in str(
        plan(probes=before, **roster("ada", "bob", expires="2027-01-14"))["lines"]
    )
    assert "Lock" not in str(plan(probes=before, **roster("ada", "bob", expires="2027-01-15"))["lines"])


def test_a_truncated_file_locks_no_class_out_but_a_date_or_a_switch_does(roster):
    before = hosts(enrolment(CLASS))
    assert "would lock 21 people out" in refusal(plan, probes=before, **roster())
    assert "would lock 21 people out" in refusal(plan, probes=before)
    assert plan(probes=before, **roster(CLASS[0]))
    assert plan(probes=before, **roster(), slurm_allow_removals=True)
    assert plan(probes=before, **roster(*CLASS, expires="2027-01-01"))
    assert plan(probes=before, **roster(), slurm_users={name: {"state": "absent"} for name in CLASS})
    assert plan(probes=before, slurm_rosters={"renamed": roster(*CLASS)["slurm_rosters"]["cs"]})


def test_the_rehearsal_sees_who_leaves_a_rosters_group(roster):
    groups = plan("cluster", hosts(enrolment(["ada", "bob"])), **roster("ada"))["change"]["rehearsal"][
        "groups"
    ]
    assert groups == {"old": {"cs": "cs:x:70000:ada,bob"}, "new": {"cs": "cs:x:70000:ada"}}


def test_people_who_may_leave_turn_enforcement_on(roster):
    for variables in (
        roster("ada"),
        {"slurm_directory": LDAP},
        {"slurm_users": {"ada": {"state": "absent"}}},
    ):
        assert lines(start="AccountingStorageEnforce", slurm_accounting=True, **variables)
    assert not lines(start="AccountingStorageEnforce", slurm_accounting=True)


def test_a_roster_waits_for_the_directory_and_makes_no_account_that_it_has(roster):
    variables = roster("ada", "bob") | {"slurm_directory": LDAP}
    first = plan(**variables)
    assert (first["must_look_again"], json.loads(first["enrolment"])["uids"]) == (True, {})
    made = enrolled(hosts(sssd="ours", is_live=True, foreign_users="ada:5001"), **variables)
    assert (made["guests"], list(made["uids"]), made["rosters"]["cs"]["members"]) == (
        ["ada"],
        ["bob"],
        ["ada", "bob"],
    )
    assert "the directory does not answer" in refusal(plan, probes=hosts(sssd="ours"), **variables)


@pytest.mark.parametrize(
    ("directory", "cause"),
    [
        ({"uri": "ldaps://a"}, "needs uri and base"),
        ("{groups: [a], bind_password: x,hunter2}", "cut a value at a comma"),
        (LDAP | {"groups": []}, "names no group"),
        (LDAP | {"uri": "ldaps://a, ldap://b"}, "all be ldaps://"),
        (LDAP | {"uri": "ldaps://me:hunter2@a"}, "holds a user name"),
        (LDAP | {"bind_password": "hunter2"}, "go together"),
        (LDAP | {"bind_dn": "cn=a", "bind_password": "hunter2\nid_provider = x"}, "a line break"),
        (LDAP | {"sssd": {"ldap_tls_reqcert": "never"}}, "Slurmwright's to set"),
        ({"groups": ["physics"]}, "does not look users up through sssd"),
    ],
)
def test_a_directory_that_cannot_work_or_is_not_safe_is_refused(directory, cause):
    said = refusal(plan, slurm_directory=directory)
    assert cause in said
    assert "hunter2" not in said


def test_the_password_is_in_no_plan_and_plain_ldap_needs_starttls():
    made = plan(slurm_directory=LDAP | {"uri": "ldap://a", "bind_dn": "cn=a", "bind_password": "hunter2"})
    assert "hunter2" not in str(made)
    assert made["hosts"]["n1"]["ldap"]["keys"]["ldap_id_use_start_tls"] == "true"


def test_hosts_must_agree_on_the_directorys_ids_and_none_may_be_slurms():
    probes = hosts(
        sssd="sites", is_live=True, foreign_users="eve:64030", head={"users": {"slurm": [64030, 64030]}}
    )
    probes["n2"] = {"people": probes["n2"]["people"] | {"sample": {"the group physics": 7}}}
    said = refusal(plan, probes=probes, slurm_directory={"groups": ["physics"]})
    assert "the id of the group physics is 5000 on head,n1; 7 on n2" in said
    assert "the uid 64030 is slurm's here, and eve's in the directory" in said


def test_a_slip_in_a_groups_name_or_a_lost_setting_locks_nobody_out():
    before = enrolment(directory=GROUPS)
    slip = {"slurm_directory": LDAP | {"groups": ["phisics"]}}
    assert "they have changed" in refusal(plan, probes=hosts(before, sssd="ours", shut_out=["ada"]), **slip)
    assert "would lock 21 people out" in refusal(plan, probes=hosts(before, sssd="ours", shut_out=CLASS))


def test_only_hosts_that_make_folders_or_take_logins_ask_the_directory(roster):
    def timers(**variables):
        return {
            host: own["people_timer"] and own["people_timer"]["seconds"]
            for host, own in plan(**variables)["hosts"].items()
        }

    shared = {"slurm_directory": LDAP, "slurm_storage": {"home": {"served_by": "head"}}}
    assert timers(slurm_directory=LDAP) == {"head": 60, "n1": 60, "n2": 60}
    assert timers(**shared) == {"head": 60, "n1": None, "n2": None}
    assert timers(**roster("ada", expires="2027-04-30")) == {"head": 60, "n1": 3600, "n2": 3600}


def test_an_admin_needs_a_key_and_cannot_take_their_own_sudo():
    assert "with no key" in refusal(plan, slurm_users={"ops": {"uid": 2001, "admin": True}})
    made = plan(slurm_users={"ops": {"uid": 2001, "admin": True, "ssh_keys": KEY}})
    assert (made["lines"], made["hosts"]["n1"]["admins"]["users"]) == (
        ["Give ops sudo on every host."],
        ["ops"],
    )
    probes = hosts(enrolment(admins={"ops": 2001}), head={"operators": {"ops": []}})
    assert "would lose their login or their sudo" in refusal(
        plan, probes=probes, slurm_users={"ops": {"uid": 2001}}
    )


def test_homes_that_outlived_every_record_keep_their_owners(roster):
    probes = {"head": {"people": {"homes": "gone:70000\nbob:70001"}}}
    assert enrolled(probes, **roster("ada", "bob"))["uids"] == {"ada": 70003, "bob": 70001}
    assert "belongs to the uid 70001" in refusal(plan, probes=probes, **roster("bob,2001"))
    unmounted = plan(**roster("ada"), slurm_storage={"home": {"source": "nas:/home"}})
    assert (unmounted["must_look_again"], json.loads(unmounted["enrolment"])["uids"]) == (True, {})


def test_an_expiry_leaves_the_next_run_nothing_to_write(roster):
    variables = roster("ada", expires="2027-04-30")
    before = enrolled(**variables)
    assert enrolled(hosts(before, members=[], now="2027-05-01T00:00:00"), **variables) == before


def test_a_password_that_yaml_misreads_is_not_shown():
    assert "123" not in refusal(slurm_directory="{groups: [a], bind_password: 0123}")


def test_a_roster_beside_the_inventory_is_found_from_anywhere_and_is_no_inventory(tmp_path):
    (tmp_path / "rosters").mkdir()
    (tmp_path / "rosters/cs.csv").write_text("CS 231\nusername;name\nada;Ada L\nroot;Not one\n")
    (tmp_path / "hosts.yml").write_text(
        "all: {vars: {slurm_rosters: {cs: {file: rosters/cs.csv, expires: 2027-04-30}}}}\n"
        "slurm_controller: {hosts: {head: }}\nslurm_compute: {hosts: {n1: }}\n"
    )
    command = [sys.executable, "-m", "slurmwright", "render", "-i", tmp_path, "-o", tmp_path / "out"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert "for 1 fault:\n- slurm_rosters.cs (rosters/cs.csv, row 4)" in done.stderr


def test_a_namesake_on_joined_hosts_is_refused():
    probes = hosts(sssd="sites", is_live=True, namesakes=["ops"])
    assert "other people named ops" in refusal(plan, probes=probes, slurm_directory={"groups": ["physics"]})


def test_check_mode_shows_that_the_directorys_leavers_lose_their_associations():
    probes = hosts(enrolment(directory=GROUPS), sssd="ours", shut_out=["ada"])
    made = plan("cluster", probes, check_mode=True, slurm_accounting=True)
    assert made["change"]["rehearsal"]["associations"]["wanted"]["locked_out"] == ["ada"]


def test_an_account_that_names_a_former_roster_is_warned_of():
    made = plan(
        probes=hosts(enrolment()), slurm_accounting=True, slurm_accounts={"class": {"Groups": ["cs"]}}
    )
    assert "cs is no roster now" in made["warnings"]

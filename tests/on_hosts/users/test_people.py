"""A host's part: the rosters' accounts, the directory's people, who may log in, and the timer's passes."""

import json

import pytest
from ansible.module_utils._slurmwright.accounting import follow_people
from ansible.module_utils._slurmwright.login import pam
from ansible.module_utils._slurmwright.users import probe, program, standing

from hostkit import fails
from peoplekit import GROUPS, KEY, PART, Sssd, enrolment
from roles.people.library import slurmwright_people

ODD = "# a note\nroot:x:0:0:Zo\udceb:/root:/bin/sh\n"
STACK = "@include common-account\n"
CROWD = [f"u{number:02}" for number in range(21)]


@pytest.fixture
def apply(host, monkeypatch):
    host.write("/etc/passwd", ODD.encode(errors="surrogateescape"))
    host.write("/etc/shadow", "root:*:1::::::\n", 0o640, "munge")
    host.write("/etc/group", "root:x:0:\n")
    host.write("/etc/skel/.profile")
    host.write("/etc/pam.d/sshd", STACK)
    host.programs.script("sshd -T", "usepam yes\n")
    monkeypatch.setattr(pam, "admitted", lambda stack, names: set(names))

    def run(given, part=PART, **options):
        admins = {"users": ["ops"], "groups": ["sudo"]}
        return host.run_module(
            slurmwright_people, enrolment=json.dumps(given), part=part, admins=admins, **options
        )

    return run


@pytest.fixture
def make_a_pass(host, monkeypatch, capsys):
    settings = PART | {"format": 1, "follows_accounts": False, "kept": [], "served": [], "accounts": None}
    monkeypatch.setattr("sys.argv", ["slurmwright-people"])

    def run(**more):
        host.write("/var/lib/slurmwright/people-timer.json", json.dumps(settings | more))
        status, faults = program.main(), capsys.readouterr().err
        assert status == bool(faults)
        return faults

    return run


@pytest.fixture
def sssd(host, apply):
    made = Sssd(host)
    host.write(
        "/etc/sssd/sssd.conf",
        "# Managed by Slurmwright.\nldap_uri = ldaps://a\nldap_search_base = dc=a\nldap_tls_cacert = /ca\n",
    )
    made.add("ada", "bob", group="physics")
    return made


def line(host, file, name):
    return next((text for text in host.files("/etc")[file].splitlines() if text.startswith(f"{name}:")), None)


def people():
    return standing.directory_record()["people"]


def test_a_roster_makes_accounts_and_leaves_the_rest_of_the_files_as_they_are(host, apply):
    given = enrolment(["ada"], local={"ada": {"comment": "Zoë", "ssh_keys": [KEY]}})
    before = host.files("/etc")
    assert apply(given, check_mode=True)["changed"]
    assert host.files("/etc") == before
    host.add_user("ada", 70001)
    assert apply(given)["changed"]
    assert host.disk.get_object("/etc/passwd").byte_contents == (
        ODD + "ada:x:70001:70001:Zoë:/home/ada:/bin/bash\n"
    ).encode(errors="surrogateescape")
    assert host.read("/etc/group") == "root:x:0:\nada:x:70001:\ncs:x:70000:ada\n"
    assert (line(host, "shadow", "ada"), host.access("/etc/shadow")) == ("ada:*:::::::", "munge:munge 640")
    assert KEY in host.read("/home/ada/.ssh/authorized_keys")
    assert (host.read("/etc/gshadow"), host.read("/etc/pam.d/sshd")) == (None, STACK)
    assert not apply(given)["changed"]


@pytest.mark.parametrize("leaving", [{"members": []}, {"ends": "2027-01-01T00:00:00"}, {"absent": ["ada"]}])
def test_every_way_to_leave_ends_the_same_and_a_return_undoes_it(host, apply, leaving):
    host.add_user("ada", 70001)
    given = enrolment(["ada"], local={"ada": {"comment": "", "ssh_keys": [KEY]}})
    apply(given)
    apply(enrolment(**{"members": ["ada"], "uids": {"ada": 70001}} | leaving))
    assert (line(host, "shadow", "ada"), line(host, "group", "cs")) == ("ada:*::::::2:", "cs:x:70000:")
    assert host.files("/home/ada") == {".profile": "", ".ssh/authorized_keys": ""}
    apply(given)
    assert (line(host, "shadow", "ada"), line(host, "group", "cs")) == ("ada:*:::::::", "cs:x:70000:ada")


def test_an_admins_own_lock_stays_and_a_second_roster_keeps_someone_in(host, apply):
    given = enrolment(["ada", "bob"], ends="2027-01-01T00:00:00")
    given["rosters"]["next"] = {
        "gid": 70009,
        "ends": "",
        "members": ["ada", "bob"],
        "staff": [],
        "is_reserved": False,
    }
    apply(given)
    host.write("/etc/shadow", "ada:*::::::1:\nbob:*:::::::\n")
    assert not apply(given)["changed"]


def test_the_timer_ends_a_roster_at_its_moment(host, apply, make_a_pass):
    host.clock.sleep(60)
    ends = standing.local_time()
    host.clock.sleep(-60)
    apply(enrolment(["ada"], ends=ends))
    make_a_pass()
    assert line(host, "shadow", "ada") == "ada:*:::::::"
    host.clock.sleep(60)
    make_a_pass()
    assert line(host, "shadow", "ada") == "ada:*::::::2:"
    assert "lock out: ada" in host.read("/var/log/slurmwright-runs.log")


def test_members_by_primary_group_count_and_slurmctld_gets_a_group_that_lists_them(host, apply, sssd):
    sssd.add("cy", gid=5000)
    sssd.add("stranger")
    apply(enrolment(directory=GROUPS | {"admitting": ["physics"]}))
    assert (
        people() == ["ada", "bob", "cy"] == sorted({path.partition("/")[0] for path in host.files("/home")})
    )
    assert line(host, "group", "physics") == "physics:slurmwright:5000:ada,bob,cy"
    apply(enrolment(directory=GROUPS))
    assert line(host, "group", "physics") is None


@pytest.mark.parametrize("has_cache", [True, False])
@pytest.mark.parametrize("is_ours", [True, False])
def test_an_outage_removes_nobody_and_is_reported(host, apply, sssd, make_a_pass, has_cache, is_ours):
    if not is_ours:
        host.write("/etc/sssd/sssd.conf", "[sssd]\n")
    apply(enrolment(directory=GROUPS))
    sssd.is_up = False
    if not has_cache:
        sssd.lose_cache()
    assert "gives no answer for the group physics" in make_a_pass()
    assert "gives no answer" in apply(enrolment(directory=GROUPS), may_remove_many=True)["warnings"][0]
    assert people() == ["ada", "bob"]


def test_a_pass_removes_five_and_only_a_run_with_the_switch_more_than_twenty(apply, sssd, make_a_pass):
    sssd.add(*CROWD, group="physics")
    apply(given := enrolment(directory=GROUPS))
    sssd.groups["physics"] = ["ada", "bob"]
    sssd.add("new", group="physics")
    assert "have lost 21 people at once" in make_a_pass()
    apply(given)
    assert len(people()) == 24
    sssd.groups["physics"].append(CROWD[-1])
    assert (make_a_pass(), standing.directory_record()["left"]) == ("", CROWD[:5])
    apply(given)
    assert people() == ["ada", "bob", "new", CROWD[-1]]
    assert standing.now(json.dumps(given)).out == set(CROWD[:-1])


def test_a_member_with_a_local_accounts_uid_is_kept_out(host, apply, sssd):
    host.write("/etc/passwd", "demo:x:1000:1000:::\nbob:x:1001:1001:::\n")
    sssd.add("twin", uid=1000, group="physics")
    sssd.add("daemonic", uid=500, group="physics")
    assert len(apply(enrolment(directory=GROUPS, absent=["demo", "gone"]))["warnings"]) == 3
    assert (people(), host.read("/etc/slurmwright/shut-out").split()) == (
        ["ada"],
        ["daemonic", "gone", "twin"],
    )


def test_the_gate_stands_first_and_goes_with_the_directory(host, apply, sssd):
    apply(enrolment(directory=GROUPS))
    stack = host.read("/etc/pam.d/sshd")
    assert stack.index("user in root:ops") < stack.index("pam_deny") < stack.index(STACK)
    assert host.read("/etc/slurmwright/login-groups") == "cs\nphysics\nsudo\n"
    apply(enrolment())
    assert (host.read("/etc/pam.d/sshd"), people()) == (STACK, [])


def test_a_gate_that_would_not_hold_or_would_stop_an_admin_is_refused(host, apply, sssd, monkeypatch):
    monkeypatch.setattr(pam, "admitted", lambda stack, names: set(names) if stack == STACK else set())
    assert "PAM would refuse root" in apply(enrolment(directory=GROUPS))["msg"]
    host.programs.script("sshd -T", "usepam no\n")
    assert "UsePAM no" in apply(enrolment(directory=GROUPS))["msg"]
    assert host.read("/etc/pam.d/sshd") == STACK


def test_sudo_is_given_by_uid_is_tried_and_is_taken_away(host, apply):
    host.programs.script("visudo")
    host.programs.script("runuser --user=ALL -- sudo", "", fails("a password is required"))
    apply(enrolment(admins={"ALL": 2001}))
    assert "\n#2001 ALL=(ALL:ALL) NOPASSWD: ALL\n" in host.read("/etc/sudoers.d/zz-slurmwright")
    assert host.access("/etc/sudoers.d/zz-slurmwright") == "root:root 440"
    assert "sudo does not work for ALL" in apply(enrolment(admins={"ALL": 2001}))["msg"]
    apply(enrolment())
    assert host.files("/etc/sudoers.d") == {}


@pytest.mark.parametrize("is_mounted", [True, False])
def test_the_timer_makes_a_newcomers_folder_and_quota_only_on_the_mounted_disk(
    host, apply, sssd, make_a_pass, is_mounted
):
    apply(enrolment(directory=GROUPS), PART | {"shared_homes": ["/home"]})
    host.mkdir("/home")
    host.write("/etc/fstab", table := "/dev/b /home ext4 usrquota 0 0\n")
    host.write("/proc/self/mounts", "/dev/a / ext4 rw 0 0\n" + table * is_mounted)
    for tool, answer in (("repquota", ""), ("quotaon", "user quota is on"), ("setquota", "")):
        host.programs.script(tool, answer)
    quotas = {"user": {"default": {"megabytes": 1, "files": 0}, "by_name": {}}}
    kept = {
        "name": "home",
        "kind": "home",
        "path": "/home",
        "folder": "/home",
        "groups": [],
        "quotas": quotas,
    }
    accounts = {"users": [], "groups": {}, "dropped": []}
    faults = make_a_pass(kept=[kept], served=["home"], accounts=accounts, shared_homes=["/home"])
    assert ("not mounted" not in faults, "ada/.profile" in host.files("/home")) == (is_mounted, is_mounted)
    assert [
        "5001 0 1024 0 0" in call.stdin for call in host.programs.calls if call.words[0] == "setquota"
    ] == [True] * is_mounted


def test_the_accounts_are_followed_again_after_a_failure_and_never_during_an_upgrade(
    host, make_a_pass, monkeypatch
):
    outcomes = [program.Unavailable("no slurmdbd"), None]

    def follow():
        if fault := outcomes.pop(0):
            raise fault
        return []

    monkeypatch.setattr(follow_people, "follow", follow)
    upgrade = host.write("/var/lib/slurmwright/upgrade.json")
    assert make_a_pass(follows_accounts=True) == ""
    upgrade.unlink()
    assert [make_a_pass(follows_accounts=True) for _ in range(3)] == ["no slurmdbd\n", "", ""]


def test_the_probe_finds_what_the_directory_has_and_ids_that_are_free(host, apply, sssd):
    sssd.add("holder", uid=70002)
    asked = {
        "names": "Ada new",
        "ids": "",
        "rosters": [],
        "absent": [],
        "id_range": [70000, 70004],
        "directory": None,
    }
    for name in ("old", "lost"):
        host.mkdir(f"/home/{name}", owner="holder")
    seen = probe.probe_people(asked | {"homes": ["head", "/home"]}, enrolment(["old"]), True, True)
    assert seen["homes"] == "lost:70002"
    assert (seen["sssd"], seen["controller"]["foreign_users"]) == ("ours", "ada:5001")
    assert seen["controller"]["free_ids"] == "70003 70004"


def test_a_roster_that_a_reservation_names_is_never_empty(host, apply):
    given = enrolment(["ada"], ends="2027-01-01T00:00:00")
    given["rosters"]["cs"]["is_reserved"] = True
    apply(given)
    assert line(host, "group", "cs") == "cs:x:70000:slurm"


def test_with_the_sites_own_sssd_a_namesake_is_reported(host, apply, sssd, make_a_pass):
    host.write("/etc/sssd/sssd.conf", "[sssd]\n")
    sssd.add("ops", "same")
    host.write("/etc/passwd", "ops:x:2100:2100:::\nsame:x:5004:100:::\n")
    apply(enrolment(directory=GROUPS))
    assert make_a_pass().startswith("Another ops in the directory")

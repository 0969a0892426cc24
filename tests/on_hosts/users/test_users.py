"""Users and groups: nobody is removed or renumbered, and only declared groups are left."""

import json
import shutil

import pytest
from ansible.module_utils._slurmwright.users import lock_outs

from hostkit import fails
from roles.identity.library import slurmwright_users

ADA = {
    **{"name": "ada", "uid": 2001, "group": "ada", "groups": [], "system": False},
    **{"home": None, "shell": None, "comment": None, "ssh_keys": []},
}
USERADD = "--no-create-home --no-log-init --password=* --uid=2001 --gid=ada"


@pytest.fixture
def declare(host):
    host.write("/etc/skel/.profile")
    host.programs.script("useradd", lambda call: host.add_user(call.words[-1], 2001))
    for tool in ("groupadd", "usermod", "gpasswd"):
        host.programs.script(tool)

    def run(*users, groups=None, **options):
        listed = [ADA | user for user in users]
        return host.run_module(
            slurmwright_users, users=listed, groups={"ada": 2001} | (groups or {}), **options
        )

    return run


@pytest.fixture
def ada(host):
    host.add_user("ada", 2001, shell="/bin/zsh", comment="Ada")
    host.mkdir("/home/ada", 0o700, "ada")


def test_a_new_user_gets_a_group_a_private_home_and_keys(host, declare):
    assert declare({"ssh_keys": ["ssh-ed25519 KEY"]})["changed"]
    assert host.programs.ran() == [
        "groupadd --gid=2001 ada",
        f"useradd {USERADD} --home-dir=/home/ada --shell=/bin/bash --comment= ada",
    ]
    assert (host.access("/home/ada"), host.read("/home/ada/.profile")) == ("ada:ada 700", "")
    assert "ssh-ed25519 KEY" in host.read("/home/ada/.ssh/authorized_keys")
    assert declare({"ssh_keys": ["ssh-ed25519 KEY"]})["changed"] is False


def test_a_service_gets_no_login_and_no_home(host, declare):
    declare({"system": True})
    assert host.programs.ran("useradd") == [
        f"useradd --system {USERADD} --home-dir=/nonexistent --shell=/usr/sbin/nologin --comment= ada"
    ]
    assert host.files("/home") == {}


def test_what_is_declared_of_a_new_user_is_used(host, declare):
    declare({"home": "/data/ada", "shell": "/bin/sh", "comment": "Ada"})
    assert host.programs.ran("useradd")[0].endswith("--home-dir=/data/ada --shell=/bin/sh --comment=Ada ada")


def test_a_shared_home_is_left_to_its_server(host, declare):
    declare({}, shared_homes=["/home"])
    assert host.files("/home") == {}


@pytest.mark.parametrize(
    ("user", "calls"),
    [
        ({}, []),
        ({"shell": "/bin/zsh", "comment": "Ada", "uid": 2002}, []),
        ({"shell": "/bin/sh", "comment": ""}, ["usermod --shell=/bin/sh ada", "usermod --comment= ada"]),
    ],
)
def test_only_what_is_declared_of_a_user_is_changed(host, declare, ada, user, calls):
    host.add_user("undeclared", 2003)
    declare(user)
    assert host.programs.ran() == calls


@pytest.mark.parametrize(("is_service", "left"), [(False, ["gpasswd --delete ada old"]), (True, [])])
def test_only_a_person_leaves_a_group_and_only_a_declared_one(host, declare, ada, is_service, left):
    members = {"sudo": ["ada"], "old": ["ada", "bob"], "kept": ["ada"], "new": [], "others": ["bob"]}
    for gid, name in enumerate(members, 3000):
        host.add_group(name, gid, members[name])
    declared = {name: host.groups[name].gr_gid for name in members if name != "sudo"}
    result = declare({"groups": ["kept", "new"], "system": is_service}, groups=declared)
    assert host.programs.ran() == ["gpasswd --add ada new", *left]
    assert ("take ada out of old" in result["diff"]["prepared"]) is not is_service


def test_check_mode_only_names_the_steps(host, declare):
    result = declare({"groups": ["lab"], "shell": "/bin/sh"}, groups={"lab": 3000}, check_mode=True)
    assert result["diff"]["prepared"].splitlines() == [
        *("add the group ada (2001)", "add the group lab (3000)", "add the user ada (2001)"),
        *("add ada to lab", "make the home of ada"),
    ]
    assert (host.programs.ran(), host.files("/home")) == ([], {})


@pytest.mark.parametrize(("tool", "is_changed"), [("groupadd", False), ("useradd", True)])
def test_a_tool_that_fails_stops_the_task(host, declare, tool, is_changed):
    host.programs.script(tool, fails("cannot lock"))
    result = declare({})
    assert (result["failed"], result["changed"], result["msg"][-13:]) == (True, is_changed, ": cannot lock")
    assert host.programs.calls[-1].words[0] == tool


def test_a_home_that_cannot_be_made_fails_the_task(host, declare):
    host.write("/home")
    result = declare({})
    assert (result["changed"], result["msg"][:30]) == (True, "Could not make the home of ada")


@pytest.fixture
def shadow(host, declare, ada):
    """usermod, as far as it sets ada's expiry."""

    def expire(day):
        host.write("/etc/shadow", f"root:*:1:0:9:7:::\nada:*:1:0:9:7::{day}:\n")

    host.write("/etc/passwd", "root:x\nada:x\n")
    host.programs.script(
        "usermod --expiredate=", lambda call: expire({"1970-01-02": "1", "": ""}[call.words[1][13:]])
    )
    return expire


def test_someone_who_is_dropped_is_locked_out_once_and_let_in_again_when_they_return(host, declare, shadow):
    declare({"ssh_keys": ["ssh-ed25519 KEY"]})
    host.write("/home/ada/thesis", "draft", owner="ada")
    assert lock_outs.probe({}) == {"dropped": ["ada"], "to_lock": ["ada"], "locked": []}
    assert declare(dropped=["ada"], check_mode=True)["changed"]
    assert (host.programs.ran("usermod"), lock_outs.declared_before()) == ([], ["ada"])
    assert declare(dropped=["ada"])["diff"]["prepared"].splitlines() == [
        "lock ada out",
        "set the SSH keys of ada",
    ]
    assert host.files("/home/ada") == {".ssh/authorized_keys": "", "thesis": "draft"}
    assert lock_outs.probe({}) == {"dropped": [], "to_lock": [], "locked": ["ada"]}
    assert lock_outs.probe({"ada": []})["locked"] == []
    assert not declare(dropped=["ada"])["changed"]
    assert declare({})["diff"]["prepared"] == "let ada in again"
    assert (lock_outs.locked(), lock_outs.declared_before()) == ([], ["ada"])


def test_a_lock_out_that_failed_is_tried_again(host, declare, shadow):
    declare({})
    host.programs.script("usermod", fails("cannot lock /etc/shadow"))
    assert declare()["msg"] == "Could not lock ada out: cannot lock /etc/shadow"
    assert lock_outs.probe({})["to_lock"] == ["ada"]


def test_an_expiry_of_the_admins_own_stays_and_so_does_their_letting_someone_in(host, declare, shadow):
    shadow("1")
    assert not declare({})["changed"]
    declare()
    shadow("")
    assert (declare()["changed"], lock_outs.locked()) == (False, [])


def test_without_a_record_the_receipt_says_who_was_declared_and_a_directorys_user_only_loses_keys(
    host, declare, ada
):
    measured = {"users": dict.fromkeys(["ada", "slurm", "munge"])}
    host.write("/var/lib/slurmwright/receipts/identity.json", json.dumps({"format": 1, "measured": measured}))
    assert lock_outs.probe({}) == {"dropped": ["ada"], "to_lock": [], "locked": []}
    shutil.rmtree("/home/ada")
    assert not declare(dropped=["ada", "unknown"])["changed"]


def test_an_absent_user_is_locked_out_though_never_declared_and_one_who_moves_to_a_roster_is_not(
    host, declare, shadow
):
    declare({})
    assert not declare(enrolled=["ada"])["changed"]
    assert declare(absent=["ada", "unknown"])["diff"]["prepared"] == "lock ada out"
    assert not declare(absent=["ada"])["changed"]

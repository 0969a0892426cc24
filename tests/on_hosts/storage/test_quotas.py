"""Quotas: those that we set are cleared when they are no longer declared, and no others."""

import json

import pytest

from hostkit import fails
from roles.user_folders.library import slurmwright_quotas

RECORD = "/var/lib/slurmwright/quotas.json"
SMALL, LARGE = {"megabytes": 1, "files": 10}, {"megabytes": 2, "files": 0}
NONE, BY_HAND = "0 0 0 0", "5 6 7 8"


@pytest.fixture
def disk(host):
    """The limits on /data, by kind and id."""
    limits = {"user": {2003: BY_HAND}, "group": {}}

    def report(call):
        assert call.words[2:] == ["--no-names", "--raw-grace", "--verbose", "/data"]
        rows = (
            f"#{n} -- 99 {{}} {{}} 0 98 {{}} {{}} 0\n".format(*own.split())
            for n, own in limits[call.words[1][2:]].items()
        )
        return "User used soft hard grace used soft hard grace x\n#cut\n" + "".join(rows)

    def set_limits(call):
        assert call.words[2:] == ["--batch", "/data"]
        for number, own in (line.split(" ", 1) for line in call.stdin.splitlines()):
            limits[call.words[1][2:]][int(number)] = own

    host.write("/proc/self/mounts", "/dev/sdb /data ext4 usrquota,grpquota 0 0\n")
    host.write("/usr/bin/quota", mode=0o755)
    host.add_user("ada", 2001)
    host.add_user("bob", 2002)
    host.add_user("service", 500)
    host.add_group("lab", 3000)
    host.programs.script("repquota", report)
    host.programs.script("setquota", set_limits)
    for kind in limits:
        host.programs.script(f"quotaon --print-state --{kind} /data", f"{kind} quota on /data is on\n")
    return limits


def declare(host, default=None, kind="user", check_mode=False, **by_name):
    quotas = {other: {"default": None, "by_name": {}} for other in ("user", "group")}
    quotas[kind] = {"default": default, "by_name": by_name}
    system = {"name": "data", "folder": "/data/home", "groups": ["lab"], "quotas": quotas}
    return host.run_module(
        slurmwright_quotas, check_mode, file_systems=[system], accounts={"users": [], "groups": {}}
    )


def test_each_person_gets_the_default_or_their_own_once(host, disk):
    assert declare(host, SMALL, bob=LARGE, service=LARGE)["changed"]
    assert disk["user"] == {2001: "0 1024 0 10", 2002: "0 2048 0 0", 500: "0 2048 0 0", 2003: BY_HAND}
    assert declare(host, SMALL, bob=LARGE, service=LARGE)["changed"] is False
    assert len(host.programs.ran("setquota")) == 1


def test_groups_have_their_own_quotas(host, disk):
    result = declare(host, SMALL, "group", ada=LARGE, typo=LARGE, slip=LARGE)
    assert disk == {"user": {2003: BY_HAND}, "group": {3000: "0 1024 0 10", 2001: "0 2048 0 0"}}
    assert result["warnings"] == ["slurm_storage.data.group_quota_for: there is no slip, typo."]


def test_only_a_quota_that_we_set_is_cleared_and_then_forgotten(host, disk):
    declare(host, ada=SMALL, bob=SMALL, typo=SMALL)
    declare(host, bob=SMALL)
    assert disk["user"] == {2001: NONE, 2002: "0 1024 0 10", 2003: BY_HAND}
    disk["user"][2001] = BY_HAND
    declare(host)
    assert disk["user"] == {2001: BY_HAND, 2002: NONE, 2003: BY_HAND}
    assert json.loads(host.read(RECORD)) == {"format": 1, "ids": {}}


def test_a_run_that_is_cut_short_forgets_none(host, disk):
    declare(host, ada=SMALL)
    host.programs.script("setquota", fails("No space"))
    assert "were not set: No space" in declare(host, bob=SMALL)["msg"]
    assert json.loads(host.read(RECORD))["ids"] == {"user /data": [2001, 2002]}


@pytest.mark.parametrize("line", ["", "/dev/sda /a ext4 grpquota 0 0\n"])
def test_a_disk_that_is_gone_or_has_no_such_quotas_is_passed_over(host, disk, line):
    host.write("/proc/self/mounts", host.read("/proc/self/mounts") + line)
    host.write(RECORD, json.dumps({"format": 1, "ids": {"user /a": [2001], "user /data": [2003]}}))
    assert not declare(host)["failed"]
    assert disk["user"] == {2003: NONE}


@pytest.mark.parametrize(
    ("program", "answer", "words"),
    [
        ("repquota", fails("damaged"), "cannot be read: damaged"),
        ("quotaon", "user quota is off", "does not enforce"),
    ],
)
def test_quotas_that_cannot_be_read_or_are_off_fail_the_task(host, disk, program, answer, words):
    host.programs.script(program, answer)
    assert words in declare(host, SMALL)["msg"]
    assert host.programs.ran("setquota") == []


def test_check_mode_only_names_the_steps(host, disk, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin")
    declare(host, ada=SMALL, service=SMALL)
    before = host.read(RECORD)
    result = declare(host, bob=SMALL, service=SMALL, check_mode=True)
    assert result["diff"] == {
        "prepared": "/data: set the quota of user 2001\n/data: set the quota of user 2002"
    }
    assert (host.read(RECORD), len(host.programs.ran("setquota"))) == (before, 1)


@pytest.mark.parametrize(("options", "path"), [("rw", "/usr/bin"), ("usrquota", "/nowhere")])
def test_check_mode_works_before_quotas_are_on_or_their_tools_installed(
    host, disk, monkeypatch, options, path
):
    monkeypatch.setenv("PATH", path)
    host.write("/proc/self/mounts", f"/dev/sdb /data ext4 {options} 0 0\n")
    assert declare(host, SMALL, check_mode=True)["changed"]
    assert host.programs.ran() == []


def test_someone_whom_the_directory_does_not_return_keeps_their_quota(host, disk):
    declare(host, SMALL, bob=LARGE)
    people = {name: host.users.pop(name) for name in ("ada", "bob")}
    result = declare(host, SMALL, bob=LARGE)
    assert (result["changed"], disk["user"][2001], disk["user"][2002]) == (False, "0 1024 0 10", "0 2048 0 0")
    assert "knows no user 2001, 2002 just now" in result["warnings"][-1]
    host.users |= people
    declare(host, bob=LARGE)
    assert disk["user"][2001] == NONE


def test_someone_whom_the_directory_knows_but_does_not_list_keeps_the_default(host, disk, monkeypatch):
    declare(host, SMALL)
    monkeypatch.setattr("pwd.getpwall", list)
    assert (declare(host, SMALL)["changed"], disk["user"][2001]) == (False, "0 1024 0 10")

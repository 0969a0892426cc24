"""Users' and groups' folders: one that exists is never given away or removed."""

import os
from pathlib import Path

import pytest

from roles.user_folders.library import slurmwright_user_folders


@pytest.fixture
def make(host):
    host.write("/etc/skel/.profile")
    host.mkdir("/data")
    host.add_user("ada", 2001, home="/data/ada")
    host.add_group("lab", 3000)

    def run(kind, groups=(), users=(), check_mode=False):
        systems = [{"name": "data", "kind": kind, "path": "/data", "groups": list(groups)}]
        accounts = {"users": list(users), "groups": {}, "dropped": ["left"]}
        return host.run_module(slurmwright_user_folders, check_mode, file_systems=systems, accounts=accounts)

    return run


def folders(host):
    return {path.name: host.access(path) for path in Path("/data").iterdir()}


@pytest.mark.parametrize(
    ("kind", "made"),
    [
        ("scratch", {"ada": "ada:ada 700", "bob": "bob:bob 700"}),
        ("home", {"ada": "ada:ada 700"}),
        ("project", {"lab": "root:lab 2770"}),
        ("other", {}),
    ],
)
def test_each_kind_gets_its_folders_once_and_none_in_check_mode(host, make, kind, made):
    host.add_user("locked", 2002, home="/data/locked", shell="/usr/sbin/nologin")
    host.add_user("barred", 2003, home="/data/barred", shell="/bin/false")
    host.add_user("../etc", 2004)
    host.add_user("bob", 2005)
    planned = make(kind, ["lab"], check_mode=True)
    assert (len(planned["diff"]["prepared"].splitlines()), folders(host)) == (len(made), {})
    assert make(kind, ["lab"]) == planned
    assert (planned["changed"], planned["warnings"], folders(host)) == (bool(made), [], made)
    again = make(kind, ["lab"])
    assert (again["changed"], again["warnings"]) == (False, [])


def test_a_declared_user_gets_a_home_with_keys_whatever_their_shell(host, make):
    host.add_user("ada", 2001, home="/data/ada", shell="/bin/false")
    make("home", users=[{"name": "ada", "system": False, "ssh_keys": ["ssh-ed25519 KEY"]}])
    assert "ssh-ed25519 KEY" in host.read("/data/ada/.ssh/authorized_keys")


@pytest.mark.parametrize(("kind", "name"), [("scratch", "ada"), ("project", "lab")])
def test_someone_elses_folder_is_left_with_a_warning(host, make, kind, name):
    host.mkdir(f"/data/{name}", 0o750, "munge")
    result = make(kind, ["lab"])
    assert (result["changed"], folders(host)) == (False, {name: "munge:munge 750"})
    assert result["warnings"] == [f"/data/{name} belongs to someone else, and was left as it is."]


def test_a_planted_link_gives_nothing_away(host, make):
    Path("/data/ada").symlink_to(host.mkdir("/secret", 0))
    assert make("scratch")["changed"] is False
    assert host.access("/secret") == "root:root 0"


@pytest.mark.parametrize(
    ("mode", "has_files", "access"),
    [(0, False, "ada:ada 700"), (0o2000, False, "ada:ada 700"), (0, True, "root:root 0")],
)
def test_a_half_made_folder_is_finished_and_one_that_an_admin_closed_is_not(
    host, make, mode, has_files, access
):
    host.mkdir("/data/ada", mode)
    if has_files:
        host.write("/data/ada/evidence")
    make("scratch")
    assert folders(host) == {"ada": access}


@pytest.mark.parametrize("was_there", [False, True])
def test_a_folder_that_root_may_not_give_away_is_removed_only_if_this_run_made_it(
    host, make, monkeypatch, was_there
):
    def refuse(*_):
        assert folders(host) == {"ada": "root:root 0"}
        raise PermissionError

    if was_there:
        host.mkdir("/data/ada", 0)
    monkeypatch.setattr(os, "fchown", refuse)
    result = make("scratch")
    assert (result["changed"], bool(folders(host))) == (False, was_there)
    assert "make 1 folders: ada." in result["warnings"][0]


@pytest.mark.parametrize(
    ("kind", "may_write", "is_barred"), [("nfs", False, True), ("nfs", True, False), ("ext4", False, False)]
)
def test_nothing_is_tried_on_a_server_that_squashes_root(host, make, monkeypatch, kind, may_write, is_barred):
    host.add_user("bob", 2002)
    host.mkdir("/data/bob", owner="bob")
    host.write("/proc/self/mounts", f"nas:/data /data {kind} rw 0 0\n")
    monkeypatch.setattr(os, "access", lambda *asked: may_write or asked != ("/data", os.W_OK))
    warnings = make("scratch")["warnings"]
    assert ["make 1 folders: ada." in warning for warning in warnings] == ([True] if is_barred else [])
    assert ("ada" in folders(host)) is not is_barred


def test_an_unknown_group_is_named(host, make):
    assert make("project", ["typo", "lab"])["warnings"] == [
        "slurm_storage.data.groups: this host knows no typo."
    ]


def test_any_other_fault_fails_the_task(host, make):
    Path("/data").rmdir()
    result = make("scratch")
    assert (result["failed"], result["msg"][:24]) == (True, "Could not make /data/ada")


def test_a_folder_in_the_right_hands_gets_no_warning_whatever_its_other_owner(host, make):
    os.chown(host.mkdir("/data/ada"), 2001, 3000)
    os.chown(host.mkdir("/data/lab"), 2001, 3000)
    assert make("scratch")["warnings"] == make("project", ["lab"])["warnings"] == []


def test_a_link_that_takes_the_new_folders_place_gives_nothing_away(host, make, monkeypatch):
    secret = host.mkdir("/secret")
    monkeypatch.setattr(type(secret), "mkdir", lambda folder, **_: folder.symlink_to(secret))
    assert make("scratch")["failed"]
    assert host.access(secret) == "root:root 755"


def test_someone_who_has_left_loses_the_declared_keys_and_gets_no_new_folder(host, make):
    host.add_user("left", 2009, home="/data/left")
    make("scratch")
    make("home")
    assert not Path("/data/left").exists()
    keys = host.write(
        "/data/left/.ssh/authorized_keys", "own\n# BEGIN Slurmwright\nkey\n# END Slurmwright\n", owner="left"
    )
    make("home")
    assert keys.read_text() == "own\n"

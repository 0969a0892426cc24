"""The purge of scratch: where it refuses to work. test_purge_sweep.py has what it deletes."""

import json
import sys
from pathlib import Path

import pytest

from roles.user_folders.files import slurmwright_purge

SCRATCH = {"folder": "/data/scratch", "days": 30, "is_dry_run": False, "must_be_mounted": False, "spared": []}


@pytest.fixture
def purge(host, monkeypatch, capsys):
    for folder in ("/usr", "/home", "/data/scratch"):
        host.mkdir(folder)
    host.write("/proc/self/mounts", "/dev/sda / ext4 rw\n")
    host.purged = []
    monkeypatch.setattr(
        slurmwright_purge, "_purge", lambda own, *_: host.purged.append(own["folder"]) or True
    )

    def run(*purges):
        settings = {"format": 1, "purges": [SCRATCH | own for own in purges or [{}]]}
        host.write("/var/lib/slurmwright/purge.json", json.dumps(settings))
        monkeypatch.setattr(sys, "argv", ["slurmwright-purge"])
        return slurmwright_purge._main(), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "folder", ["/", "/etc", "/etc/old", "/usr/tmp", "/var", "/var/lib/x", "/home", "/home/tmp"]
)
def test_it_keeps_out_of_the_system_and_the_homes(host, purge, folder):
    host.mkdir(folder)
    status, _, err = purge({"folder": folder})
    assert (status, host.purged) == (1, [])
    assert err.startswith(f"{folder} is not purged: it holds /")


@pytest.mark.parametrize("spared", ["/data", "/data/scratch", "/data/scratch/software", "/link/software"])
def test_it_keeps_out_of_what_is_spared_under_any_name(host, purge, spared):
    Path("/link").symlink_to("/data/scratch")
    assert purge({"spared": [spared]})[0] == 1
    assert host.purged == []


def test_a_neighbour_that_is_spared_does_not_stop_it(host, purge):
    host.mkdir("/data/scratch2")
    assert purge({"spared": ["/data/scratch2", "/data/missing"]})[0] == 0


@pytest.mark.parametrize(("uid", "status"), [(0, 1), (1, 0), (999, 0), (1000, 1), (70000, 1)])
def test_it_keeps_out_of_a_folder_that_holds_a_persons_home(host, purge, uid, status):
    host.add_user("ada", uid, home="/data/scratch/ada")
    assert purge()[0] == status
    assert len(host.purged) == 1 - status


def test_an_account_whose_home_is_the_root_folder_does_not_stop_it(host, purge):
    host.add_user("nobody", 65534, home="/")
    assert purge()[0] == 0


@pytest.mark.parametrize("folder", ["/missing", "/file", "/link", "/link/inner"])
def test_it_takes_only_a_real_folder(host, purge, folder):
    host.write("/file")
    host.mkdir("/data/scratch/inner")
    Path("/link").symlink_to("/data/scratch")
    assert purge({"folder": folder}) == (
        1,
        "",
        f"{folder} is not purged: it is not a folder, or a link leads to it.\n",
    )
    assert host.purged == []


def test_it_does_not_clean_the_system_disk_under_a_lost_mount(host, purge):
    assert purge({"must_be_mounted": True}) == (1, "", "/data/scratch is not purged: it is not mounted.\n")
    assert host.purged == []


def test_a_bind_mount_and_a_folder_on_another_disk_count_as_mounted(host, purge):
    host.write("/proc/self/mounts", "/dev/sda /data/scratch ext4 rw\n")
    host.disk.add_mount_point("/disk")
    host.mkdir("/disk/scratch")
    assert purge({"must_be_mounted": True}, {"must_be_mounted": True, "folder": "/disk/scratch"})[0] == 0
    assert host.purged == ["/data/scratch", "/disk/scratch"]


def test_a_refused_folder_fails_the_run_but_not_the_other_folders(host, purge):
    assert purge({"folder": "/etc"}, {})[0] == 1
    assert host.purged == ["/data/scratch"]

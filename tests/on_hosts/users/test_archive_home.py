"""A home is removed only if its owner has left, and its archive is proven."""

import json

import pytest

from hostkit import fails
from peoplekit import enrolment
from roles.archive_home.library import slurmwright_archive_home
from slurmkit import job


@pytest.fixture
def archive(host):
    host.add_user("ada", 70001)
    host.mkdir("/home/ada", owner="ada")
    host.mkdir("/srv/archive")
    for tool in ("tar", "rm"):
        host.programs.script(tool)
    host.programs.script("pgrep", fails(""))
    return lambda **options: host.run_module(slurmwright_archive_home, user="ada", **options)


def test_only_a_leaver_with_no_job_and_no_process_passes(host, slurm, archive):
    assert "has not left" in archive(is_controller=True)["msg"]
    host.write("/var/lib/slurmwright/people.json", json.dumps({"format": 1} | enrolment(uids={"ada": 70001})))
    assert not archive(is_controller=True)["failed"]
    slurm.live.take(job(1))
    assert "still has" in archive(is_controller=True)["msg"]
    host.programs.script("pgrep")
    assert "still has processes" in archive()["msg"]


def test_it_is_packed_compared_and_then_removed(host, archive):
    assert archive(folder="/srv/archive", check_mode=True)["changed"]
    assert host.programs.ran() == []
    archive(folder="/srv/archive")
    assert [call.words[4 if call.words[0] == "tar" else -1] for call in host.programs.calls] == [
        "--create",
        "--compare",
        "/home/ada",
    ]
    assert host.access("/srv/archive/ada-20270115T080000Z.tar.gz") == "root:root 600"


@pytest.mark.parametrize("fault", ["differs", "mount", "shared", "inside", "missing", "foreign"])
def test_in_doubt_nothing_is_removed(host, archive, fault):
    host.programs.script("tar", "", fails() if fault == "differs" else "")
    host.write("/proc/self/mounts", "/dev/b /home/ada/data ext4 rw 0 0\n" * (fault == "mount"))
    host.add_user("bob", 2002, home="/home/ada" if fault == "shared" else None)
    if fault == "foreign":
        host.add_user("ada", 70009)
    folder = {"inside": "/home/ada", "missing": "/srv/archiv"}.get(fault, "/srv/archive")
    assert archive(folder=folder)["failed"]
    assert (host.programs.ran("rm"), host.files("/srv")) == ([], {})

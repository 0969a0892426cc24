import hashlib

import pytest
from ansible.module_utils._slurmwright.tarballs import builder, cache, plugins

from hostkit import fails
from roles.tarballs.library import slurmwright_build

TREE = "/var/cache/slurmwright/building/tree"
FILES = ["gpu_nvml", "mpi_pmix", "cgroup_v2", "accounting_storage_mysql", "pam_slurm_adopt"]
SHA = hashlib.sha256(b"tarball").hexdigest()
BUILD = {
    **{"name": "slurm", "setting": "slurm_build", "key": "slurm-25.11.5", "version": "25.11.5-1.debian13"},
    **{"source": "", "is_remote": True, "sha256": SHA, "headers": [], "component": None, "origin": ""},
}


@pytest.fixture
def programs(host):
    host.write(builder.TARBALLS / SHA, "tarball")
    for start in (
        "systemctl",
        "systemd-run",
        "chmod",
        "apt-get build-dep",
        "dpkg-scanpackages",
        "tar",
        "sh -c",
    ):
        host.programs.script(start)
    unit_is(host, "dead", key="")
    return host.programs


def unit_is(host, state, key=BUILD["key"]):
    host.programs.script("systemctl show", f"Description={key}\nSubState={state}\n")


def holds(host, version):
    meta = "/var/cache/slurmwright/building/source/META"
    host.programs.script(
        "tar --extract --strip", lambda _: host.write(meta, f"  Version:\t{version}\n") and ""
    )


def produces(host, files):
    host.write("/var/cache/private/slurmwright-build/slurm-smd.deb")
    unit_is(host, "exited")
    host.programs.script(
        "dpkg-deb --extract",
        lambda _: [host.write(f"{TREE}/usr/lib/slurm/{name}.so") for name in files] and "",
    )


def step(host, name):
    return host.run_module(slurmwright_build, step=name, build=BUILD, script="make")


def test_it_builds_with_no_rights_and_no_network(host, programs):
    holds(host, "25.11.5")
    assert not step(host, "start")["failed"]
    assert "--property=DynamicUser=yes --property=PrivateNetwork=yes" in programs.ran("systemd-run")[0]


@pytest.mark.parametrize("state", ["running", "exited"])
def test_the_build_of_a_killed_run_is_not_begun_again(host, programs, state):
    unit_is(host, state)
    assert not step(host, "start")["failed"]
    assert programs.ran("systemd-run") == []


def test_another_tarball_than_the_named_one_is_refused(host, programs):
    holds(host, "25.05.1")
    assert "the tarball, which holds 25.05.1" in step(host, "start")["msg"]
    host.write(builder.TARBALLS / SHA, "swapped")
    assert "does not have the checksum" in step(host, "start")["msg"]
    assert programs.ran("apt-get") == []


def test_a_long_build_shows_its_progress(host, programs):
    unit_is(host, "running")
    host.write(builder.LOG, "cc\n" * 1200)
    result = step(host, "wait")
    assert (result["is_over"], result["progress"]) == (False, f"1,200 lines in {builder.LOG}")


def test_a_failed_build_shows_the_cause_and_not_configures_own_trials(host, programs):
    unit_is(host, "failed")
    host.write(
        builder.LOG, "checking\nconfigure: error: no munge\n==> config.log <==\nx.c:1: error: expected\n"
    )
    assert step(host, "wait")["msg"].splitlines()[1:] == ["configure: error: no munge"]


@pytest.mark.parametrize("missing", FILES)
def test_a_missing_plugin_fails_the_build_and_names_its_dependency(host, programs, missing):
    produces(host, set(FILES) - {missing})
    message = step(host, "wait")["msg"]
    assert message.count("was not built. It needs") == 1
    assert missing in message.replace("/", "_")
    assert not cache.FOLDER.exists()


@pytest.mark.parametrize("answer", ["ERROR: ld.so: cannot be preloaded", fails("libmariadb.so.3: not found")])
def test_a_plugin_that_does_not_load_is_a_fault(host, programs, answer):
    for name in FILES:
        host.write(f"{TREE}/usr/lib/slurm/{name}.so")
    programs.script("sh -c", "slurm 25.11.5", "slurm 25.11.5", "slurm 25.11.5", answer, "slurm 25.11.5")
    faults = list(plugins.find_faults(host.mkdir(TREE), host.write("/nvml.so")))
    assert [fault.partition(" (")[0] for fault in faults] == ["accounting_storage/mysql does not load"]


def test_an_archive_that_is_not_unpacked_does_not_count(host):
    host.write(cache.FOLDER / "half.tar")
    host.write(cache.FOLDER / "whole.tar")
    host.write(cache.FOLDER / "whole/Packages")
    assert cache.finished() == ["whole"]

"""The pretend host keeps the code under test away from the real one."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import files, process, system

from hostkit import HANGS, NOT_INSTALLED, fails, pretend_host

MADE_AT_IMPORT = Path(__file__)


def test_real_files_are_out_of_reach(tmp_path):
    real = tmp_path / "real"
    real.write_text("kept")
    with pretend_host() as host:
        assert not MADE_AT_IMPORT.exists()
        with pytest.raises(FileNotFoundError):
            real.unlink()
        files.write_atomically(Path(real), b"lost", 0o600, "munge")
        files.write_record(system.STATE / "a.json", {})
        assert host.access(real) == "munge:munge 600"
        assert list(host.files("/var")) == ["lib/slurmwright/a.json"]
    assert real.read_text() == "kept"


def test_another_user_has_only_their_own_rights(host):
    folder = host.mkdir("/var/spool/slurmctld", owner="slurm")
    with process.acting_as("slurm"):
        (folder / "a").write_text("")
        with pytest.raises(PermissionError):
            Path("/etc/a").touch()
    assert host.access(folder / "a") == "slurm:slurm 644"
    assert os.geteuid() == 0


def test_programs_answer_as_scripted(host):
    host.programs.script("squeue", "1\n", fails("down"), HANGS, NOT_INSTALLED, lambda call: call.stdin)
    assert system.run("squeue") == "1\n"
    for kind, status, words in [
        (system.Failed, 1, "down"),
        (system.Failed, None, "squeue gave no answer in 7 s"),
        (system.NotInstalled, None, "squeue: No such file or directory"),
    ]:
        with pytest.raises(kind, match=f"^squeue -h failed: {words}$") as failure:
            system.run("squeue", "-h", timeout=7)
        assert failure.value.status == status
    assert [system.run("squeue", stdin="echo") for _ in range(2)] == ["echo", "echo"]
    assert time.time() == host.clock.START + 7


@pytest.mark.parametrize("escape", [lambda: subprocess.run(["true"]), lambda: process.detach(print)])
def test_no_process_starts(host, escape):
    with pytest.raises(pytest.fail.Exception):
        escape()


def test_a_program_that_gives_no_answer_has_not_said_no(host):
    host.programs.script("test", "", fails(), HANGS)
    assert [system.says_yes("test"), system.says_yes("test")] == [True, False]
    with pytest.raises(system.Failed):
        system.says_yes("test")

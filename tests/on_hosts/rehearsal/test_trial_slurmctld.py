"""A trial slurmctld gets a copy of what it needs, and nothing of the users or that runs a program."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import (
    Rejected,
    SavedState,
    Trial,
    wait_for_port,
)

from hostkit import fails
from slurmkit import STATE_FOLDER, conf, job, listen_on

FOLDER = "/var/tmp/trial"


def stage(*edits, source=STATE_FOLDER):
    return Trial(Path(FOLDER), {"slurm.conf": conf(*edits)}, SavedState(source))


def test_only_the_queues_own_files_are_copied_and_as_slurm(host):
    host.mkdir("/state/hash.1", 0o700, "slurm")
    files = {"job_state": "new", "job_state.old": "old", "node_state.old": "being replaced", "last_tres": ""}
    for name, text in (files | {"dbd.messages": "", "jwt_hs256.key": "", "hash.1/job.11/script": ""}).items():
        host.write(f"/state/{name}", text, 0o600, "slurm")
    state = SavedState("/state")
    assert state.files == {"job_state": b"new", "node_state": b"being replaced", "last_tres": b""}
    assert state.jobs_with_scripts == ["11"]
    assert (SavedState(None).files, SavedState(None).jobs_with_scripts) == ({}, [])


def test_the_copy_holds_no_trigger(host):
    header = b"\0\0\0\x11PROTOCOL_VERSION\0*\0" + bytes(8)
    host.write("/state/trigger_state", header + b"/usr/local/bin/page-the-admin", owner="slurm")
    assert SavedState("/state").files == {"trigger_state": header}


@pytest.mark.parametrize(("old", "new"), [("old|77", "hpc|77"), ("old\n", "hpc\n")])
def test_the_copy_is_private_and_has_the_new_cluster_name(host, slurm, old, new):
    host.write(f"{STATE_FOLDER}/clustername", old)
    host.write(f"{STATE_FOLDER}/job_state", "jobs")
    trial = stage()
    assert host.files(trial.state_folder) == {"clustername": new, "job_state": "jobs"}
    assert [host.access(Path(FOLDER, name)) for name in ("", "state")] == [
        "root:slurm 750",
        "slurm:slurm 750",
    ]
    assert host.access(Path(FOLDER, "state/job_state")).startswith("slurm:")


def test_the_sites_files_lie_beside_it_but_never_the_databases_and_the_real_ones_stay(host, slurm):
    host.write("/etc/slurm/topology.conf", "switches")
    host.write("/etc/slurm/slurmdbd.conf", "password")
    real = host.files("/etc/slurm")
    os.umask(0o077)
    stage().start()
    own = conf(folder=f"{FOLDER}/state")
    assert host.files(FOLDER) == {"topology.conf": "switches", "slurm.conf": own, "said": ""}
    assert (host.access(Path(FOLDER, "slurm.conf")), host.files("/etc/slurm")) == ("root:root 644", real)


def test_only_the_jobs_last_named_have_a_scripts_folder(host, slurm):
    trial = stage()
    trial.give_scripts_to(["12", "3"])
    trial.give_scripts_to(["45", "15", "15"])
    assert sorted(str(path)[-13:] for path in trial.state_folder.glob("hash.*/*")) == [
        "hash.5/job.15",
        "hash.5/job.45",
    ]


@pytest.mark.parametrize("must_save", [True, False])
def test_it_saves_its_state_only_if_asked_and_never_the_real_one(host, slurm, must_save):
    slurm.submit(job(1, "RUNNING"))
    real, trial = host.files(STATE_FOLDER), stage()
    trial.start("-R")
    slurm.trials[0].controller.jobs.clear()
    trial.stop(must_save=True) if must_save else trial.stop()
    trial.stop()
    trial.raise_if_dead()
    assert (slurm.trials[0].options, slurm.trials[0].poll()) == (["-D", "-R"], 1)
    assert (host.read(Path(FOLDER, "state/job_state")) == "{}") == must_save
    assert host.files(STATE_FOLDER) == real


def test_files_that_it_dies_of_are_rejected_in_its_own_words(slurm):
    with pytest.raises(Rejected, match=r"^fatal: Unknown key Bad$"):
        stage("Bad=1").start()


def test_its_complaints_leave_out_the_usual_and_name_the_real_folder(host, slurm):
    trial = stage()
    assert trial.complaints() == []
    lines = [f"error: in {FOLDER}/gres.conf", "error: MailProg is invalid", "started", "fatal: no state file"]
    host.write(Path(FOLDER, "said"), "\n".join(lines * 2))
    assert trial.complaints() == ["error: in /etc/slurm/gres.conf", "fatal: no state file"]


def test_a_death_with_no_complaint_brings_its_last_lines(host, slurm):
    trial = stage()
    trial.start()
    slurm.trials[0].kill()
    host.write(Path(FOLDER, "said"), "\n".join("abcdefghij"))
    with pytest.raises(Rejected) as caught:
        trial.raise_if_dead()
    assert str(caught.value) == "\n".join("cdefghij")


def test_a_crash_is_named(slurm):
    trial = stage()
    trial.start()
    slurm.trials[0].poll = lambda: -11
    with pytest.raises(Rejected, match="slurmctld crashed with signal 11"):
        trial.raise_if_dead()


def test_one_that_never_answers_shows_nothing(host, slurm):
    host.programs.script("scontrol ping", lambda call: host.clock.sleep(100))
    with pytest.raises(CannotRun, match="does not answer after 300 s"):
        stage().start()
    assert host.clock.elapsed == pytest.approx(300.1)


def test_files_that_name_no_socket_of_munged_are_rejected_at_once(host, slurm):
    words = 'Munge encode failed: Failed to access "a": No such file'
    host.programs.script("scontrol ping", fails(f"scontrol: error: {words}\nscontrol: error: more\n"))
    with pytest.raises(Rejected, match=f"^{words}$"):
        stage().start()
    assert host.clock.elapsed < 1


@pytest.mark.parametrize(("status", "seconds"), [(1, 0), (None, 300)])
def test_a_private_daemon_that_does_not_listen_shows_nothing(host, status, seconds):
    process, log = SimpleNamespace(poll=lambda: status), host.write("/tmp/MariaDB.log", "a\nb\nc\nd\n")
    listen_on(host, 22)
    wait_for_port(process, 22, log)
    if status is None:
        process.poll = lambda: host.clock.sleep(99.99)
    with pytest.raises(CannotRun, match=r"its private MariaDB did not start: b c d$"):
        wait_for_port(process, 3306, log)
    assert host.clock.elapsed == pytest.approx(seconds, abs=0.5)

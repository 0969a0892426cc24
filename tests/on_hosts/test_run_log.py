"""What the controller keeps of a run, and what the doctor learns from a host."""

import json

import pytest
from ansible.module_utils._slurmwright import run_log
from ansible.module_utils._slurmwright.software.probe import probe_folders

from hostkit import HANGS, Answer, fails
from library import slurmwright_log_run
from roles.doctor.library import slurmwright_examine_host
from roles.rehearsal.library import slurmwright_log_plan
from slurmkit import accounts_for, reservation

STATE = "/var/lib/slurmwright"


def test_a_run_is_logged_for_root_alone_and_its_records_are_kept(host):
    host.run_module(slurmwright_log_run, lines=["first"], applied={"commit": "abc"}, departed={"n1": "key"})
    host.run_module(slurmwright_log_run, lines=["second"], departed={})
    assert host.read(run_log.PATH) == "2027-01-15T08:00:00Z first\n2027-01-15T08:00:00Z second\n"
    assert host.access(run_log.PATH) == "root:root 600"
    assert {name: json.loads(text) for name, text in host.files(STATE).items()} == {
        "applied.json": {"format": 1, "commit": "abc"},
        "departed.json": {"format": 1, "keys": {}},
    }


@pytest.mark.parametrize("check_mode", [False, True])
def test_the_plan_gains_what_goes_from_accounting_and_the_reservations(
    host, slurm, systemd, database, check_mode
):
    host.write(f"{STATE}/database.json")
    database.held.entities.update({"qos/old": {}, "user/root/slurm": {}})
    database.held.default_accounts["slurm"] = "root"
    slurm.live.reserved["class"] = reservation()
    given = {"associations": accounts_for(prune=True), "reservations": {"wanted": {}, "prune": True}}
    result = host.run_module(slurmwright_log_plan, check_mode, lines=["Set A."], **given)
    assert result["lines"] == ["Set A.", "Remove the qos old.", "Remove the reservation class."]
    assert (database.writes, (host.read(run_log.PATH) or "").count("\n")) == ([], 0 if check_mode else 3)
    database.is_up = False
    assert (
        "slurmdbd does not answer"
        in host.run_module(slurmwright_log_plan, check_mode, lines=[], **given)["msg"]
    )


@pytest.mark.parametrize(
    ("answer", "finding"),
    [
        ("", ""),
        (Answer("/ is full\n", status=1), "/ is full"),
        (fails("Traceback\nKeyError: 'checks'"), "its health check fails: Traceback KeyError: 'checks'"),
        (HANGS, "its health check fails: /usr/local/sbin/slurmwright-health gave no answer in 60 s"),
    ],
)
def test_a_health_check_that_crashes_is_not_a_healthy_node(host, answer, finding):
    host.programs.script("/usr/local/sbin/slurmwright-health --report", answer)
    assert slurmwright_examine_host._health() == finding


@pytest.mark.parametrize(
    ("table", "kind", "server"),
    [
        ("/proc/self/mounts", "nfs4", "nas:/x"),
        ("/etc/fstab", "wekafs", "nas:/x"),
        ("/etc/fstab", "xfs", None),
    ],
)
def test_a_folder_for_jobs_is_traced_to_its_file_server(host, table, kind, server):
    host.write(table, f"nas:/x /data {kind} rw\n")
    host.programs.script("realpath --canonicalize-missing /link/jobs", "/data/jobs\n")
    assert probe_folders(None, [], "/link/jobs")["shared_from"] == server


@pytest.mark.parametrize(
    ("starts_in", "words"),
    [
        (0, "Remove the reservation class, whose end is now in the past."),
        (60, "its new times are in the past"),
    ],
)
def test_a_wrong_year_removes_no_reservation_that_is_yet_to_begin(host, slurm, starts_in, words):
    slurm.live.reserved["class"] = reservation(starts_in)
    wanted = {"class": {"Nodes": "n1", "StartTime": "1971-01-04T08:00:00", "Duration": "60"}}
    result = host.run_module(slurmwright_log_plan, lines=[], reservations={"wanted": wanted, "prune": False})
    assert words in (result["msg"] if starts_in else result["lines"][0])

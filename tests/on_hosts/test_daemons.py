"""Restarting and reloading a daemon when it is due and never otherwise, and failing with its own words."""

from pathlib import Path

import pytest

from hostkit import HANGS, fails
from library import slurmwright_daemon
from slurmkit import listen_on

FILE = "/etc/slurm/slurm.conf"
RELOADING = {"read_at_reload": [FILE], "reload_command": ["scontrol", "reconfigure"]}


@pytest.fixture
def unit(host, systemd):
    """It started a while after its file was written."""
    host.programs.script("scontrol reconfigure")
    host.programs.script("pkill", fails())
    edit(host)
    return systemd.unit("slurmd")


def edit(host):
    host.clock.sleep(1)
    host.write(FILE, "edited")
    host.clock.sleep(1)


def bring_up(host, **options):
    return host.run_module(slurmwright_daemon, name="slurmd", **options)


@pytest.mark.parametrize(
    ("state", "options", "steps"),
    [
        ({}, {"read_at_start": [FILE, "/etc/missing"]} | RELOADING, []),
        ({}, {"restart": True}, ["daemon-reload", "restart"]),
        ({"NeedDaemonReload": "yes"}, {}, ["daemon-reload"]),
        ({"ActiveState": "activating"}, {}, ["daemon-reload", "restart"]),
        ({"UnitFileState": "disabled"}, {}, ["daemon-reload", "enable"]),
        ({"UnitFileState": "disabled", "ActiveState": "failed"}, {}, ["daemon-reload", "enable", "restart"]),
        (
            {"UnitFileState": "disabled", "ActiveState": "failed"},
            {"at_boot_only": True},
            ["daemon-reload", "enable"],
        ),
        ({"ActiveState": "inactive"}, {"running": False}, ["stop", "disable"]),
        ({"UnitFileState": "disabled"}, {"running": False}, ["stop", "disable"]),
        ({"LoadState": "not-found"}, {"running": False}, ["stop"]),
        ({"UnitFileState": "disabled", "ActiveState": "inactive"}, {"running": False}, []),
    ],
)
def test_only_the_steps_that_are_due_are_taken_and_none_in_check_mode(
    host, systemd, unit, state, options, steps
):
    unit |= state
    predicted = bring_up(host, check_mode=True, **options)
    assert systemd.steps == []
    assert bring_up(host, **options) == predicted
    assert predicted["changed"] is bool(steps)
    assert predicted["diff"] == [{"prepared": f"slurmd: {', '.join(steps)}"}] * bool(steps)
    assert systemd.steps == [step if step == "daemon-reload" else f"{step} slurmd" for step in steps]


def test_a_restart_that_an_interrupted_run_owes_is_made_once_and_needs_no_reload(host, systemd, unit):
    edit(host)
    assert [bring_up(host, read_at_start=[FILE], **RELOADING)["changed"] for _ in range(2)] == [True, False]
    assert (systemd.steps, host.programs.ran("scontrol")) == (["daemon-reload", "restart slurmd"], [])


@pytest.mark.parametrize(
    ("read_at_start", "steps"), [([FILE], ["daemon-reload", "restart slurmd"]), ([], [])]
)
def test_files_are_written_first_and_only_one_read_at_start_restarts_the_daemon(
    host, systemd, unit, read_at_start, steps
):
    options = {"files": [{"path": FILE, "content": "new"}], "read_at_start": read_at_start}
    predicted = bring_up(host, check_mode=True, **options)
    assert (Path(FILE).read_text(), systemd.steps) == ("edited", [])
    assert bring_up(host, **options) == predicted
    assert predicted["changed"]
    assert (Path(FILE).read_text(), systemd.steps) == ("new", steps)
    assert not bring_up(host, **options)["changed"]


def test_the_files_of_a_daemon_that_fails_can_be_put_back(host, unit):
    host.programs.script("systemctl restart", fails())
    folder = {"path": "/var/spool/slurmd", "type": "folder", "owner": "root"}
    files = [{"path": FILE, "content": "new"}]
    result = bring_up(host, restart=True, files=files, create_if_missing=[folder], change="c1")
    assert (result["failed"], result["is_daemons_fault"], result["changed"]) == (True, True, True)
    assert Path(folder["path"]).is_dir()
    assert "edited" in Path("/var/lib/slurmwright/undo.json").read_text()


def test_a_rival_is_stopped_before_the_daemon_starts(host, systemd, unit):
    unit["ActiveState"] = "inactive"
    assert bring_up(host, instead_of="rival")["changed"]
    assert systemd.steps == ["stop rival", "disable rival", "daemon-reload", "restart slurmd"]


def test_a_newer_file_is_reloaded_once(host, systemd, unit):
    edit(host)
    assert bring_up(host, check_mode=True, **RELOADING)["diff"] == [{"prepared": "slurmd: reload"}]
    assert [bring_up(host, **RELOADING)["changed"] for _ in range(2)] == [True, False]
    assert (systemd.steps, host.programs.ran("scontrol")) == ([], ["scontrol reconfigure"])


def test_a_reload_can_be_forced_or_said_to_be_done(host, unit):
    assert bring_up(host, reload=True, **RELOADING)["changed"]
    edit(host)
    assert not bring_up(host, reload=False, **RELOADING)["changed"]
    assert not bring_up(host, **RELOADING)["changed"]
    assert len(host.programs.ran("scontrol")) == 1


def test_a_run_that_asks_for_no_reload_leaves_it_owed(host, unit):
    edit(host)
    assert not bring_up(host)["changed"]
    assert bring_up(host, **RELOADING)["changed"]


def test_a_step_that_fails_brings_the_daemons_own_words(host, unit):
    host.write("/var/log/slurmd.log", "fatal: no such plugin\n")
    host.programs.script("systemctl restart", HANGS)
    assert bring_up(host, restart=True, log_file="/var/log/slurmd.log")["msg"].split("\n") == [
        "slurmd did not restart (systemctl gave no answer in 180 s). Its log says:",
        "fatal: no such plugin",
        "error: its last words",
    ]
    assert host.programs.ran("journalctl")[0].endswith("--unit=slurmd")


@pytest.mark.parametrize(
    ("name", "is_one_lost", "second_start", "starts", "has_failed"),
    [
        ("slurmd", True, "", 2, False),
        ("slurmd", True, fails(), 2, True),
        ("slurmd", False, "", 1, True),
        ("slurmctld", True, "", 1, True),
    ],
)
def test_a_slurmd_that_systemd_has_lost_makes_way_for_one_more_start(
    host, unit, name, is_one_lost, second_start, starts, has_failed
):
    host.programs.script("pkill --exact --euid=0 --parent=1 slurmd", *[""] * is_one_lost, fails())
    host.programs.script("systemctl restart", fails(), second_start)
    result = host.run_module(slurmwright_daemon, name=name, restart=True)
    assert (len(host.programs.ran("systemctl restart")), result["failed"]) == (starts, has_failed)
    assert bool(host.programs.ran("pkill")) == (name == "slurmd")


def test_a_reload_that_fails_is_tried_again_by_the_next_run(host, unit):
    edit(host)
    host.programs.script("scontrol reconfigure", HANGS, "")
    assert "did not reload (scontrol gave no answer in 90 s)" in bring_up(host, **RELOADING)["msg"]
    assert bring_up(host, **RELOADING)["changed"]


@pytest.mark.parametrize(
    "death", [{"ActiveState": "failed"}, {"ActiveState": "inactive"}, {"SubState": "auto-restart"}]
)
def test_a_daemon_that_dies_of_its_reload_fails_at_once(host, unit, death):
    host.programs.script("scontrol reconfigure", lambda call: unit.update(death))
    assert bring_up(host, reload=True, **RELOADING)["msg"].startswith("slurmd stopped by itself.")


def test_a_daemon_is_ready_when_it_listens(host, unit):
    ready, started = {"ready_port": 6818}, host.clock.elapsed
    listen_on(host, 22)
    assert "is not ready after 90 s" in bring_up(host, **ready)["msg"]
    assert host.clock.elapsed - started == pytest.approx(90, abs=0.3)
    listen_on(host, 22, 6818)
    assert not bring_up(host, **ready)["failed"]
    assert host.clock.elapsed - started < 91

"""Bringing slurmctld onto new files: the last look, and the steps in their order."""

import pytest
from ansible.module_utils._slurmwright.change import journal

from hostkit import fails
from roles.slurmctld.library import slurmwright_slurmctld
from slurmkit import STATE_FOLDER, job, listen_on, plan_for

DROP_IN = "/etc/systemd/system/slurmctld.service.d/ours.conf"


@pytest.fixture(autouse=True)
def controller(host, slurm, systemd, rehearsals):
    listen_on(host, 6817)
    slurm.submit(job(1))
    return systemd.unit("slurmctld")


def go_live(host, **options):
    usual = {"read_at_start": [DROP_IN], "restart": False, "reconfigure": False, "port": 6817, "run": "run"}
    return host.run_module(slurmwright_slurmctld, **usual | {"rehearsal": plan_for()} | options)


def steps(host):
    starts = ("scontrol update", "scontrol create", "scontrol reconfigure", "systemctl", "sinfo --summarize")
    return [
        " ".join(ran.split()[:2])
        for ran in host.programs.ran()
        if ran.startswith(starts) and "show" not in ran
    ]


def test_a_controller_that_is_right_is_left_alone(host, rehearsals):
    assert not go_live(host)["changed"]
    assert (steps(host), rehearsals.calls) == ([], [])


def test_enabling_it_needs_no_rehearsal(host, controller, systemd, rehearsals):
    controller["UnitFileState"] = "disabled"
    assert go_live(host)["changed"]
    assert (systemd.steps, rehearsals.calls) == (["daemon-reload", "enable slurmctld"], [])


def test_check_mode_only_names_the_steps(host, rehearsals):
    result = go_live(host, check_mode=True, restart=True, reconfigure=True)
    assert (result["changed"], result["diff"]) == (
        True,
        {"prepared": "slurmctld: daemon-reload, restart, reload"},
    )
    assert (steps(host), rehearsals.calls) == ([], [])


def test_a_reconfigure_restarts_nothing(host, rehearsals):
    assert go_live(host, reconfigure=True)["changed"]
    assert steps(host) == ["sinfo --summarize", "scontrol reconfigure", "sinfo --summarize"]
    assert (len(rehearsals.calls), journal.load()) == (1, None)


def test_jobs_are_held_before_the_nodes_hear_of_new_files(host):
    journal.save({"id": "this", "is_live": False})
    go_live(host, restart=True, reconfigure=True)
    assert steps(host) == [
        *("systemctl daemon-reload", "systemctl restart", "sinfo --summarize"),
        *("scontrol create", "scontrol reconfigure", "sinfo --summarize"),
    ]
    assert journal.load() == {"format": 1, "id": "this", "is_live": True}


@pytest.mark.parametrize("cause", ["a newer unit", "stopped"])
def test_no_start_goes_unrehearsed(host, controller, systemd, rehearsals, cause):
    if cause == "stopped":
        controller["ActiveState"] = "inactive"
    else:
        host.clock.sleep(1)
        host.write(DROP_IN)
    rehearsals.outcomes = [["it ends 1"]]
    assert "it ends 1" in go_live(host)["msg"]
    assert systemd.steps == ["daemon-reload"]


def test_the_state_moves_while_slurmctld_is_stopped(host, systemd):
    host.mkdir("/new", owner="slurm")
    before, after = ({"folder": folder, "cluster_name": "hpc"} for folder in (STATE_FOLDER, "/new"))
    go_live(host, state={"before": before, "after": after})
    assert systemd.steps == ["daemon-reload", "stop slurmctld", "restart slurmctld"]
    assert host.files("/new") == host.files(STATE_FOLDER)


@pytest.mark.parametrize("harms", [[], ["it ends 1"]])
def test_a_dropped_partition_takes_no_job_after_the_last_look_and_opens_again_on_a_refusal(
    host, slurm, rehearsals, harms
):
    def look():
        assert slurm.live.partitions["small"]["State"] == "DRAIN"
        return harms

    journal.save({"is_live": False})
    slurm.live.partitions["small"]["State"], rehearsals.outcomes = "DOWN", [look]
    result = go_live(host, reconfigure=True, dropped_partitions=["small", "gone already"])
    assert (result["failed"], journal.load()["is_live"]) == (bool(harms), not harms)
    assert [each["State"] for each in slurm.live.partitions.values()] == ["UP", "DOWN" if harms else "DRAIN"]


def test_a_silent_controller_has_no_partition_to_close(host, slurm):
    slurm.live.is_up = False
    host.programs.script("systemctl restart", lambda call: setattr(slurm.live, "is_up", True))
    assert not go_live(host, restart=True, dropped_partitions=["small"])["failed"]


def test_partitions_that_cannot_be_read_stop_the_change(host, systemd):
    host.programs.script("sinfo --all", fails("timed out"))
    assert go_live(host, reconfigure=True, dropped_partitions=["small"])["msg"] == "timed out"
    assert steps(host) == []


def test_a_controller_that_does_not_listen_fails_with_its_log(host):
    host.write("/var/log/ctld.log", "fatal: port in use\n")
    assert "fatal: port in use" in go_live(host, restart=True, port=7000, log_file="/var/log/ctld.log")["msg"]


def test_an_accepted_loss_is_named(host, rehearsals):
    rehearsals.outcomes = [["it ends 1"]]
    result = go_live(host, reconfigure=True, rehearsal=plan_for(may_lose_jobs=True))
    assert (result["failed"], result["warnings"]) == (False, ["slurm_allow_job_loss: it ends 1."])


def test_the_runs_earlier_rehearsal_counts_and_no_other_runs(host, rehearsals):
    for run in ("run", "run", "next run"):
        go_live(host, reconfigure=True, run=run)
    assert len(rehearsals.calls) == 2

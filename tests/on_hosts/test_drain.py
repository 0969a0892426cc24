"""Draining nodes, without taking over a drain that someone else made."""

import pytest

from hostkit import fails, node_listing
from library import slurmwright_drain

OURS = "slurmwright: maintenance"


def drain(host, check_mode=False, **nodes):
    host.programs.script("scontrol --all show nodes", node_listing(**nodes))
    reasons = dict.fromkeys(nodes, OURS)
    return host.run_module(slurmwright_drain, check_mode, reasons=reasons, takes_over=["slurmwright: "])


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ("MIXED", OURS),
        (("DOWN*", "Not responding"), OURS),
        (("IDLE+DRAIN", "slurmwright: new node"), OURS),
        (("DOWN", "new fan"), "new fan"),
        ("DOWN", "down"),
        (("IDLE", OURS), OURS),
    ],
)
def test_a_node_that_could_take_jobs_is_drained(host, node, reason):
    host.programs.script("scontrol update")
    result = drain(host, n1=node)
    assert host.programs.ran("scontrol update") == [
        f"scontrol update NodeName=n1 State=DRAIN Reason={reason}"
    ]
    assert result["changed"]
    assert result["diff"] == [{"prepared": f"drain n1: {reason}"}]
    assert result["time"] == host.clock.START


@pytest.mark.parametrize(
    "node", [("IDLE+DRAIN", "new fan"), ("IDLE+FAIL", "new fan"), ("IDLE+DRAIN", OURS), ("DOWN+DRAIN", "fan")]
)
def test_a_drained_node_keeps_its_reason(host, node):
    assert drain(host, n1=node)["changed"] is False


def test_check_mode_drains_nothing(host):
    assert drain(host, check_mode=True, n1="IDLE")["changed"]


def test_a_silent_controller_fails_a_real_run_only(host):
    host.programs.script("scontrol --all show nodes", fails())
    options = {"reasons": {"n1": OURS}, "takes_over": []}
    assert "slurmctld does not answer" in host.run_module(slurmwright_drain, **options)["msg"]
    assert host.run_module(slurmwright_drain, check_mode=True, **options)["changed"]


def test_a_drain_that_slurm_refuses_fails(host):
    host.programs.script("scontrol update", fails("Invalid node state"))
    result = drain(host, n1="IDLE")
    assert result["failed"]
    assert "Invalid node state" in result["msg"]


def test_it_names_the_nodes_that_have_a_job_once_they_are_drained(host, cluster):
    host.programs.script("squeue", lambda call: "7\n" * ("--nodelist=n2" in call.words))
    reasons = dict.fromkeys(["n1", "n2"], "x")
    assert host.run_module(slurmwright_drain, reasons=reasons, takes_over=[], lists_busy=True)["busy"] == [
        "n2"
    ]
    assert [call.split()[0] for call in host.programs.ran()][-3:] == ["scontrol", "squeue", "squeue"]

"""The controller's part of the automatic repair. The scenario gpu_health runs it on real daemons."""

import json
import sys

import pytest
from ansible.module_utils._slurmwright.repair import program, record, stages

from clusterkit import Node
from hostkit import fails
from slurmwright._slurm import drain_reasons

RESET, REBOOT = (f"{drain_reasons.HEALTH}needs a {step}: the fault" for step in ("reset", "reboot"))


def drained(reason, state="IDLE+DRAIN"):
    return Node(state, reason, gres="gpu:2")


@pytest.fixture
def one_pass(host, cluster, monkeypatch):
    def reboot(call):
        cluster.nodes[call.words[-1]].reason = call.words[2].removeprefix("reason=")

    host.programs.script("scontrol reboot", reboot)
    monkeypatch.setattr(sys, "argv", ["slurmwright-repair", "--run"])

    def run(**settings):
        given = {
            "health_reason": drain_reasons.HEALTH,
            "at_a_time": 2,
            "never_rebooted": [],
            "test_jobs": True,
        }
        host.write("/var/lib/slurmwright/repair.json", json.dumps(given | settings))
        assert program.main() == 0
        return {name: node.reason for name, node in cluster.nodes.items()}

    return run


def courses():
    return [(repair["node"], *repair["steps"], repair["outcome"]) for repair in record.load()]


def test_its_reasons_are_those_that_the_playbooks_know():
    assert stages.PREFIX == drain_reasons.REPAIR


def test_a_node_is_reset_or_rebooted_proven_and_resumed(cluster, one_pass, monkeypatch, capsys):
    cluster.nodes = {"n1": drained(RESET), "n2": drained(REBOOT)}
    assert one_pass() == one_pass() == {"n1": stages.RESET_DUE, "n2": stages.REBOOTING}
    assert cluster.jobs == []
    for node in cluster.nodes.values():
        node.reason = stages.HEALTHY
    assert one_pass() == {"n1": "", "n2": ""}
    assert [job["gres"] for job in cluster.jobs] == ["gpu:1", "gpu:2"] * 2
    assert courses() == [("n1", "reset", "resumed"), ("n2", "reboot", "resumed")]
    capsys.readouterr()
    monkeypatch.setattr(sys, "argv", ["slurmwright-repair"])
    program.main()
    assert capsys.readouterr().out.endswith(" n2: the fault\n  reboot, resumed\n")


@pytest.mark.parametrize(
    "node",
    [
        drained("new fan"),
        drained(f"mine, not {RESET}"),
        drained(f"{drain_reasons.HEALTH}/data is not mounted"),
        drained(drain_reasons.MAINTENANCE),
        drained(REBOOT, "IDLE+DRAIN+NOT_RESPONDING"),
        # Slurm may keep the reason of a drain that has ended.
        drained(REBOOT, "IDLE"),
    ],
)
def test_no_other_node_is_touched(host, cluster, one_pass, node):
    cluster.nodes = {"n1": node}
    one_pass()
    assert host.programs.ran("scontrol update") + host.programs.ran("scontrol reboot") + courses() == []


def test_it_waits_for_every_job_and_for_a_playbook(host, cluster, one_pass):
    cluster.nodes = {"n1": drained(REBOOT)}
    host.programs.script("squeue", "7\n", "")
    assert one_pass() == {"n1": REBOOT}
    assert host.programs.ran("squeue")[0].endswith("--format=%i --nodelist=n1")
    host.write("/run/slurmwright.lock", "someone")
    assert one_pass() == {"n1": REBOOT}
    host.clock.sleep(61)
    assert one_pass() == {"n1": stages.REBOOTING}


def test_it_takes_few_at_a_time(cluster, one_pass):
    cluster.nodes = {name: drained(RESET) for name in ("n1", "n2", "n3")}
    assert (
        list(one_pass().values()) == list(one_pass().values()) == [stages.RESET_DUE, stages.RESET_DUE, RESET]
    )
    cluster.nodes["n1"].reason = stages.HEALTHY
    assert one_pass()["n3"] == stages.RESET_DUE


def test_a_reset_that_does_not_help_is_followed_by_one_reboot(cluster, one_pass):
    cluster.nodes = {"n1": drained(RESET)}
    one_pass()
    for expected in (stages.REBOOTING, f"{stages.GAVE_UP}after a reboot, broken"):
        cluster.nodes["n1"].reason = f"{stages.STILL_FAULTY}broken"
        assert one_pass() == one_pass() == {"n1": expected}
    assert courses() == [("n1", "reset", "reboot", "gave up: after a reboot, broken")]


def test_a_failed_test_job_leaves_the_node_drained(cluster, one_pass):
    cluster.nodes, cluster.trouble = {"n1": drained(RESET)}, {"n1": [fails("no CUDA")]}
    one_pass()
    cluster.nodes["n1"].reason = stages.HEALTHY
    assert one_pass() == {"n1": f"{stages.GAVE_UP}a test GPU job failed: no CUDA"}
    assert "DRAIN" in cluster.nodes["n1"].state


@pytest.mark.parametrize(
    ("days", "start"), [(6.9, f"{stages.GAVE_UP}a second fault"), (7.1, stages.RESET_DUE)]
)
def test_a_node_gets_one_repair_a_week(host, cluster, one_pass, days, start):
    cluster.nodes = {"n1": drained(RESET)}
    one_pass()
    cluster.nodes["n1"].reason = stages.HEALTHY
    assert one_pass(test_jobs=False) == {"n1": ""}
    host.clock.sleep(days * 86400)
    cluster.nodes["n1"] = drained(RESET)
    assert one_pass()["n1"].startswith(start)


def test_a_node_that_does_not_come_back_frees_its_place(host, cluster, one_pass):
    cluster.nodes = {"n1": drained(REBOOT)}
    one_pass()
    host.clock.sleep(44 * 60)
    assert one_pass() == {"n1": stages.REBOOTING}
    host.clock.sleep(2 * 60)
    assert one_pass() == {"n1": f"{stages.GAVE_UP}it was not back 45 minutes after its reboot"}


def test_an_admin_who_drains_the_node_meanwhile_keeps_it(cluster, one_pass):
    cluster.nodes = {"n1": drained(RESET)}
    one_pass()
    cluster.nodes["n1"].reason = "new fan"
    assert (one_pass(), courses()) == ({"n1": "new fan"}, [("n1", "reset", "someone else took over")])


def test_a_host_that_others_depend_on_is_not_rebooted(host, cluster, one_pass):
    cluster.nodes = {"n1": drained(REBOOT)}
    assert one_pass(never_rebooted=["n1"])["n1"].startswith(f"{stages.GAVE_UP}others depend on this host")
    assert host.programs.ran("scontrol reboot") == []


def test_with_a_damaged_record_nothing_is_repaired(host, cluster, one_pass, capsys):
    cluster.nodes = {"n1": drained(REBOOT)}
    host.write(record.PATH, "{")
    assert (program.main(), cluster.nodes["n1"].reason, host.read(record.PATH)) == (1, REBOOT, "{")
    assert "is damaged" in capsys.readouterr().err

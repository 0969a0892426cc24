"""No machine is taken for another, and no controller starts without the queue."""

import json
from pathlib import Path

import pytest

from builders import built, job, plan, refusal
from slurmwright._cluster import host_record

OVERRIDE = "Or accept the loss with -e slurm_allow_job_loss=true."
HOW_TO_MOVE = "and run playbooks/restore.yml with the new one listed."


def sample(version):
    return (Path(__file__).parents[1] / f"samples/hosts-format-{version}.json").read_text()


def fault(probes, **options):
    """The one fault of a refusal, on one line."""
    heading, *lines = refusal(plan, probes=probes, **options).splitlines()
    assert "1 fault" in heading, lines
    return " ".join(" ".join(lines).split())


@pytest.mark.parametrize(
    ("version", "identity"), [(2, None), (3, "9a7b1c8d2e3f4a5b"), (4, "9a7b1c8d2e3f4a5b")]
)
def test_each_format_of_the_record_loads(version, identity):
    node = host_record.load(sample(version))["n2"]
    assert (node.address, node.hardware.memory_mb) == ("192.0.2.77", 32000)
    assert (node.is_removed, node.identity) == (version == 2, identity)


def test_the_newest_format_is_written_as_its_sample():
    assert host_record.dump(host_record.load(sample(host_record.FORMAT))) == sample(host_record.FORMAT)


def test_a_record_without_identities_gains_them_under_running_jobs():
    probes = built(live={"jobs": job(1, nodes="n[1-2]")})
    old = json.loads(probes["head"]["controller"]["record"]) | {"format": 2}
    for host in old["hosts"].values():
        del host["identity"]
    probes["head"]["controller"]["record"] = json.dumps(old)
    assert plan("hosts", probes)["warnings"] == ""
    kept = host_record.load(plan("cluster", probes, down=["n2"])["record"]["content"])
    assert {name: host.identity for name, host in kept.items()} == {
        **{"head": "machine of head", "n1": "machine of n1", "n2": None}
    }


def test_an_absent_node_keeps_its_identity():
    assert (
        host_record.load(plan("cluster", built(), down=["n2"])["record"]["content"])["n2"].identity
        == "machine of n2"
    )


@pytest.mark.parametrize("probes", [{}, built()])
def test_two_names_for_one_machine_are_refused_even_with_consent_to_loss(probes):
    assert fault(probes | {"n2": {"identity": "machine of n1"}}, slurm_allow_job_loss=True) == (
        "- identity (n[1-2]): these names lead to one machine. Fix: Check ansible_host. "
        "If they are clones of one image, give each its own /etc/machine-id."
    )


def test_a_machine_may_take_anothers_name_only_once_that_has_left_the_inventory():
    probes = built() | {"n2": {"identity": "machine of n1"}}
    assert fault(probes, down=["n1"]).startswith(
        "- identity (n2): this is the machine that the cluster knows as n1. Fix: Check ansible_host."
    )
    assert "n2" in plan("hosts", probes, nodes=["n2"])["hosts"]


def test_a_new_machine_may_not_take_the_name_of_one_that_runs_jobs():
    probes = built(live={"jobs": job(1, nodes="n1") + job(2, nodes="n2")}) | {"n2": {"identity": "new"}}
    assert fault(probes) == (
        "- identity (n2): this is not the machine that the cluster knows, on which 2 (ada, running) runs. "
        f"Fix: Check ansible_host, or let the jobs end before you replace the machine. {OVERRIDE}"
    )
    assert "n2" in plan("hosts", probes, slurm_allow_job_loss=True)["hosts"]


@pytest.mark.parametrize(
    ("jobs", "own_jobs", "down"),
    [(job(1, nodes="n1"), [], []), (job(2, nodes="n2"), ["2"], []), (None, [], ["n1"])],
)
def test_a_new_identity_is_taken_if_no_job_is_known_to_run_elsewhere_under_its_name(jobs, own_jobs, down):
    probes = built(live={"jobs": jobs}) | {"n2": {"identity": "new", "running_jobs": own_jobs}}
    assert "n2" in plan("hosts", probes, down)["hosts"]


def test_a_controller_that_still_serves_cannot_be_left_out():
    text = fault(built() | {"n1": {"unlisted_controllers": ["old"]}})
    assert text.startswith(
        "- slurm_controller: it leaves out old, whose slurmctld still serves these hosts. Fix: List"
    )
    assert text.endswith(HOW_TO_MOVE)


@pytest.mark.parametrize(
    ("probes", "start"),
    [
        (
            {"n1": {"controllers": ["old(192.0.2.9)", "spare"]}, "n2": {"controllers": ["head(192.0.2.8)"]}},
            "- slurm_controller: the queue is on head(192.0.2.8) and old(192.0.2.9), and head would "
            "start an empty one. Fix: List the old controller again.",
        ),
        (
            {"head": {"controller": {"last_good": built()["head"]["controller"]["files"]}}},
            "- StateSaveLocation (head): the folder holds no saved queue, so slurmctld would start "
            "an empty one. Fix: Mount its file system again",
        ),
        (
            {"n2": {"running_jobs": ["4"]}},
            "- slurm_controller (head): it has no saved queue, and an empty one would end 4 "
            "(on n2, running). Fix: Bring a backup back",
        ),
    ],
)
def test_no_controller_starts_an_empty_queue_where_there_was_one(probes, start):
    assert fault(probes).startswith(start)
    assert fault(probes).endswith(OVERRIDE)
    assert plan("hosts", probes, slurm_allow_job_loss=True)["hosts"]
    controller = probes.get("head", {}).get("controller", {}) | {"has_live_state": True}
    assert plan("hosts", probes | {"head": {"controller": controller}})["hosts"]
    assert plan("hosts", probes, run=("restore", None))["hosts"]


@pytest.mark.parametrize("named", [["head"], ["old(192.0.2.1)"], ["old", "head(192.0.2.1)"]])
def test_members_that_call_this_controller_by_any_name_know_of_no_other(named):
    assert plan("hosts", {"n1": {"controllers": named}})["hosts"]


def test_a_controller_that_answers_speaks_for_the_jobs_on_its_nodes():
    assert plan("hosts", {"head": {"controller": {"jobs": ""}}, "n2": {"running_jobs": ["4"]}})["hosts"]


def test_a_node_that_turns_the_runs_login_away_is_not_taken_for_dead():
    denied = "Failed to connect: Access denied by pam_slurm_adopt: you have no active jobs on this node"
    assert "(n2): the node is up, but this run's login is no admin" in fault(
        built(), ssh_errors={"n2": denied}
    )
    assert "unreachable (n2)" in plan(probes=built(), ssh_errors={"n2": "No route to host"})["warnings"]

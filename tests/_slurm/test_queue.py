"""Which jobs there are and which of them run, as slurmctld says or else the nodes."""

import pytest

from builders import built, job, plan, refusal
from slurmwright._slurm.queue import Job, name_jobs, read_jobs

STRANDS_RUNNING_JOBS = {"slurm_config": {"SlurmdSpoolDir": "/srv/spool"}}


def test_the_listing_is_read():
    listing = job(1, nodes="n[1-2]", left="INVALID") + job("2_[1-9]", "PENDING", "(Priority)")
    assert read_jobs(listing) == [
        Job("1", "ada", "RUNNING", frozenset({"n1", "n2"}), is_overdue=True),
        Job("2_[1-9]", "ada", "PENDING", frozenset(), is_overdue=False),
    ]


def test_an_unknown_queue_cannot_pass_for_an_empty_one():
    assert read_jobs("") == []
    with pytest.raises(TypeError, match="not known"):
        bool(read_jobs(None))
    with pytest.raises(TypeError):
        list(read_jobs(None))


def test_no_more_than_twenty_jobs_are_named():
    listed = read_jobs("".join(job(number) for number in range(1, 1022)))
    assert name_jobs(listed[:2]) == "1 (ada, running), 2 (ada, running)"
    assert name_jobs(listed).endswith(", 20 (ada, running) and 1,001 more")


@pytest.mark.parametrize("state", ["PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"])
def test_a_job_that_waits_or_is_held_is_not_taken_for_a_running_one(state):
    assert (
        plan("cluster", built(live={"jobs": job(1, state)}), **STRANDS_RUNNING_JOBS)["change"]["at_risk"]
        == ""
    )


@pytest.mark.parametrize("state", ["SUSPENDED", "COMPLETING", "CONFIGURING"])
def test_any_other_job_counts_as_running(state):
    assert "strand 1 (ada" in refusal(
        plan, probes=built(live={"jobs": job(1, state, "n1")}), **STRANDS_RUNNING_JOBS
    )


def test_the_nodes_name_a_job_once_with_all_its_nodes():
    probes = built(live={"jobs": None}) | {"n1": {"running_jobs": ["4"]}, "n2": {"running_jobs": ["4", "5"]}}
    text = refusal(plan, probes=probes, **STRANDS_RUNNING_JOBS)
    assert "strand 4 (on n[1-2], running), 5 (on n2, running)." in text


def test_running_jobs_are_not_known_without_the_controller_unless_every_node_says():
    options = {"groups": {"slurm_login": ["login"]}, "nodes": ["n1", "n2", "removed"]}
    probes = built(built(**options), {"jobs": None}, run=("remove_node", "removed"), **options)
    options |= STRANDS_RUNNING_JOBS
    assert plan("cluster", probes, down=["login", "removed"], **options)["change"]["at_risk"] == ""
    assert "does not answer" in refusal(plan, probes=probes, down=["n2"], **options)
    assert "does not answer" in refusal(plan, probes=probes | {"n2": {"running_jobs": None}}, **options)


def test_a_job_that_shows_as_held_but_has_nodes_runs():
    assert [each.state for each in read_jobs(job(1, "RESV_DEL_HOLD", "n1"))] == ["RUNNING"]

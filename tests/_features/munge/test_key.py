import base64

import pytest
from ansible.module_utils._slurmwright.munge import munge_key as on_hosts

from builders import built, job, plan, refusal
from slurmwright._slurm import drain_reasons

RIGHT = {"munge_key": "held", "munged_holds_key": True}
STALE = RIGHT | {"munged_holds_key": False}
NEW_KEY = {"slurm_munge_key": "a" * 64}
ON_N1 = job(9, nodes="n1")


def cluster(jobs, **hosts):
    probes = built(live={"jobs": jobs})
    return {name: probe | hosts.get(name, RIGHT) for name, probe in probes.items()}


@pytest.mark.parametrize("stale", [[], ["n1"], ["head"], ["n1", "n2"], ["head", "n2"]])
def test_a_stale_munged_is_restarted_while_jobs_run(stale):
    hosts = plan(probes=cluster(ON_N1, **dict.fromkeys(stale, STALE)))["hosts"]
    assert [name for name, host in hosts.items() if host["munged_is_stale"]] == stale


def test_not_if_the_controller_and_a_jobs_node_may_share_the_stale_key():
    assert "which can end 9 (ada, running)" in refusal(plan, probes=cluster(ON_N1, head=STALE, n1=STALE))


@pytest.mark.parametrize("jobs", [ON_N1, job(9, "PENDING")])
def test_site_yml_leaves_a_new_key_to_the_rotation_while_there_are_jobs(jobs):
    assert "Run playbooks/rotate_munge_key.yml" in refusal(plan, probes=cluster(jobs), **NEW_KEY)
    assert plan(probes=cluster(jobs), slurm_allow_job_loss=True, **NEW_KEY)["hosts"]["n1"]["needs_munge_key"]
    assert plan(probes=cluster(""), **NEW_KEY)["hosts"]["n1"]["needs_munge_key"]


def test_an_unread_queue_is_not_an_empty_one():
    assert "the queue cannot be read" in refusal(plan, probes=cluster(None), down=["n2"], **NEW_KEY)
    assert "Run site.yml first" in refusal(plan, stage="rotation", probes=cluster(None))


@pytest.mark.parametrize(("given", "seconds"), [({}, 60), ({"slurm_drain_timeout": 0}, 0)])
def test_a_rotation_waits_a_minute_unless_told_otherwise(given, seconds):
    made = plan("rotation", cluster(ON_N1 + job(10, "PENDING")), **given)
    assert (made["timeout"], made["running"], made["allow_job_loss"]) == (seconds, "9 (ada, running)", False)


def test_a_node_that_misses_the_rotation_is_drained_until_site_yml_reaches_it():
    assert plan("rotation", cluster(""), down=["n2"])["holds"] == {"n2": drain_reasons.OLD_KEY}
    admit = plan("cluster", built(live={"drained": {"n2": drain_reasons.OLD_KEY}}))["service"]["admit"]
    assert admit["nodes"] == ["n2"]
    assert drain_reasons.OLD_KEY in admit["lifts"]


@pytest.mark.parametrize(
    ("held", "source", "holder", "needy"),
    [
        ({}, "new", "head", ["head", "n1", "n2"]),
        ({"n2": "a"}, "held", "n2", ["head", "n1"]),
        ({"head": "a", "n1": "b", "n2": "b"}, "held", "head", ["n1", "n2"]),
    ],
)
def test_where_the_munge_key_comes_from(held, source, holder, needy):
    made = plan(probes={host: {"munge_key": key} for host, key in held.items()})
    assert made["munge"] == {"source": source, "holder": holder}
    assert [host for host, own in made["hosts"].items() if own["needs_munge_key"]] == needy


def test_no_key_is_made_while_a_member_might_hold_one():
    assert "n2 could not be asked" in refusal(plan, down=["n2"])
    assert plan(down=["n2"], slurm_new_cluster=True)["munge"]["source"] == "new"


def test_a_supplied_key_is_recognised_on_hosts_and_not_changed_under_a_limit():
    key = bytes(range(64))
    options = {
        "slurm_munge_key": base64.encodebytes(key).decode(),
        "probes": {"head": {"munge_key": "old"}, "n1": {"munge_key": on_hosts.fingerprint(key)}},
    }
    assert [own["needs_munge_key"] for own in plan(**options)["hosts"].values()] == [True, False, True]
    assert "without --limit" in refusal(plan, outside=["n2"], **options)

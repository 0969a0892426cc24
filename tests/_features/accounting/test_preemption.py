"""Declared preemption gets the keys that it needs, or is refused."""

import pytest

from builders import cluster, lines, plan, refusal
from slurmwright._base.faults import Report
from slurmwright._features.accounting.preemption import check_tags

URGENT = {"slurm_accounting": True, "slurm_qos": {"urgent": {"Preempt": "normal"}}}
OWNER = {"main": {}, "owner": {"PriorityTier": 10}}


def qos(**declared):
    return {"slurm_accounting": True, "slurm_qos": declared}


def spare(**keys):
    return {"slurm_partitions": OWNER | {"spare": keys}}


@pytest.mark.parametrize(
    ("variables", "kind", "mode"),
    [
        (URGENT, "qos", "REQUEUE"),
        (URGENT | {"slurm_config": {"PreemptMode": "cancel"}}, "qos", "CANCEL"),
        (qos(a={"Preempt": "b"}, b={"PreemptMode": "suspend"}), "qos", "REQUEUE,GANG"),
        (spare(PreemptMode="cancel"), "partition_prio", "REQUEUE"),
        (spare(PreemptMode="suspend"), "partition_prio", "REQUEUE,GANG"),
        (spare() | {"slurm_config": {"PreemptMode": "suspend"}}, "partition_prio", "SUSPEND,GANG"),
    ],
)
def test_the_missing_keys_are_filled_in(variables, kind, mode):
    assert set(lines(start="Preempt", **variables)) == {f"PreemptType=preempt/{kind}", f"PreemptMode={mode}"}


@pytest.mark.parametrize("variables", [{}, spare(), spare(PreemptMode=False), qos(a={"Priority": 9})])
def test_nothing_is_preempted_unasked(variables):
    assert lines(start="Preempt", **variables) == []


def test_a_cluster_that_was_taken_over_preempts_by_partition_only_once_it_has_a_preempt_type():
    imported = spare(PreemptMode="requeue") | {"slurm_take_over": True}
    assert lines(start="Preempt", **imported) == []
    asked = lines(start="Preempt", **imported, slurm_config={"PreemptType": "preempt/partition_prio"})
    assert set(asked) == {"PreemptType=preempt/partition_prio", "PreemptMode=REQUEUE"}


def test_only_a_mode_of_the_admins_for_the_cluster_reaches_other_partitions():
    def modes(**more):
        return [
            p.settings.get("PreemptMode") for p in cluster(**spare(PreemptMode="cancel"), **more).partitions
        ]

    assert modes() == ["OFF", "OFF", "CANCEL"]
    assert modes(slurm_config={"PreemptMode": "requeue"}) == [None, None, "CANCEL"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (URGENT | spare(PreemptMode="cancel"), "never by both"),
        (URGENT | {"slurm_config": {"PreemptType": None}}, "urgent.Preempt: it has no effect"),
        (URGENT | {"slurm_config": {"PreemptMode": False}}, "both PreemptType and PreemptMode"),
        (URGENT | {"slurm_config": {"PreemptMode": "cancel,requeue"}}, "cannot combine"),
        ({"slurm_config": {"PreemptType": "preempt/partition_prio"}}, "both PreemptType and PreemptMode"),
        ({"slurm_config": {"PreemptMode": "requeue"}}, "no partition can preempt another"),
        (spare(PreemptMode="cancel", PriorityTier=10), "no partition with a higher PriorityTier"),
        (spare(PreemptMode="gang"), "only for the whole cluster"),
        (qos(a={"PreemptMode": "cancel"}), "no QOS preempts this one"),
        (qos(a={"Preempt": "b"}, b={"Preempt": "a"}), "no such circle"),
        (qos(a={"Preempt": "a"}), "a preempts a"),
        (
            {
                "slurm_partitions": {
                    "a": {"Nodes": "n1", "PreemptMode": "cancel"},
                    "b": {"Nodes": "n2", "PriorityTier": 2},
                }
            },
            "shares its nodes",
        ),
    ],
)
def test_what_would_not_take_effect_is_refused(variables, message):
    assert message in refusal(**variables)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (qos(a={"Preempt": "normal", "PreemptMode": "cancel"}), "it is for the QOS that is preempted"),
        (URGENT | spare(PreemptMode=False), "only a job's QOS can protect it"),
        (URGENT | {"slurm_config": {"JobRequeue": False}}, "cancelled, not requeued"),
        (spare(PreemptMode="suspend"), "keeps its GPUs"),
        (spare(GraceTime=60), "GraceTime: it has no effect"),
    ],
)
def test_surprises_are_named(variables, message):
    assert message in plan(**variables)["warnings"]


@pytest.mark.parametrize(
    ("live", "tags", "is_refused"),
    [
        ({}, ["accounting"], True),
        ({"PreemptType": "preempt/qos"}, ["accounting"], False),
        ({}, ["accounting", "slurm"], False),
        ({}, ["all"], False),
        ({}, ["software"], False),
    ],
)
def test_the_first_preempt_needs_a_run_that_writes_slurm_conf(live, tags, is_refused):
    report = Report()
    check_tags({"PreemptType": "preempt/qos"}, live, tags, report)
    assert report.has_faults == is_refused

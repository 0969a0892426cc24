"""No host leaves the cluster with a munge key that works."""

import pytest

from builders import built, plan, refusal

LOGIN = {"groups": {"slurm_login": ["door"]}}
BACKUP = {"groups": {"slurm_controller": ["head", "spare"]}}
WITHOUT_N2 = {"nodes": ["n1"]}


@pytest.mark.parametrize(("before", "after", "host"), [({}, WITHOUT_N2, "n2"), (LOGIN, {}, "door")])
def test_a_host_that_is_only_deleted_from_the_inventory_is_refused(before, after, host):
    probes = built(**before)
    assert f"inventory ({host}): it has left the inventory" in refusal(plan, probes=probes, **after)
    assert plan("hosts", probes, slurm_disk_gone=host, **after)["departed"] == {}
    for listed in (before, after):
        made = plan("hosts", probes, run=("remove_node", host), **listed)
        assert (made["departed"], made["keys_at_large"]) == ({host: "held"}, "")
        assert made["errand"]["to_unlist"] == ["door"] * (listed is LOGIN)


def test_a_node_that_was_removed_may_be_deleted():
    record = plan("cluster", built(), run=("remove_node", "n2"))["record"]["content"]
    assert plan("hosts", built(live={"record": record}, **WITHOUT_N2), **WITHOUT_N2)["departed"] == {}


def test_a_machine_under_a_new_name_has_not_left():
    assert (
        plan("hosts", built() | {"n3": {"identity": "machine of n2"}}, nodes=["n1", "n3"])["departed"] == {}
    )


def test_a_dead_controller_blocks_no_change_but_its_key_is_not_forgotten():
    made = plan("hosts", built(**BACKUP))
    assert made["departed"] == {"spare": "held"}
    assert made["keys_at_large"].startswith("spare: it has left the cluster, and its munge key still works.")


def test_a_restore_goes_on_too():
    assert plan("hosts", built(), run=("restore", None), **WITHOUT_N2)["departed"] == {"n2": "held"}


def test_it_is_owed_until_the_key_changes_the_host_returns_or_its_disk_is_gone():
    probes = built(live={"departed": {"a": "held", "b": "held", "c": "older", "n1": "held"}})
    assert plan("hosts", probes, slurm_disk_gone="b")["departed"] == {"a": "held"}


def test_a_hand_built_node_that_the_inventory_leaves_out_is_refused():
    probes = built(live={"record": None})
    assert "inventory (n2)" in refusal(plan, probes=probes, slurm_take_over=True, **WITHOUT_N2)
    assert plan("hosts", probes, **WITHOUT_N2)["departed"] == {}


@pytest.mark.parametrize(
    ("value", "words"), [("n1", "it is still a member"), (True, "it takes the names of hosts")]
)
def test_a_disk_is_gone_only_by_name_and_for_a_host_that_has_left(value, words):
    assert words in refusal(plan, probes=built(), slurm_disk_gone=value)


def test_the_nodes_are_visited_when_a_login_host_leaves_so_that_they_stop_trusting_it():
    made = plan("hosts", built(**LOGIN), run=("remove_node", "door"), **LOGIN)
    assert (made["bystanders"], list(made["trusted_by"]["node"])) == ({}, ["head"])

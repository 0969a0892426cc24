"""What the plans make of the site's own roles. tests/_ansible/test_role_search.py has Ansible run them."""

import pytest

from builders import built, inventory, plan, refusal, with_cards
from slurmwright._base.faults import Report
from slurmwright._cluster.run_options import Request
from slurmwright._features.site_roles.plan import read_progress, stop_if_needed
from slurmwright._run.read_site import read_site
from slurmwright._slurm import drain_reasons

ROLES = {"slurm_site_roles": {"first": ["hardening"], "before_slurm": ["lustre"]}}
ENDED = {"first": None, "before_slurm": None}
FAILED = {"first": None, "before_slurm": "lustre"}
REASON = "slurmwright: a site role failed: lustre"


def progress(tags=("all",), skipped=(), check_mode=False, **unfinished):
    return lambda site: read_progress(site, unfinished, tags, skipped, check_mode)


def roles_in(steps):
    return {host: [step["role"] for step in own] for host, own in steps.items()}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"first": ["a", "b", "a", None]}, ["a", "b"]),
        ({"first": "a, b", "before_slurm": None}, ["a", "b"]),
        ({"first": "a"}, ["a"]),
        ("{first: [a]}", ["a"]),
        ({"first": ["my roles/a"]}, ["my roles/a"]),
        *((nothing, None) for nothing in ({}, [], False, "", {"first": []}, {"first": False})),
    ],
)
def test_roles_are_read_as_meant(given, expected):
    assert roles_in(plan(slurm_site_roles=given)["site_roles"]["steps"]["first"]).get("n1") == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["a"], "it does not say when the roles are to run"),
        ("a", "it does not say when the roles are to run"),
        ({"before-slurm": ["a"]}, "there is no hook before-slurm.\n  Fix: did you mean before_slurm?"),
        ({"first": [{"role": "a", "vars": {}}]}, "Set a role's variables in group_vars"),
        ({"first": {"a": None}}, "an entry of first is not the name or the path of a role"),
        ({"first": True}, "an entry of first is not"),
    ],
)
def test_another_shape_is_refused_with_its_host(given, message):
    text = refusal(hosts={"n2": {"slurm_site_roles": given}})
    assert "slurm_site_roles (n2): " in text
    assert message in text


def test_only_the_hosts_that_a_playbook_builds_run_their_roles():
    before = built(nodes=["n1"])
    made = plan(probes=before, run=("add_node", "n2"), **ROLES)["site_roles"]
    assert roles_in(made["steps"]["before_slurm"]) == {"head": ["lustre"], "n2": ["lustre"]}
    assert made["in_slurm"] == {}
    assert plan(probes=before, **ROLES)["site_roles"]["in_slurm"] == {"n1": True}
    skipping = plan(site_roles=progress(skipped=["site_roles"]), **ROLES)
    assert skipping["site_roles"]["steps"] == {"first": {}, "before_slurm": {}}


@pytest.mark.parametrize("reason", [drain_reasons.NEW, REASON, drain_reasons.BEHIND])
@pytest.mark.parametrize(
    ("state", "is_let_in"),
    [
        (progress(n2=ENDED), True),
        (progress(["site_roles", "slurm"], n2=ENDED), True),
        (progress(["slurm"], n2=ENDED), False),
        (progress(skipped=["mounts"], n2=ENDED), False),
        (progress(n2={"first": None}), False),
        (progress(), False),
    ],
)
def test_a_node_is_let_in_only_by_a_run_in_which_all_its_roles_ran(reason, state, is_let_in):
    made = plan("cluster", built(live={"drained": {"n2": reason}}), site_roles=state, hosts={"n2": ROLES})
    assert made["service"]["admit"]["nodes"] == ["n2"] * is_let_in
    assert ("slurm_site_roles (n2): it stays drained" in made["warnings"]) != is_let_in


@pytest.mark.parametrize(("tags", "warns"), [(["site_roles"], True), (["site_roles", "slurm"], False)])
def test_a_run_whose_tags_cannot_resume_a_node_says_so(tags, warns):
    made = plan(probes=built(live={"drained": {"n2": REASON}}), site_roles=progress(tags), **ROLES)
    assert ("slurm_site_roles (n2): it stays drained until a run" in made["warnings"]) == warns


def test_a_new_cluster_holds_the_node_whose_roles_were_skipped():
    service = plan("cluster", site_roles=progress(["slurm"]), hosts={"n2": ROLES})["service"]
    assert (service["holds"], service["admit"]["nodes"]) == ({"n2": drain_reasons.NEW}, [])
    assert plan("cluster", site_roles=progress(n2=ENDED), hosts={"n2": ROLES})["service"]["holds"] == {}


def test_a_node_whose_role_failed_is_drained_and_fails_the_run():
    made = plan("cluster", built(), down=["n2"], site_roles=progress(n1=ENDED, n2=FAILED), **ROLES)
    assert made["service"]["holds"] == {"n2": REASON}
    assert made["failed_site_roles"].startswith("The site role lustre failed on n2.\n")
    assert "The site role lustre failed on n2." in made["summary"]
    assert "Unreachable: n2" not in made["summary"]
    assert plan("cluster", built(), site_roles=progress(n2=ENDED), **ROLES)["failed_site_roles"] == ""


def test_a_failure_replaces_each_drain_that_would_end_by_itself():
    takes_over = plan(**ROLES)["site_roles"]["takes_over"]
    assert {drain_reasons.HEALTH, drain_reasons.HARDWARE, drain_reasons.NEW} <= set(takes_over)
    assert {drain_reasons.MAINTENANCE, drain_reasons.REMOVAL}.isdisjoint(takes_over)


@pytest.mark.parametrize(
    ("failed", "playbook", "why"),
    [
        (["n1", "login"], "site", None),
        (["head"], "site", "depend on a controller or a file server"),
        (["files"], "add_node", "depend on a controller or a file server"),
        (["n1", "n2"], "site", "no node is left"),
        (["login"], "remove_node", "no node is removed"),
    ],
)
def test_the_run_goes_on_only_without_hosts_that_it_can_spare(failed, playbook, why):
    groups = {"slurm_login": ["login"], "slurm_file_server": ["files"]}
    site = read_site(inventory(groups=groups, **ROLES), None, Report())
    state = progress(**dict.fromkeys(failed, FAILED))(site)
    if why:
        assert why in refusal(lambda: stop_if_needed(site, Request(playbook), state))
    else:
        assert stop_if_needed(site, Request(playbook), state) is None


def test_maintenance_cannot_skip_a_part_of_the_roles():
    asked = {"probes": built(), "run": ("maintain", "n1"), "site_roles": progress(skipped=["mounts"])}
    assert "--skip-tags (n1): maintain.yml resumes a node only after" in refusal(plan, **asked, **ROLES)
    assert plan(**asked, hosts={"n2": ROLES})["errand"]["nodes"] == ["n1"]


def test_a_first_role_may_mount_a_declared_file_system():
    unmounted = {"n2": {"storage": {"paths": {"/scratch": {"mount_point": "/", "type": "ext4"}}}}}
    asked = {"probes": unmounted, "slurm_storage": {"scratch": {"already_mounted": True}}, **ROLES}
    assert "n2" in plan(site_roles=progress(), **asked)["hosts"]
    assert "n2" in plan(site_roles=progress(check_mode=True, n2={"first": None}), **asked)["hosts"]
    for state in (progress(n2={"first": None}), progress(skipped=["site_roles"])):
        assert "(n2): /scratch is missing" in refusal(plan, site_roles=state, **asked)


def test_a_role_may_install_the_gpu_driver():
    asked = {
        "probes": {"n2": with_cards("v100") | {"gpu_error": "no driver"}},
        "stage": "cluster",
        "check_mode": True,
    }
    assert "GPUs (n2)" in refusal(plan, **asked)
    assert "hardware (n2): not known yet" in plan(**asked, **ROLES)["warnings"]

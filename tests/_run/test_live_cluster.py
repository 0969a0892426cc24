"""The checks of both stages, against a cluster that is already built."""

import json
from pathlib import Path

import pytest

from builders import built, hardware, job, plan, refusal, with_cards
from slurmwright._cluster import host_record

T4S = [(0, "Tesla T4"), (1, "Tesla T4")]
WITH_GPUS = {"n1": {"hardware": hardware(T4S)}, "n2": {"hardware": hardware(T4S)}}
THREE = ["n1", "n2", "n3"]


def slurm_conf(made):
    return made["files"][0]["content"]


@pytest.mark.parametrize("stage", ["hosts", "cluster"])
def test_harm_is_refused_in_both_rounds_with_the_jobs_and_the_way(stage):
    probes = built(live={"jobs": job(12, nodes="n2")})
    edit = {"slurm_config": {"SlurmdSpoolDir": "/srv/spool"}}
    text = refusal(plan, stage=stage, probes=probes, **edit)
    assert "to /srv/spool, which would end or strand 12 (ada, running)" in text
    assert "Let the running jobs end" in text
    assert "may end 12" in plan(stage, probes, slurm_allow_job_loss=True, **edit)["warnings"]


def test_the_nodes_speak_for_a_silent_controller():
    probes, edit = built(live={"jobs": None}), {"slurm_config": {"SlurmdSpoolDir": "/srv/spool"}}
    assert plan("cluster", probes, **edit)["change"]["is_guarded"]
    assert "strand 4 (on n2, running)" in refusal(
        plan, probes=probes | {"n2": {"running_jobs": ["4"]}}, **edit
    )
    assert "does not answer" in refusal(plan, probes=probes | {"n2": {"running_jobs": None}}, **edit)
    assert "does not answer" in refusal(plan, probes=probes, down=["n2"], **edit)
    assert "does not answer" in refusal(plan, probes=probes, slurm_cluster_name="other")


def test_a_deleted_file_is_no_change_of_hardware():
    probes = built(WITH_GPUS, {"jobs": job(1, nodes="n1")})
    live = probes["head"]["controller"]
    live["last_good"] = dict(live["files"])
    del live["files"]["gres.conf"]
    assert plan("cluster", probes)["slurmctld"]["must_reconfigure"]


def test_only_nodes_that_can_follow_a_change_are_its_witnesses():
    probes = built(nodes=THREE)
    harmless = plan("cluster", probes, ["n1"], ["n2"], nodes=[*THREE, "n4"])
    restarting = plan("cluster", probes, outside=["n2"], nodes=THREE, slurm_config={"SlurmdPort": 7000})
    assert (harmless["change"]["witnesses"], restarting["change"]["witnesses"]) == (
        ["n2", "n3"],
        ["n1", "n3"],
    )


@pytest.mark.parametrize(
    ("now", "declared", "reason"),
    [
        ({"hardware": hardware(T4S[:1])}, {}, "it shows 1 of its 2 GPUs"),
        ({"hardware": hardware(T4S[:1])}, {"slurm_gpus": [{"Count": 2}]}, "it shows 1 of its 2 GPUs"),
        (
            {"hardware": hardware(T4S[:1])},
            {"slurm_gpus": [{"File": "/dev/nvidia[0-1]"}]},
            "shows /dev/nvidia1",
        ),
        ({"hardware": hardware(T4S, memory_mb=32_000)}, {}, "32000 MB of memory, but had 64200"),
        ({"hardware": hardware(T4S, memory_mb=32_000)}, {"slurm_node": {"RealMemory": "60G"}}, "32000 MB"),
        ({"hardware": hardware(T4S, sockets=1)}, {}, "it shows 20 CPUs, but had 40"),
        ({"hardware": hardware(), "gpu_error": "nvidia-smi fails: no"}, {}, "nvidia-smi fails"),
        (with_cards("v100", reboot_reason="nouveau") | {"hardware": hardware()}, {}, "a reboot is due"),
    ],
)
def test_a_node_that_lost_something_keeps_its_line_and_is_drained(now, declared, reason):
    probes = built(WITH_GPUS, **declared)
    made = plan("cluster", probes | {"n2": now}, **declared)
    assert slurm_conf(made) == probes["head"]["controller"]["files"]["slurm.conf"]
    assert made["record"]["content"] == probes["head"]["controller"]["record"]
    assert list(made["service"]["holds"]) == ["n2"]
    assert reason in made["service"]["holds"]["n2"]
    assert (list(made["slurmd"]), made["verify"]["nodes"]) == (["n1"], ["n1"])


@pytest.mark.parametrize(
    "consent", [{"slurm_accept_hardware": "n2"}, {"hosts": {"n2": {"slurm_gpus": [{"Type": "t4"}]}}}]
)
def test_the_admin_accepts_less(consent):
    live = {"drained": {"n2": "slurmwright: hardware: it shows 1 of its 2 GPUs"}}
    made = plan("cluster", built(WITH_GPUS, live) | {"n2": {"hardware": hardware(T4S[:1])}}, **consent)
    assert "Gres=gpu:t4:1" in slurm_conf(made)
    assert (made["service"]["holds"], made["service"]["admit"]["nodes"]) == ({}, ["n2"])


def test_accepting_hardware_does_not_make_a_cpu_node_of_a_broken_driver():
    broken = {"n2": {"hardware": hardware(), "gpu_error": "nvidia-smi fails"}}
    assert "n2" in plan("cluster", built(WITH_GPUS) | broken, slurm_accept_hardware="n2")["service"]["holds"]


@pytest.mark.parametrize(
    ("reason", "is_admitted"),
    [
        ("slurmwright: new, and not checked yet", True),
        ("slurmwright: hardware: it shows 20 CPUs", True),
        ("slurmwright: health: / is full", False),
        ("slurmwright: maintenance", False),
        ("slurmwright: being removed", False),
        ("new fan", False),
    ],
)
def test_site_yml_lifts_only_its_own_drains(reason, is_admitted):
    made = plan("cluster", built(live={"drained": {"n2": reason}}))
    assert made["service"]["admit"]["nodes"] == ["n2"] * is_admitted


def test_a_drain_by_slurm_is_kept_unless_this_run_changes_that_node():
    probes = built(live={"drained": {"n2": "Low RealMemory"}, "mismatched": ["n2"]})
    assert plan("cluster", probes)["service"]["drains_to_keep"] == {"n2": "Low RealMemory"}
    assert plan("cluster", probes, slurm_node={"RealMemory": 9000})["service"]["drains_to_keep"] == {}


def test_an_admins_reason_comes_back_after_an_interrupted_change_of_format_1():
    probes = built(
        live={"drained": dict.fromkeys(["n1", "n2"], "Low RealMemory"), "mismatched": ["n1", "n2"]}
    )
    probes["head"]["controller"]["unfinished"] = json.loads(
        (Path(__file__).parents[1] / "samples/change-format-1.json").read_text()
    )
    made = plan("cluster", probes)
    assert made["service"]["drains_to_keep"] == {"n2": "new fan"}
    assert made["service"]["admit"]["nodes"] == ["n1"]


def test_a_declared_node_that_was_never_seen_waits_for_its_checks():
    made = plan("cluster", down=["n2"], slurm_node={"CPUs": 4, "RealMemory": 8000})
    assert (list(made["service"]["holds"]), made["service"]["admit"]["nodes"]) == (["n2"], [])


def test_a_removed_node_stays_out_until_it_is_added():
    removed = built(built(), run=("remove_node", "n2"))
    assert "n2" not in slurm_conf(plan("cluster", removed))
    assert "n2" not in plan("hosts", removed)["hosts_block"]
    forgotten = built(removed, nodes=["n1"])
    assert "n2" not in slurm_conf(plan("cluster", forgotten))
    back = plan("cluster", forgotten, run=("add_node", "n2"))
    assert back["service"]["admit"]["nodes"] == ["n2"]
    assert not host_record.load(back["record"]["content"])["n2"].is_removed


def test_a_record_of_format_2_keeps_a_node_out():
    text = (Path(__file__).parents[1] / "samples/hosts-format-2.json").read_text()
    assert "n2" not in slurm_conf(plan("cluster", {"head": {"controller": {"record": text}}}))


def test_a_removed_node_that_is_a_login_host_keeps_its_key():
    options = {"groups": {"slurm_login": ["n2"]}}
    made = plan("hosts", built(**options), run=("remove_node", "n2"), **options)
    assert (made["errand"]["keep_key"], made["hosts"]["n2"]["is_node"]) == (["n2"], False)


def test_a_node_that_has_left_the_inventory_can_still_be_removed():
    probes = built(live={"jobs": job(1, nodes="n2")})
    assert plan("hosts", probes, run=("remove_node", "n2"), nodes=["n1"])["errand"]["drain"]["nodes"] == [
        "n2"
    ]
    # Only until it has waited for them are the node's jobs left out of the rehearsal.
    assert plan("hosts", probes, run=("remove_node", "n2"))["rehearsal"]["leaving_nodes"] == ["n2"]
    assert plan("cluster", probes, run=("remove_node", "n2"))["change"]["rehearsal"]["leaving_nodes"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"run": ("add_node", None)}, "no node is named"),
        ({"run": ("add_node", "n[1:2]")}, "Slurm writes [1-4]"),
        ({"run": ("add_node", "n7")}, "add the host to slurm_compute"),
        ({"run": ("add_node", "n2"), "down": ["n2"]}, "nodes (n2): it cannot be reached"),
        ({"run": ("remove_node", "n22")}, "did you mean n2?"),
        ({"run": ("remove_node", "head")}, "it is a controller, or serves a file system"),
        ({"run": ("remove_node", "ALL")}, "no compute node would be left"),
        ({"run": ("maintain", "")}, "no node is named"),
        ({"run": ("maintain", "n3"), "nodes": THREE}, "it is not in the cluster"),
        ({"run": ("maintain", None), "slurm_maintain_batch": 0}, "slurm_maintain_batch: 0 is not"),
        (
            {"run": ("maintain", None), "slurm_maintain_reboot": "yes", "groups": {"slurm_login": ["n1"]}},
            "slurm_maintain_reboot (n1): it is also a controller, a login host",
        ),
        ({"slurm_accept_hardware": True}, "it takes the names of nodes"),
        ({"slurm_health_mounts": "data"}, "not a plain absolute path"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(options, message):
    assert message in refusal(plan, probes=built(), **options)


@pytest.mark.parametrize("named", ["n[1-2]", "n1, n2", "n2 n1 ", ["n1", "n2"], "slurm_compute", "all", None])
def test_nodes_are_named_as_people_type_them(named):
    assert plan("hosts", built(), run=("maintain", named))["errand"]["nodes"] == ["n1", "n2"]


def test_a_node_outside_the_cluster_is_not_called_unreachable():
    assert "reached" not in refusal(plan, probes=built(), run=("maintain", "n3"), nodes=THREE)
    assert "can be reached" in refusal(plan, probes=built(), run=("maintain", "n2"), down=["n2"])


def test_maintenance_does_not_begin_on_a_node_that_it_could_not_check():
    assert "nodes (n2): its health check is missing" in refusal(
        plan, probes=built() | {"n2": {}}, run=("maintain", None)
    )


@pytest.mark.parametrize(
    ("system", "options", "followers"),
    [
        ("debian13", {}, []),
        ("debian12", {}, ["n1", "n2"]),
        ("debian13", {"slurm_configless": False}, ["n1", "n2"]),
    ],
)
def test_add_node_takes_in_the_other_nodes_only_where_it_must(system, options, followers):
    hosts = {name: {"system": {"id": system}} for name in ("head", *THREE, "never")}
    wider = {"nodes": [*THREE, "never"], "outside": ["n1", "n2", "never"], "run": ("add_node", "n3")}
    assert (
        sorted(plan("followers", built(hosts, **options), **wider, **options).keys() - {"warnings"})
        == followers
    )


def test_a_missing_script_stops_a_change_but_not_a_cluster_that_lives_with_it():
    without_lua = built({"head": {"missing_scripts": ["/etc/slurm/job_submit.lua"]}})
    assert "job_submit.lua is missing" in refusal(
        plan, probes=without_lua, slurm_config={"JobSubmitPlugins": "lua"}
    )
    lacking, config = (
        {"n2": {"missing_scripts": ["/opt/prolog"]}},
        {"slurm_config": {"Prolog": "/opt/prolog"}},
    )
    assert "Prolog (n2): /opt/prolog is missing" in refusal(plan, probes=built() | lacking, **config)
    assert "/opt/prolog is missing" in plan("hosts", built(**config) | lacking, **config)["warnings"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slurm_config": {"AccountingStorageTRES": "gres/gpu"}}, "it needs the accounting database"),
        (
            {"slurm_partitions": {"main": {"TRESBillingWeights": "CPU=1,GRES/gpu=8"}}},
            "does not track gres/gpu",
        ),
        ({"slurm_partitions": {"main": {"TRESBillingWeights": "CPU:1"}}}, "'CPU:1' is not a weight"),
        ({"slurm_config": {"PriorityWeightTRES": "CPUs=9"}}, "does not track cpus"),
    ],
)
def test_the_model_checks_what_the_trial_leaves_out(options, message):
    assert message in refusal(plan, stage="cluster", **options)


def test_a_backup_controller_is_named_to_slurm_and_to_the_nodes():
    options = {"groups": {"slurm_controller": ["head", "spare"]}}
    made = plan("cluster", **options)
    assert [line for line in slurm_conf(made).split() if "ctldHost" in line] == [
        "SlurmctldHost=head(192.0.2.1)",
        "SlurmctldHost=spare(192.0.2.2)",
    ]
    assert made["slurmd"]["n1"]["options"][-1] == "192.0.2.1:6817,192.0.2.2:6817"
    change = options | {"probes": built(**options), "slurm_config": {"KillWait": 5}}
    assert "Add spare to --limit" in refusal(plan, outside=["spare"], **change)
    assert "(spare): it cannot be reached, and would take over" in refusal(plan, down=["spare"], **change)
    assert "(spare): left as it is" in plan(down=["spare"], probes=built(**options), **options)["warnings"]


def test_a_new_controller_cannot_be_listed_before_the_one_that_has_the_cluster():
    probes = {"old": {"slurm": {"config_files": ["/etc/slurm/slurm.conf"]}}}
    assert "List old first" in refusal(plan, probes=probes, groups={"slurm_controller": ["head", "old"]})


@pytest.mark.parametrize("stage", ["rotation", "hosts"])
def test_no_new_key_cuts_off_a_job(stage):
    options = {"probes": built(live={"jobs": job(9, nodes="n2")}), "slurm_munge_key": "a" * 64}
    assert "munge key (n2): a new key would cut off" in refusal(plan, stage=stage, down=["n2"], **options)
    assert "n2" in plan(stage, down=["n1"], **options)["hosts"]


def test_the_sites_own_health_check_replaces_ours():
    made = plan("cluster", slurm_config={"HealthCheckProgram": "/usr/sbin/nhc"})
    assert "HealthCheckInterval" not in slurm_conf(made)
    assert not made["health"]["n1"]["checks"]

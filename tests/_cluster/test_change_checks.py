"""What the roles are told of a change: whether to rehearse it, on which files, and how to go back."""

import pytest

from builders import built, inventory, job, plan, refusal
from slurmwright._base.faults import Report
from slurmwright._cluster.change_checks import scripts_to_probe
from slurmwright._run.read_site import read_site

EDIT = {"slurm_config": {"KillWait": 5}}
SPARE = {"groups": {"slurm_controller": ["head", "spare"]}}
WAIT = "Keep the old setting until these jobs have run, or change them with scontrol update JobId=ID."
FOLDER = "/var/lib/slurm/slurmctld"


def change(probes=None, **options):
    return plan("cluster", probes or built(), **options)["change"]


def files(**options):
    return built(**options)["head"]["controller"]["files"]


def unfinished(old):
    return {"unfinished": {"id": "a", "files": old, "witnesses": {}, "drained": {}, "state": None}}


def kill_waits(sets):
    return [each["slurm.conf"].partition("KillWait=")[2].partition("\n")[0] for each in sets]


def test_a_cluster_that_is_right_is_neither_rehearsed_nor_guarded():
    made = change()
    assert made.pop("rehearsal")["old"] == []
    assert made == {
        **{"heading": "Plan for Slurm 24.11:", "lines": [], "at_risk": "", "must_rehearse": False},
        **{
            "dropped_partitions": [],
            "has_hazards": False,
            "needs_test_job": [],
            "is_guarded": False,
            "witnesses": [],
            "state": None,
        },
    }


def test_an_edit_is_rehearsed_from_the_live_files_to_the_new():
    made = plan("cluster", built() | {"n1": {"running_jobs": ["4"]}}, **EDIT)
    assert [made["change"][key] for key in ("must_rehearse", "is_guarded", "witnesses")] == [
        True,
        True,
        ["n1", "n2"],
    ]
    rehearsal = made["change"]["rehearsal"]
    assert kill_waits([*rehearsal.pop("old"), rehearsal["new"]]) == ["", "5"]
    # The trial would write to the real one of these through a link, if it had none of its own.
    assert rehearsal.pop("new").keys() == {"slurm.conf", "gres.conf", "cgroup.conf"}
    assert rehearsal == {
        **{
            "groups": {"old": {}, "new": {}},
            "announcement": made["slurmctld"]["announcement"],
            "reloads": True,
            "new_programs": None,
            "state_folder": FOLDER,
            "safe_way": WAIT,
        },
        **{"associations": None, "reservations": None, "jobs_on_nodes": {}, "leaving_nodes": []},
        **{"cancels_waiting_jobs": False, "may_lose_jobs": False},
    }


def test_the_rehearsal_has_the_accounts_the_reservations_and_the_sites_own_files():
    own = dict.fromkeys(["/etc/slurm/notes", "/etc/slurm/more/notes"], __file__)
    course = {"course": {"Nodes": "n1", "Users": "root", "Duration": "60"}}
    options = {"slurm_files": own, "slurm_reservations": course, "slurm_accounting": True}
    rehearsal = change(slurm_allow_job_loss=True, **options)["rehearsal"]
    assert rehearsal["new"].keys() == {"slurm.conf", "gres.conf", "cgroup.conf", "without_database", "notes"}
    assert (rehearsal["associations"]["cluster"], list(rehearsal["reservations"]["wanted"])) == (
        "cluster",
        ["course"],
    )
    assert rehearsal["may_lose_jobs"]


def test_each_set_of_files_that_slurmctld_may_run_on_is_an_old_side_once():
    first, second = (files(slurm_config={"KillWait": seconds}) for seconds in (1, 2))
    for last_good, expected in ((second, ["1", "", "2"]), (first, ["1", ""])):
        probes = built(live=unfinished(first) | {"last_good": last_good})
        assert kill_waits(change(probes)["rehearsal"]["old"]) == expected


def test_files_that_the_nodes_were_never_told_of_are_still_a_change():
    assert change(built(live={"announced": None}))["lines"][0] == "Finish what an earlier run began."
    assert change(built(live=unfinished(files())))["is_guarded"]
    assert "Finish" not in change(**EDIT)["lines"][0]


def test_an_included_file_is_part_of_the_live_files():
    live = files()
    live["slurm.conf"] += "Include more.conf\n"
    probes = built(live={"files": live, "includes": {"more.conf": "PartitionName=extra Nodes=n1\n"}})
    assert change(probes)["dropped_partitions"] == ["extra"]


@pytest.mark.parametrize(
    ("live", "playbook", "must_rehearse"), [({"jobs": None}, "site", True), ({}, "restore", False)]
)
def test_state_that_no_controller_vouches_for_must_hold_the_jobs_on_the_nodes(live, playbook, must_rehearse):
    made = change(
        built(live=live) | {name: {"running_jobs": ["4"]} for name in ("n1", "n2")}, run=(playbook, None)
    )
    assert (made["must_rehearse"], made["rehearsal"]["jobs_on_nodes"]) == (must_rehearse, {"4": "n[1-2]"})


def test_a_run_that_leaves_the_controller_out_changes_and_rehearses_nothing():
    assert not change(built(live={"jobs": None}), outside=["head"])["must_rehearse"]
    for options in (
        {"probes": built(**SPARE)} | EDIT,
        {"probes": built(live=unfinished(files(**SPARE)), **SPARE)},
    ):
        text = refusal(plan, stage="cluster", outside=["head", "spare"], **SPARE, **options)
        assert "- --limit: Slurm's configuration has to change, but the controller is left out." in text
        assert "Add head,spare to --limit." in text


def test_a_backup_controller_that_is_away_stops_only_a_change():
    assert not change(built(**SPARE), down=["spare"], **SPARE)["is_guarded"]
    text = refusal(plan, stage="cluster", probes=built(**SPARE), down=["spare"], **SPARE, **EDIT)
    assert "- backup controller (spare): it cannot be reached, and would take over" in text
    assert "take it out of slurm_controller" in text


def test_the_safe_way_fits_what_goes():
    probes = built(slurm_partitions={"main": {}, "a": {}, "b": {}})
    assert change(probes, nodes=["n1"])["rehearsal"]["safe_way"] == (
        f"{WAIT} To empty a partition, keep it in slurm_partitions, as a: {{State: DRAIN}}. "
        "To take n2 out, use playbooks/remove_node.yml, which waits for jobs."
    )
    early = plan("hosts", built(), run=("remove_node", "n2"), slurm_kill_jobs=True)["rehearsal"]
    assert (early["safe_way"], early["leaving_nodes"], early["cancels_waiting_jobs"]) == (WAIT, ["n2"], True)


def test_a_written_rule_is_looked_at_again_and_an_accepted_loss_is_named():
    edit = {"slurm_config": {"SlurmdSpoolDir": "/srv/spool"}}
    assert change(**edit)["has_hazards"]
    made = plan("cluster", built(live={"jobs": job(1, nodes="n1")}), slurm_allow_job_loss=True, **edit)
    assert made["change"]["at_risk"] == "1 (ada, running)"
    assert "slurm_allow_job_loss: this run may end 1 (ada, running)." in made["warnings"]


@pytest.mark.parametrize(
    ("options", "after"),
    [
        (EDIT, None),
        ({"slurm_cluster_name": "gpu"}, {"folder": FOLDER, "cluster_name": "gpu"}),
        (
            {"slurm_config": {"StateSaveLocation": "/srv/state"}},
            {"folder": "/srv/state", "cluster_name": "cluster"},
        ),
    ],
)
def test_the_state_moves_with_its_folder_or_the_clusters_name_after_an_interrupted_run_too(options, after):
    move = after and {"before": {"folder": FOLDER, "cluster_name": "cluster"}, "after": after}
    assert change(**options)["state"] == move
    assert change(built(live=unfinished(files()), **options), **options)["state"] == move


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"slurm_job_tmpdir": False}, {"slurm_job_tmpdir": True}),
        ({}, {"slurm_files": {"/etc/slurm/notes": __file__}}),
    ],
)
def test_jobs_cannot_come_to_need_files_that_a_limited_run_would_not_install(old, new):
    text = refusal(plan, stage="cluster", probes=built(**old), outside=["n2"], **new)
    assert "- slurm_job_tmpdir, slurm_pyxis_package or slurm_files (n2): jobs are about to need" in text
    assert "Run site.yml once with no --limit." in text
    assert change(built(**old), down=["n2"], **new)["is_guarded"]
    assert change(built(**new), outside=["n2"], **new, **EDIT)["is_guarded"]
    assert change(built(**new), outside=["n2"], **old)["is_guarded"]


def test_a_node_that_the_run_leaves_alone_is_a_witness_unless_it_would_need_a_restart():
    assert change(outside=["n2"], **EDIT)["witnesses"] == ["n1", "n2"]
    assert change(outside=["n2"], slurm_config={"SlurmdPort": 7000})["witnesses"] == ["n1"]


def test_a_new_port_is_refused_for_the_jobs_of_a_node_that_the_run_leaves_alone():
    options = {"probes": built(live={"jobs": job(1, nodes="n2")}), "slurm_config": {"SlurmdPort": 7000}}
    assert change(**options)["at_risk"] == ""
    assert "Bring n2 into the run" in refusal(change, outside=["n2"], **options)


def test_the_probe_looks_for_the_scripts_that_the_run_does_not_install():
    named = {"Prolog": "/opt/prolog", "Epilog": "/etc/slurm/epilog", "MailProg": "/opt/mail"}
    given = inventory(slurm_config=named, slurm_files={"/etc/slurm/epilog": __file__})
    assert scripts_to_probe(read_site(given, None, Report())) == ["/opt/prolog", "/opt/mail"]


def test_a_missing_script_is_refused_only_where_it_runs_and_when_it_is_new_to_a_live_cluster():
    prolog = {"slurm_config": {"Prolog": "/opt/prolog"}}
    lacking = {"n2": {"missing_scripts": ["/opt/prolog"]}, "head": {"missing_scripts": ["/opt/prolog"]}}
    fault = "slurm_config.Prolog (n2): /opt/prolog is missing or cannot be run."
    assert f"- {fault}\n  Fix: Install it first" in refusal(
        plan, probes=built(lacking) | {"n2": lacking["n2"]}, **prolog
    )
    assert fault in plan("hosts", lacking, **prolog)["warnings"]
    assert fault in plan("hosts", built(lacking, **prolog) | {"n2": lacking["n2"]}, **prolog)["warnings"]
    assert plan("hosts", built(), **prolog)["warnings"] == ""


@pytest.mark.parametrize(
    ("present", "before", "after", "leavers"),
    [
        (["ada", "bob", "local"], "ada,bob,local", "ada,local", ["Take bob out of the group nlp."]),
        ([], "", "ada", []),
    ],
)
def test_someone_who_leaves_a_group_is_in_the_plan_and_the_rehearsal(present, before, after, leavers):
    people = {
        "slurm_groups": {"nlp": {"gid": 3000}},
        "slurm_users": {"ada": {"uid": 2001, "groups": ["nlp"]}, "bob": {"uid": 2002}},
    }
    probes = built({"head": {"members": {"nlp": present}}}, **people)
    first, second = plan(probes=probes, **people), change(probes, **people)
    assert first["lines"] == leavers
    assert bool(first["rehearsal"]) == second["must_rehearse"] == bool(leavers)
    assert second["rehearsal"]["groups"] == {
        "old": {"nlp": f"nlp:x:3000:{before}"},
        "new": {"nlp": f"nlp:x:3000:{after}"},
    }

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import built, inventory, job, plan, probe, refusal
from slurmwright._base import release
from slurmwright._base.faults import Report
from slurmwright._base.release import Release
from slurmwright._cluster.run_options import Request
from slurmwright._cluster.survey import take_survey
from slurmwright._run.read_site import read_site
from slurmwright._run.upgrade import plan_upgrade
from slurmwright._slurm import drain_reasons

OLD, NEW = "24.11.5-4", "26.05.5-1"
ASKED = {"slurm_repository": {"version": "26.05"}}
UPGRADE = ("upgrade", None)
HOSTS = ("head", "n1", "n2", "n3")
NODES = {"nodes": HOSTS[1:]}


def installed(version=OLD, **more):
    return {"slurm": {"version": version, "packaging": "debian"} | more}


def cluster(probes=None, live=None, version=OLD, **options):
    hosts = [*HOSTS, *(host for group in options.get("groups", {}).values() for host in group)]
    own = {host: installed(version) | (probes or {}).get(host, {}) for host in hosts}
    made = built({host: installed(version) for host in hosts}, live, **NODES, **options)
    return {host: made[host] | own[host] for host in hosts}


def packages(version=NEW, **overrides):
    found = {"version": version, "installs": {"slurmd": version}, "removes": [], "plugins": []}
    return found | {"old_steps": [], "node_versions": {}, "faults": []} | overrides


def steps(probes=None, fetched=None, down=(), **options):
    report, given = Report(), inventory(**NODES, **ASKED, **options)
    site, probes = read_site(given, None, report), probes or cluster()
    reached = [host for host in site.members if host not in down]
    results = {
        host: probe(host, n, probes[host]) for n, host in enumerate(site.members, 1) if host in reached
    }
    site, survey = take_survey(site, Request("upgrade"), results, set(site.members), report)
    found = {host: packages() for host in reached} | (fetched or {})
    return plan_upgrade(site, survey, found, report)["upgrade"]


def refused(probes, **options):
    return refusal(plan, probes=probes, run=UPGRADE, **NODES, **options)


def summary(probes, **options):
    return "\n".join(plan("cluster", probes, **NODES, **options)["summary"])


@given(st.sampled_from(release.KNOWN), st.sampled_from(release.KNOWN))
def test_the_named_steps_are_each_allowed_and_none_is_spare(one, other):
    old, new = sorted([one, other])
    way = [old, *release.steps_between(old, new), new]
    assert all(map(release.can_serve, way[1:], way))
    assert not any(map(release.can_serve, way[2:], way))


def test_a_step_that_is_too_long_names_the_releases_between():
    assert release.steps_between(Release(22, 5), Release(26, 5)) == [(23, 11), (25, 5)]
    message = refused(cluster(version="22.05.8-4"), slurm_repository={"version": "24.11"})
    assert "does not allow the step from 22.05 to 24.11.\n  Fix: Upgrade every host to 23.11 first" in message


def test_site_keeps_the_installed_slurm_and_says_what_is_owed():
    assert f"An upgrade is owed: Slurm {OLD} to 26.05 on head,n[1-3]." in summary(cluster(), **ASKED)
    assert "owed" not in summary(cluster())


def test_a_newer_patch_in_the_controllers_lists_is_owed_by_the_hosts_that_lack_it():
    patched = f"{OLD}+deb13u1"
    probes = cluster({"head": installed(newer_version=patched), "n3": installed(patched)})
    assert f"Slurm {OLD} to {patched} on head,n[1-2]." in summary(probes)


def test_a_newer_release_that_the_inventory_does_not_ask_for_is_not_owed():
    assert "owed" not in summary(cluster({"head": installed(newer_version=NEW)}))


def test_a_broken_apt_is_reported_and_stops_no_run():
    probes = cluster({"head": installed(newer_version="")})
    assert "not known whether a patch is owed" in plan(probes=probes, **NODES)["warnings"]


def test_site_keeps_debians_names_until_the_upgrade():
    asked = {"slurm_repository": {"version": "24.11", "names": "smd"}}
    held = [
        plan(probes=cluster(), run=run, **NODES, **asked)["hosts"]["n1"]["packages"]["held"]
        for run in (("site", None), UPGRADE)
    ]
    assert ["slurmd" in names for names in held] == [True, False]
    assert "slurm-smd-slurmd" in held[1]


@pytest.mark.parametrize(
    ("probes", "options", "expected"),
    [
        (cluster(live={"jobs": None}), {}, "slurmctld does not answer"),
        (cluster({"n2": installed(None, packaging=None)}), {}, "Slurm (n2): it is not installed"),
        (cluster({"n2": installed(is_being_swapped=True)}), {}, "Run upgrade.yml without --check"),
        (cluster(), {"outside": ["head"]}, "the controllers are upgraded together"),
        (cluster(), {"slurm_config": {"GetEnvTimeout": 5}}, "GetEnvTimeout"),
        (
            cluster(slurm_config={"SlurmctldParameters": "reconfig_on_restart"}),
            {},
            "with reconfig_on_restart",
        ),
        (
            cluster({"n1": {"slurm": {"version": OLD, "packaging": "source"}}}),
            {},
            "overwrite its build in /usr",
        ),
    ],
)
def test_refusals_before_anything_is_fetched(probes, options, expected):
    assert expected in refused(probes, **ASKED, **options)


def test_no_slurm_goes_back_a_release():
    assert "Slurm cannot go back" in refused(cluster(version=NEW), slurm_repository={"version": "24.11"})


@pytest.mark.parametrize(
    ("fetched", "expected"),
    [
        ({"n1": packages(faults=[["no room", "Make room."]])}, "Slurm (n1): no room.\n  Fix: Make room."),
        ({"n1": packages(OLD, installs={})}, f"the newest on offer is {OLD}"),
        ({"n1": packages(old_steps=["7"])}, "job 7 still runs on the Slurm from before the last upgrade"),
        ({"head": packages(node_versions={"gone": "23.11.4"})}, "a 26.05 controller cannot serve its 23.11"),
        ({"head": packages(plugins=["select_cons_tres"])}, "the plugin mpi/pmix is not installed"),
    ],
)
def test_refusals_once_the_packages_are_known(fetched, expected):
    assert expected in refusal(steps, fetched=fetched)


def test_a_change_that_is_not_live_is_refused():
    assert "Run site.yml first" in refusal(steps, slurm_config={"KillWait": 31})


def test_empty_nodes_go_first_and_login_hosts_last():
    groups = {"slurm_login": ["front"]}
    made = steps(
        cluster({"n1": {"running_jobs": ["7"]}}, {"jobs": job(7, nodes="n1")}, groups=groups), groups=groups
    )
    assert (made["controllers"], made["nodes"], made["others"]) == (["head"], ["n2", "n3", "n1"], ["front"])
    assert made["batches"] == [1, 1]
    assert [daemon["name"] for daemon in made["swaps"]["n1"]["daemons"]] == ["slurmd"]
    assert made["swaps"]["front"]["daemons"] == []


def test_a_node_that_is_away_is_drained_only_by_the_run_that_swaps_the_controller():
    assert steps(down=["n2"])["away"] == ["n2"]
    probes = cluster({"head": installed(NEW)})
    assert steps(probes, {"head": packages(installs={})}, down=["n2"])["away"] == []


def test_nodes_that_were_drained_before():
    drained = {"n1": "new fan", "n2": f"{drain_reasons.HEALTH}disk", "n3": drain_reasons.UPGRADE}
    made = steps(cluster(live={"drained": drained}), {"n3": packages(installs={})})
    assert (made["nodes"], made["admit"]["nodes"], list(made["swaps"])) == (
        ["n3", "n1"],
        ["n3"],
        ["head", "n1"],
    )
    assert made["left"] == [
        "Left as it is (n2): it is drained for a fault. Run upgrade.yml again when it is repaired."
    ]


@pytest.mark.parametrize(("own", "is_admitted"), [(OLD, False), (NEW, True)])
@pytest.mark.parametrize("reason", [drain_reasons.UPGRADE, drain_reasons.BEHIND])
def test_site_resumes_a_node_only_once_it_has_followed_the_controller(reason, own, is_admitted):
    probes = cluster({"n1": installed(own)}, {"drained": {"n1": reason}}, version=NEW)
    made = plan("cluster", probes, **NODES, **ASKED)
    assert made["service"]["admit"]["nodes"] == ["n1"] * is_admitted
    assert ("stays drained until playbooks/upgrade.yml" in made["warnings"]) != is_admitted


def test_site_resumes_the_nodes_of_an_upgrade_that_went_back():
    probes = cluster(live={"drained": {"n1": drain_reasons.UPGRADE}})
    assert plan("cluster", probes, **NODES, **ASKED)["service"]["admit"]["nodes"] == ["n1"]


def test_site_is_refused_while_a_swap_is_open():
    probes = cluster({"head": installed(is_being_swapped=True)})
    assert "Run playbooks/upgrade.yml, which finishes" in refusal(plan, probes=probes, **NODES, **ASKED)


def test_site_starts_no_old_backup_controller_on_new_state():
    groups = {"slurm_controller": ["head", "spare"]}
    probes = cluster({"spare": installed(OLD)}, version=NEW, groups=groups)
    message = refusal(plan, probes=probes, groups=groups, **NODES, **ASKED)
    assert "Slurm (spare): this backup controller could not read" in message


@pytest.mark.parametrize(
    ("version", "is_named"), [("25.11.3-1", True), ("25.11.4-2", True), ("25.11.5-1", False)]
)
def test_the_patches_that_cannot_reconfigure_are_named(version, is_named):
    assert ("25.11.5 or later" in plan(probes=cluster(version=version), **NODES)["warnings"]) == is_named


@pytest.mark.parametrize(("version", "name"), [("23.02.8-1", "libpmix-dev"), ("23.11.4-1", "libpmix2t64")])
def test_slurm_before_23_11_gets_the_library_that_it_opens(version, name):
    made = plan(probes=cluster(version=version), slurm_repository={"version": version[:5]}, **NODES)
    assert made["hosts"]["n1"]["packages"]["libraries"] == [name]


@pytest.mark.parametrize(
    ("key", "value", "before", "first"),
    [
        ("TLSType", "tls/s2n", "23.11", "24.05"),
        ("MaxPurgeLimit", 9, "25.05", "25.11"),
        ("DisableRollups", True, "25.11", "26.05"),
    ],
)
def test_slurmdbds_newer_keys_are_taken_from_their_release_on(key, value, before, first):
    options = {"slurm_accounting": True, "slurm_dbd_config": {key: value}}
    assert f"{key}=" in plan(slurm_repository={"version": first}, **options)["database"]["config"]
    assert key in refusal(plan, slurm_repository={"version": before}, **options)


@pytest.mark.parametrize(("count", "is_named"), [(28, False), (29, True)])
def test_more_gpus_than_22_05_can_fence_are_named(count, is_named):
    probes = {host: installed("22.05.8-4") for host in ("head", "n1", "n2")}
    for host in ("n1", "n2"):
        probes[host] |= {"nvidia_devices": [f"/dev/nvidia{minor}" for minor in range(count)]}
    made = plan("cluster", probes, slurm_gpus=[{"File": f"/dev/nvidia[0-{count - 1}]"}])
    assert ("may let a job open every GPU" in made["warnings"]) == is_named

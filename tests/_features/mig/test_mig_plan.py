import pytest

from builders import built, job, on_system, plan, refusal, with_gpus
from slurmwright._slurm import drain_reasons
from slurmwright._slurm.mig import read_layout

NO_PLUGIN = {"slurm": {"has_nvml_plugin": False}}
A100 = "NVIDIA A100-SXM4-40GB"
HALVES = ["3g.20gb", "3g.20gb"]
ASKED = {"hosts": {"n1": {"slurm_mig": {0: HALVES}}}}
WHOLE = with_gpus((0, A100), (1, A100))
STATE = {"wanted": {"0000:01:00": HALVES}, "is_due": True, "refusal": None, "failure": None}
DUE = WHOLE | {"mig": STATE}
MADE = with_gpus((0, A100, {"mig": True, "slices": HALVES}), (1, A100)) | {"mig": STATE | {"is_due": False}}


@pytest.mark.parametrize(
    "typed",
    [
        {0: HALVES},
        {"0": "3g.20gb, 3G.20GB"},
        {" 00": ["MIG 3g.20gb", "MIG 3g.20gb"]},
        {0: {"3g.20gb": "2", "1g.5gb": 0}},
        "{0: [3g.20gb, 3g.20gb]}",
    ],
)
def test_a_layout_as_people_type_it(typed):
    assert read_layout(typed) == {"0": HALVES}


def test_off():
    assert (read_layout(False), read_layout([]), read_layout({"ALL": False, 1: None})) == (
        {},
        {},
        {"all": [], "1": []},
    )


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"slurm_mig": HALVES}, "does not say which card"),
        ({"slurm_mig": True}, "does not say which card"),
        ({"slurm_mig": {"gpu0": HALVES}}, "not a card's number"),
        ({"slurm_mig": {0: HALVES, "0": []}}, "given twice"),
        ({"slurm_mig": {0: [9, 9]}}, "'9' is not a MIG profile"),
        ({"slurm_mig": {0: ["1g.5gb+me"]}}, "with no suffix"),
        ({"slurm_mig": {0: ["1g.5gb"] * 8}}, "7 slices at most"),
        ({"slurm_mig": {0: {"1g.5gb": 10**9}}}, "from 0 to 7"),
        ({"slurm_mig": {0: HALVES}, "slurm_gpus": []}, "NVML must find the slices"),
        ({"slurm_mig": {0: HALVES}, "slurm_gpus": [{"File": "/dev/nvidia1"}]}, "NVML must find the slices"),
    ],
)
def test_a_bad_layout_is_refused_with_no_host(variables, words):
    assert words in refusal(**variables)


@pytest.mark.parametrize(
    ("probes", "words"),
    [
        ({}, "the node has no NVIDIA card"),
        ({"n1": WHOLE | {"mig": STATE | {"refusal": "they do not fit"}}}, "slurm_mig (n1): they do not fit"),
        (on_system("debian12", {"n1": DUE | NO_PLUGIN}), "MIG needs Slurm's NVML plugin"),
        (
            on_system("debian12", {"n1": WHOLE | NO_PLUGIN | {"mig": STATE | {"refusal": "no profile"}}}),
            "MIG needs Slurm's NVML plugin",
        ),
    ],
)
def test_what_the_node_cannot_do_is_refused_before_any_change(probes, words):
    assert words in refusal(plan, probes=probes, **ASKED)


def test_the_plugin_is_installed_on_debian_13_where_it_can_be_used():
    bare = {"n1": DUE | NO_PLUGIN, "n2": WHOLE | NO_PLUGIN}
    hosts = plan(probes=bare, **ASKED)["hosts"]
    assert [hosts[host]["nvml_plugin"] for host in ("head", "n1", "n2")] == [
        None,
        *({"component": "contrib", "is_needed": needed} for needed in (True, False)),
    ]
    assert plan(probes=bare, slurm_gres=[{"AutoDetect": "off"}])["hosts"]["n2"]["nvml_plugin"] is None


def cluster_with(n1, **live):
    return built({"n1": WHOLE}, live) | {"n1": n1}


def test_an_empty_node_is_drained_and_its_new_layout_is_rehearsed_first():
    made = plan(probes=cluster_with(DUE), **ASKED)
    assert made["mig_drains"]["reasons"] == {"n1": drain_reasons.MIG}
    assert made["hosts"]["n1"]["mig"] == {"layout": {"0": HALVES}, "is_due": True}
    assert "Make the card 0000:01:00 3g.20gb, 3g.20gb on n1 (slurm_mig)." in made["lines"]
    assert "Gres=gpu:a100:1,gpu:3g.20gb:2" in made["rehearsal"]["new"]["slurm.conf"]
    assert made["rehearsal"]["new"]["gres.conf"].count("Type=3g.20gb File=") == 2


def test_once_sliced_it_is_tested_and_resumed():
    made = plan("cluster", cluster_with(MADE, drained={"n1": drain_reasons.MIG}), **ASKED)
    assert (made["service"]["admit"]["nodes"], made["service"]["holds"]) == (["n1"], {})
    assert [card["slices"] for card in made["health"]["n1"]["checks"]["cards"]] == [2, 0]


@pytest.mark.parametrize("drained", [{}, {"n1": drain_reasons.MIG}])
@pytest.mark.parametrize("jobs", [job(1, nodes="n1"), None])
def test_a_node_that_may_have_jobs_keeps_its_lines_and_stays_drained(jobs, drained):
    probes = cluster_with(DUE, jobs=jobs, drained=drained)
    early, late = (plan(stage, probes, **ASKED) for stage in ("hosts", "cluster"))
    assert (early["mig_drains"]["reasons"], early["hosts"]["n1"]["mig"]["is_due"]) == ({}, False)
    assert "Drain n1. A run after the last job there makes the card 0000:01:00 3g" in " ".join(early["lines"])
    assert late["service"]["holds"] | drained == {"n1": drain_reasons.MIG}
    assert (late["service"]["admit"]["nodes"], late["change"]["lines"]) == ([], [])


def test_a_failure_keeps_the_node_out_with_its_cause():
    failed = WHOLE | {"mig": STATE | {"failure": "it needs a reboot"}}
    holds = plan("cluster", cluster_with(failed), **ASKED)["service"]["holds"]
    assert holds == {"n1": f"{drain_reasons.HARDWARE}its MIG slices could not be made: it needs a reboot"}
    assert "it needs a reboot" in refusal(plan, stage="cluster", probes={"n1": failed}, **ASKED)


def test_a_node_that_has_lost_a_card_is_not_sliced():
    made = plan(probes=cluster_with(with_gpus((1, A100)) | {"mig": STATE}), **ASKED)
    assert (made["mig_drains"]["reasons"], made["hosts"]["n1"]["mig"]) == ({}, None)

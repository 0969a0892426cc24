import pytest

from builders import built, plan, refusal, with_gpus
from slurmwright._features.burn_in.verdict import judge
from slurmwright._slurm.drain_reasons import BURN_IN, FAILED_BURN_IN


def node(*speeds, name="A100", all_reduce=None):
    results = {f"gpu{number}": {"name": name, "speed": speed} for number, speed in enumerate(speeds)}
    return results | ({"all-reduce": {"name": f"2 x {name}", "speed": all_reduce}} if all_reduce else {})


@pytest.mark.parametrize(
    ("measured", "reasons"),
    [
        ({"n1": node(100, 91), "n2": node(100, 104)}, {}),
        ({"n1": node(100, 89), "n2": node(100, 104)}, {"n1": "gpu1 is slow: 89% of its peers"}),
        ({"n1": node(50), "n2": node(100)}, {"n1": "gpu0 is slow: 50% of its peers"}),
        ({"n1": node(100), "n2": node(100), "n3": node(300)}, {}),
        ({"n1": node(10, name="T4"), "n2": node(100)}, {}),
        ({"n1": node(9, 9, all_reduce=81), "n2": node(9, 9, all_reduce=100)}, {}),
        (
            {"n1": node(9, 9, all_reduce=79), "n2": node(9, 9, all_reduce=100)},
            {"n1": "all-reduce is slow: 79% of its peers"},
        ),
        ({"n1": {"gpu0": {"error": 'a "wrong" result'}}}, {"n1": "gpu0: a 'wrong' result"}),
        ({"n1": {}}, {"n1": "it shows no GPU"}),
    ],
)
def test_each_is_judged_against_its_own_kind(measured, reasons):
    assert judge(measured)["reasons"] == {name: FAILED_BURN_IN + why for name, why in reasons.items()}


def test_what_could_not_be_compared_or_run_is_said():
    assert judge({"n1": node(1234.5)})["lines"] == [
        "n1 gpu0 (A100): 1,234.5 GFLOPS, no peer to compare it with",
        "n1: no all-reduce, which needs two whole cards",
    ]


def test_it_resumes_only_its_own_drain_and_spares_a_display_card():
    cards = with_gpus((0, "Tesla T4"), (1, "DGX Display")) | {"settled": {"health_check": "x"}}
    made = plan(probes=built({"n1": cards}), run=("burn_in", "n1"))
    assert (made["errand"]["admit"]["lifts"], made["burn_in"]["ignored_cards"]) == (
        [BURN_IN],
        {"n1": ["0000:02:00"]},
    )
    assert not FAILED_BURN_IN.startswith(BURN_IN)


@pytest.mark.parametrize(("nodes", "words"), [(None, "no node is named"), ("n2", "it has no NVIDIA GPU")])
def test_it_takes_only_gpu_nodes_that_are_named(nodes, words):
    assert words in refusal(plan, probes=built(), run=("burn_in", nodes))

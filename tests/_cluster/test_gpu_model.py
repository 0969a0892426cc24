"""What gres.conf says of detected cards, for new clusters and for those that have run jobs."""

import json

import pytest

from builders import built, job, on_system, plan, refusal, with_gpus
from slurmwright._cluster import host_record

NO_PLUGIN = {"slurm": {"has_nvml_plugin": False}}
A100, A100_80, H100 = "NVIDIA A100-SXM4-40GB", "NVIDIA A100-SXM4-80GB", "NVIDIA H100 80GB HBM3"
FLAG = "Flags=nvidia_gpu_env"
CROSSED = with_gpus((1, A100), (0, A100))
OWN_SLICES = {"mig": True, "slices": ["1g.5gb", "3g.20gb"]}


def text_of(made, name):
    return next(file["content"] for file in made["files"] if file["path"].endswith(name))


def gres(made, node="n1"):
    """The node's Gres=, and then its lines. The tests keep the two nodes unlike."""
    line = next(
        line for line in text_of(made, "slurm.conf").splitlines() if line.startswith(f"NodeName={node} ")
    )
    lines = [
        each.partition(" ")[2] for each in text_of(made, "gres.conf").splitlines() if f"={node} " in each
    ]
    return [line.partition("Gres=")[2], *lines]


def new(n1, **options):
    return gres(plan("cluster", {"n1": n1}, **options))


def test_nvml_is_used_where_it_finds_every_card_and_the_lines_have_its_order():
    assert new(CROSSED) == [
        "gpu:a100:2",
        f"Name=gpu Type=a100 {FLAG} File=/dev/nvidia[1,0]",
        "AutoDetect=nvml",
    ]


def test_without_the_plugin_the_lines_have_the_order_of_the_devices():
    lines = new(with_gpus((1, A100), (0, A100), has_plugin=False))
    assert lines == ["gpu:a100:2", f"Name=gpu Type=a100 {FLAG} File=/dev/nvidia[0-1]"]


@pytest.mark.parametrize(
    ("cards", "line"),
    [
        # NVML does not know this type.
        (
            [(0, "NVIDIA GeForce RTX 4090", {"sockets": [1]})],
            f"Type=rtx4090 {FLAG} Cores=10-19 File=/dev/nvidia0",
        ),
        # Slurm would drain the node.
        ([(0, A100, {"fills_sockets": False})], f"Type=a100 {FLAG} Cores=0-9 File=/dev/./nvidia0"),
        ([(0, A100, {"sockets": []})], f"Type=a100 {FLAG} File=/dev/./nvidia0"),
        # Its links would go by other numbers than Slurm's.
        ([(1, "DGX Display"), (0, A100, {"sockets": [0, 1]})], f"Type=a100 {FLAG} File=/dev/./nvidia0"),
    ],
)
def test_elsewhere_we_write_whole_sockets_and_nvml_only_counts_the_use(cards, line):
    assert new(with_gpus(*cards))[1:] == [f"Name=gpu {line}", "AutoDetect=nvml"]


def test_smaller_sockets_that_the_admin_declares_let_nvml_in():
    half = with_gpus((0, A100, {"fills_sockets": False}))
    layout = {"slurm_node": {"Sockets": 4, "CoresPerSocket": 5}}
    assert new(half, **layout)[1] == f"Name=gpu Type=a100 {FLAG} File=/dev/./nvidia0"
    assert "/./" not in new(half, **layout, slurm_config={"SlurmdParameters": "l3cache_as_socket"})[1]


@pytest.mark.parametrize(
    ("declared", "lines"),
    [
        ({"slurm_gpus": [{"File": "/dev/nvidia0"}]}, [f"Name=gpu {FLAG} File=/dev/nvidia0"]),
        (
            {"slurm_gpus": [{"File": "/dev/nvidia0", "Flags": "no_gpu_env"}]},
            ["Name=gpu Flags=no_gpu_env File=/dev/nvidia0"],
        ),
        ({"slurm_gpus": [{"File": "/dev/dri/renderD128"}]}, ["Name=gpu File=/dev/dri/renderD128"]),
        (
            {"slurm_gres": [{"AutoDetect": "off"}]},
            ["Name=gpu Type=a100 File=/dev/nvidia[0-1]", "AutoDetect=off"],
        ),
    ],
)
def test_lines_that_the_admin_writes_stay_the_admins(declared, lines):
    assert new(CROSSED, hosts={"n1": declared})[1:] == lines


def types(made):
    return [gres(made, node)[0] for node in ("n1", "n2")]


def test_unlike_cards_get_unlike_types_and_a_display_card_gets_none():
    small = (2, "Quadro P400", {"memory_mb": 2048})
    made = plan("cluster", {"n1": with_gpus((0, A100), (1, H100)), "n2": with_gpus((0, A100_80), small)})
    assert types(made) == ["gpu:a100-sxm4-40gb:1,gpu:h100:1", "gpu:a100-sxm4-80gb:1"]
    assert "Quadro P400 is taken for a display card" in made["warnings"]
    assert new(with_gpus(small))[0] == "gpu:p400:1"
    assert (
        new(with_gpus((0, A100), small), hosts={"n1": {"slurm_gpus": [{"Type": "p400"}]}})[0] == "gpu:p400:1"
    )


def test_a_card_that_comes_later_leaves_the_others_their_type():
    probes = built({"n1": with_gpus((0, A100))}, nodes=["n1"])
    renamed = {"n1": with_gpus((0, "A100-SXM4-40GB")), "n2": with_gpus((0, A100_80))}
    assert types(plan("cluster", probes | renamed)) == ["gpu:a100:1", "gpu:a100-sxm4-80gb:1"]


def from_the_release(probes, **live):
    """As a cluster that was built with no NVML, and whose record has neither types nor display cards."""
    plain = {host: probe | NO_PLUGIN for host, probe in probes.items()}
    old = built(plain, live)
    record = json.loads(old["head"]["controller"]["record"]) | {"format": 3}
    for hardware in filter(None, (host["hardware"] for host in record["hosts"].values())):
        del hardware["affinity"]
        hardware["gpus"] = [{key: card[key] for key in ("minor", "name", "mig")} for card in hardware["gpus"]]
    old["head"]["controller"]["record"] = json.dumps(record)
    return old | probes


def test_an_existing_cluster_keeps_its_types_and_its_display_card():
    probes = from_the_release({"n1": with_gpus((0, A100)), "n2": with_gpus((0, A100_80), (1, "DGX Display"))})
    for _ in range(2):
        made = plan("cluster", probes)
        assert types(made) == ["gpu:a100:1", "gpu:a100:1,gpu:dgxdisplay:1"]
        probes["head"]["controller"]["record"] = made["record"]["content"]


@pytest.mark.parametrize(
    ("live", "is_switched"),
    [
        ({"jobs": job(1, nodes="n2")}, True),
        ({"jobs": job(1, nodes="n1")}, False),
        ({"jobs": job(1, "SUSPENDED", "n1")}, False),
        ({"jobs": job(1, "PENDING")}, False),
        ({"jobs": job(1, "PENDING"), "drained": {"n1": "for NVML"}}, True),
        ({"jobs": None}, False),
    ],
)
def test_nvml_numbers_the_cards_anew_only_where_no_job_has_one(live, is_switched):
    made = plan("cluster", from_the_release({"n1": CROSSED}, **live))
    assert ("AutoDetect=nvml" in gres(made), "wait for a run" in made["warnings"]) == (
        is_switched,
        not is_switched,
    )
    assert (
        host_record.load(made["record"]["content"])["n1"].hardware.affinity == ["none", "nvml"][is_switched]
    )


def test_a_job_that_starts_there_during_the_run_stops_the_change():
    probes = from_the_release({"n1": CROSSED})
    assert "the cores or GPUs of n1 change" in refusal(
        plan, stage="cluster", probes=probes, later_jobs=job(1, nodes="n1")
    )


def test_a_busy_node_keeps_nvmls_order_when_the_plugin_has_gone():
    probes = built({"n1": CROSSED}, {"jobs": job(1, nodes="n1")})
    assert gres(plan("cluster", probes | {"n1": CROSSED | NO_PLUGIN})) == new(CROSSED)


def test_the_sites_own_slices_are_scheduled_beside_whole_cards_that_have_shards():
    assert new(with_gpus((0, A100), (1, A100, OWN_SLICES)), slurm_gpu_shards=4) == [
        "gpu:a100:1,gpu:3g.20gb:1,gpu:1g.5gb:1,shard:4",
        f"Name=gpu Type=a100 {FLAG} File=/dev/nvidia0",
        "Name=shard Count=4 File=/dev/nvidia0",
        "AutoDetect=nvml",
    ]
    lines = new(with_gpus((1, A100, OWN_SLICES), (0, A100)), slurm_gpu_shards=4)
    assert [line.rpartition("File=")[2] for line in lines[1:3]] == ["/dev/./nvidia0"] * 2


@pytest.mark.parametrize(
    ("probe", "words"),
    [
        (with_gpus((0, A100, OWN_SLICES), has_plugin=False), "MIG needs Slurm's NVML plugin"),
        (with_gpus((0, A100, OWN_SLICES | {"fills_sockets": False})), "l3cache_as_socket"),
        (with_gpus((0, A100, {"mig": True})), "is in MIG mode, but has no slice"),
    ],
)
def test_slices_that_slurm_could_not_use_are_refused(probe, words):
    assert words in refusal(plan, stage="cluster", probes=on_system("debian12", {"n1": probe}))


def test_a_type_that_nvml_would_give_to_a_slice_is_refused():
    probes = {
        "n1": with_gpus((0, "NVIDIA H100 NVL"), (1, "NVIDIA H100 NVL", OWN_SLICES)),
        "n2": with_gpus((0, H100)),
    }
    assert "could not tell" in refusal(plan, stage="cluster", probes=probes)


def test_shards_are_tracked_and_charged_and_a_limit_on_gpus_alone_is_named():
    options = {"slurm_accounting": True, "slurm_gpu_shards": 4, "slurm_qos": {"q": {"GrpTRES": "gres/gpu=1"}}}
    made = plan("cluster", {"n1": CROSSED}, **options)
    assert ",gres/shard" in text_of(made, "slurm.conf")
    assert "GRES/gpu=20,GRES/shard=5" in text_of(made, "slurm.conf")
    assert "does not count shards" in made["warnings"]


@pytest.mark.parametrize(("before", "after", "is_refused"), [(0, 4, False), (4, 8, True), (4, 0, True)])
def test_shards_may_come_under_a_running_job_but_not_change(before, after, is_refused):
    probes = built({"n1": CROSSED}, {"jobs": job(1, nodes="n1")}, slurm_gpu_shards=before)
    if is_refused:
        assert "would end or strand 1" in refusal(plan, probes=probes, slurm_gpu_shards=after)
    else:
        assert gres(plan("cluster", probes, slurm_gpu_shards=after))[0] == "gpu:a100:2,shard:8"


def test_a_node_keeps_its_shards_while_slurm_remembers_a_job_that_used_them():
    probes = built({"n1": CROSSED}, {"nodes_of_shard_jobs": ["n[1-2]"]}, slurm_gpu_shards=4)
    assert "slurm_gpu_shards (n[1-2]): it would lose its shards" in refusal(plan, probes=probes)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"slurm_gpu_shards": -1}, "not a whole number"),
        ({"slurm_gpu_shards": True}, "not a whole number"),
        (
            {"slurm_gpu_shards": 2, "slurm_gres": [{"Name": "mps", "Count": 100}]},
            "already shares the cards, with mps",
        ),
    ],
)
def test_bad_shards(variables, words):
    assert words in refusal(**variables)


def test_a_busy_node_that_the_record_lacks_keeps_the_order_of_its_devices():
    probes = from_the_release({"n1": CROSSED}, jobs=job(1, nodes="n1"))
    probes["head"]["controller"]["record"] = None
    assert "AutoDetect=nvml" not in gres(plan("cluster", probes))


@pytest.mark.parametrize(("kept", "is_named"), [(0, True), (1, False)])
def test_a_card_that_is_left_out_ahead_of_the_others_is_named(kept, is_named):
    made = plan("cluster", {"n1": CROSSED}, hosts={"n1": {"slurm_gpus": [{"File": f"/dev/nvidia{kept}"}]}})
    assert ("it leaves out /dev/nvidia1" in made["warnings"]) == is_named

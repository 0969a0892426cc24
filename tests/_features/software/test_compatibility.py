"""GPU generation against driver, CUDA and cuDNN."""

import re

import pytest
import yaml

from builders import LICENSED, cluster, on_system, plan, refusal, with_cards
from slurmwright._cluster import host_record
from slurmwright._slurm import gpu_generations
from slurmwright._slurm.hardware import Card, Hardware


def checked(software, n1, n2=None, **options):
    return plan(probes={"n1": n1, "n2": n2 or {}}, slurm_software=software, **LICENSED, **options)


@pytest.mark.parametrize(
    ("product", "pci_id", "name"),
    [
        ("Tesla K40m", "1023", "Kepler"),
        ("Tesla K80", "102d", "Kepler"),
        ("Tesla M60", "13f2", "Maxwell"),
        ("Tesla P100-PCIE-16GB", "15f8", "Pascal"),
        ("NVIDIA GeForce GTX 1070", "1b81", "Pascal"),
        ("Tesla V100-SXM2-16GB", "1db1", "Volta"),
        ("Tesla T4", "1eb8", "Turing"),
        ("Quadro RTX 4000", "1eb1", "Turing"),
        ("NVIDIA GeForce GTX 1660 Ti", "2182", "Turing"),
        ("NVIDIA A100-SXM4-40GB", "20b0", "Ampere"),
        ("NVIDIA RTX A6000", "2230", "Ampere"),
        ("NVIDIA H100 80GB HBM3", "2330", "Hopper"),
        ("NVIDIA L40S", "26b9", "Ada"),
        ("NVIDIA RTX 6000 Ada Generation", "26b1", "Ada"),
        ("NVIDIA B200", "2901", "Blackwell"),
        ("NVIDIA GeForce RTX 5090", "2b85", "Blackwell"),
    ],
)
def test_a_cards_name_and_its_pci_id_give_its_generation(product, pci_id, name):
    assert (
        gpu_generations.of_pci_id(pci_id).name == gpu_generations.of_type(Card(0, product).type).name == name
    )


@pytest.mark.parametrize(
    ("card", "driver", "software", "message"),
    [
        ("v100", None, ["cuda/13.1"], "(n1): cuda/13.1 does not run on Volta GPUs, which take 12.9 at most"),
        ("v100", None, ["cuda", "cuda/13.1"], "cuda/13.1 does not run on Volta"),
        ("v100", None, ["cudnn/9.12"], "cudnn/9.12 does not run on Volta GPUs, which take 9.10 at most"),
        ("k40", None, ["cuda"], "cuda/12.9 does not run on Kepler GPUs, which take 11.8 at most"),
        ("b200", None, ["cuda/12.6"], "which take 12.8 or later"),
        ("h100", "550.163.01", ["cuda/13.1"], "cuda/13.1 needs driver 580 or later"),
    ],
)
def test_what_a_gpu_cannot_run_is_refused(card, driver, software, message):
    assert message in refusal(checked, software=software, n1=with_cards(card, installed=driver))


@pytest.mark.parametrize("card", ["k40", "v100", "a100", "h100", "b200"])
def test_the_set_that_a_refusal_names_is_accepted(card):
    advice = refusal(checked, software=["cuda/13.1"], n1=with_cards(card, installed="470.256.02")).partition(
        "works:"
    )[2]
    driver = re.search(r"driver (\d+)", advice)[1]
    software = [yaml.safe_load(entry) for entry in re.findall(r"\{.*\}|cud\w+/[\d.]*\d", advice)]
    probes = on_system("debian12", {"n1": with_cards(card, installed=f"{driver}.1")})
    made = plan(probes=probes, slurm_software=software, **LICENSED)
    assert ([prefix["name"] for prefix in made["software"]["prefixes"]], made["warnings"]) == (
        ["cuda", "cudnn"],
        "",
    )


def test_mixed_nodes_each_need_one_version_and_hear_if_it_is_not_the_default():
    made = checked(["cuda/13.1", "cuda/12.9"], with_cards("v100"), with_cards("b200"))
    assert re.fullmatch(
        r"slurm_software \(n1\): cuda/13.1 .*; jobs there must load cuda/12.9.", made["warnings"]
    )


def test_cudnn_must_be_built_for_a_toolkit_that_the_gpu_runs():
    software = ["cuda/12.4", "cuda/12.9", "cudnn"]
    assert "built for cuda/12.4" in refusal(
        checked, software=software, n1=with_cards("b200"), n2=with_cards("v100")
    )


def test_a_sites_old_toolkit_is_published_with_a_warning():
    made = checked([{"name": "cuda/8.0", "path": "/tools/cuda-8.0"}], with_cards("v100"))
    assert "cuda/8.0 does not run on Volta" in made["warnings"]


def test_a_display_card_that_the_inventory_leaves_out_has_no_say():
    hosts = {"n1": {"slurm_gpus": [{"Type": "a100", "Count": 1}]}, "n2": {"slurm_gpus": []}}
    assert checked(["cuda"], with_cards("a100", "k40"), with_cards("k40"), hosts=hosts)["warnings"] == ""


def test_a_node_that_is_down_counts_with_its_recorded_cards():
    known = {"n1": host_record.KnownHost(None, Hardware(1, 1, 1, 1, 1000, (Card(0, "Tesla K40m"),)))}
    probes = {"head": {"controller": {"record": host_record.dump(known)}, "munge_key": "held"}}
    message = refusal(plan, probes=probes, down=["n1"], slurm_software=["cuda"], **LICENSED)
    assert "(n1): cuda/12.9 does not run on Kepler" in message


def test_declared_gpus_are_checked_with_no_host():
    gpus = [{"Type": "v100_32gb", "File": "/dev/nvidia0"}]
    assert "does not run on Volta" in refusal(
        cluster, slurm_gpus=gpus, slurm_software=["cuda/13.1"], **LICENSED
    )


@pytest.mark.parametrize(("driver", "is_told"), [("550.163.01", True), ("575.57.08", False)])
def test_the_summary_says_when_the_driver_cannot_load_ptx(driver, is_told):
    summary = checked(["cuda"], with_cards("v100", installed=driver), stage="cluster")["summary"]
    assert any("cannot load the PTX of cuda/12.9" in line for line in summary) is is_told

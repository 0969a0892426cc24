from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.slurm import parse_nodes

from builders import hardware, plan, refusal
from slurmwright._cluster import host_record

RECORD = (Path(__file__).parents[1] / "samples/hosts-format-3.json").read_text()
WITH_RECORD = {"head": {"controller": {"record": RECORD}}}


def slurm_conf(made):
    return made["files"][0]["content"]


@pytest.mark.parametrize("absence", ["down", "outside"])
def test_an_absent_node_keeps_its_line_from_the_record(absence):
    made = plan("cluster", WITH_RECORD, **{absence: ["n2"]})
    expected = "NodeName=n2 NodeAddr=192.0.2.77 CPUs=16 Sockets=1 CoresPerSocket=8 ThreadsPerCore=2"
    expected += " RealMemory=29696 Gres=gpu:t4:1"
    assert expected in slurm_conf(made).splitlines()
    assert host_record.load(made["record"]["content"])["n2"] == host_record.load(RECORD)["n2"]
    assert made["verify"]["nodes"] == ["n1"]


def test_a_node_that_was_never_seen_is_left_out_unless_declared():
    made = plan("cluster", down=["n2"])
    assert "n2" not in slurm_conf(made)
    assert "Left out of slurm.conf: n2" in made["summary"]
    declared = plan("cluster", down=["n2"], hosts={"n2": {"slurm_node": {"CPUs": 4, "RealMemory": 8000}}})
    assert "NodeName=n2 CPUs=4 RealMemory=8000\n" in slurm_conf(declared)
    assert "no compute node has ever been reached" in refusal(plan, stage="cluster", down=["n1", "n2"])


def test_check_mode_on_bare_hosts_does_not_claim_that_there_are_no_gpus():
    bare = {host: {"hardware": None, "hardware_error": "slurmd: not found"} for host in ("n1", "n2")}
    assert "GPUs: not known yet" in plan("cluster", bare, check_mode=True)["summary"]
    assert "slurmd: not found" in refusal(plan, stage="cluster", probes=bare)


def test_the_sites_dns_is_not_overruled_by_addresses():
    assert "192.0.2." not in slurm_conf(plan("cluster", slurm_manage_hosts_file=False))
    assert "SlurmctldHost=head(192.0.2.1)" in slurm_conf(plan("cluster"))


def test_a_log_under_dev_is_neither_made_nor_rotated():
    daemon = plan("cluster", slurm_config={"SlurmctldLogFile": "/dev/null"})["slurmctld"]
    assert daemon["log_file"] is None
    assert [item["path"] for item in daemon["create_if_missing"]] == ["/var/lib/slurm/slurmctld"]


def test_the_next_step_names_a_partition_that_has_gpus():
    probes = {"n2": {"hardware": hardware([(0, "Tesla T4")])}}
    made = plan("cluster", probes, slurm_partitions={"cpu": {"Nodes": "n1"}, "gpu": {"Nodes": "n2"}})
    assert made["next_steps"][-1].strip() == "srun -p gpu --gres=gpu:1 nvidia-smi -L"


def test_a_reason_cannot_pose_as_a_field_of_the_node():
    node = parse_nodes(
        "NodeName=n1 Arch=x86_64\n   Gres=gpu:t4:1\n   State=IDLE+DRAIN ThreadsPerCore=1\n   Partitions=a,b\n"
        "   BootTime=None SlurmdStartTime=None\n   Reason=was State=DOWN Port=x [root@2026-01-01T00:00:00]\n"
    )["n1"]
    assert node[:7] == ({"IDLE", "DRAIN"}, None, True, ["a", "b"], "was State=DOWN Port=x", "n1", None)

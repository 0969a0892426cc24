"""Decisions about hosts, on made-up probes. The scenarios plant the same faults for real."""

import pytest

from builders import plan, refusal

TWO_LINKS = {"network": {"addresses": ["192.0.2.2", "198.51.100.2"]}}


@pytest.mark.parametrize(
    ("probes", "message"),
    [
        (
            {"n1": {"system": {"id": "rocky8.10", "name": "Rocky Linux 8.10"}}},
            "(n1): Rocky Linux 8.10 is not supported",
        ),
        ({"n1": {"slurm": {"version": "25.05.1-1"}}}, "25.05 on n1 is newer than the controller's 24.11"),
        ({"n1": {"system": {"id": "debian12"}}}, "22.05 on n1 is too old"),
        ({"n1": {"slurm": {"version": "20.11.4-2"}}}, "version 20.11 is not supported"),
        ({"n1": {"clock": {"offset": -400}}}, "7 minutes behind on n1"),
        (
            {"n1": {"users": {"munge": [102, 103]}}, "n2": {"users": {"sshd": [102, 9]}}},
            "(n2): 102 belongs to sshd",
        ),
        (
            {"n1": {"groups": {"slurm": 1}}, "n2": {"groups": {"slurm": 2}}},
            "slurm's gid: the hosts disagree: 1 on n1",
        ),
        (
            {"n1": {"network": {"addresses": ["192.0.2.3"], "default_address": None}}},
            "share the address 192.0.2.3",
        ),
        ({"n1": {"network": TWO_LINKS["network"] | {"default_address": None}}}, "Set slurm_network"),
        ({"head": {"controller": {"record": "{"}}}, "the record is damaged"),
        ({"head": {"controller": {"record": '{"format": 5}'}}}, "format 5"),
        ({"n1": {"munge_key": "a"}, "n2": {"munge_key": "b"}}, "members disagree: key 1 on n1; key 2 on n2"),
    ],
)
def test_refusals(probes, message):
    assert message in refusal(plan, probes=probes)


def test_slurm_network_picks_among_interfaces():
    probes = {
        host: {"network": {"addresses": [f"192.0.2.{n}", f"198.51.100.{n}"]}}
        for n, host in enumerate(["head", "n1"], 1)
    }
    assert plan(nodes=["n1"], probes=probes)["hosts_block"] == "192.0.2.1 head\n192.0.2.2 n1\n"
    chosen = plan(nodes=["n1"], probes=probes, slurm_network="198.51.100.0/24")
    assert chosen["hosts_block"] == "198.51.100.1 head\n198.51.100.2 n1\n"


def test_a_new_host_needs_the_controller_in_the_limit():
    assert "Add head to --limit" in refusal(plan, outside=["head"])


def test_a_limit_that_reaches_nobody_is_not_green():
    assert "--limit (n1): none of its hosts" in refusal(plan, outside=["head", "n2"], down=["n1"])

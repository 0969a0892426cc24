"""Decisions about hosts, on made-up probes. The scenarios plant the same faults for real."""

import base64

import pytest
from ansible.module_utils._slurmwright.munge import munge_key as on_hosts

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
        ({"head": {"controller": {"record": '{"format": 4}'}}}, "format 4"),
        ({"n1": {"munge_key": "a"}, "n2": {"munge_key": "b"}}, "members disagree: key 1 on n1; key 2 on n2"),
    ],
)
def test_refusals(probes, message):
    assert message in refusal(plan, probes=probes)


def test_an_id_that_hosts_agree_on_is_kept_unless_the_admin_wants_another():
    probes = {"n1": {"users": {"munge": [102, 103]}, "groups": {"munge": 103}}}
    accounts = plan(probes=probes)["accounts"]
    assert {user["name"]: user["uid"] for user in accounts["users"]} == {"slurm": 64030, "munge": 102}
    assert accounts["groups"] == {"slurm": 64030, "munge": 103}
    assert "it is 102 there, but the inventory says 900" in refusal(plan, probes=probes, slurm_munge_uid=900)


def test_a_users_extra_group_must_exist_everywhere():
    probes = {host: {"groups": {"video": 44}} for host in ("head", "n1")}
    users = {"student": {"uid": 2001, "groups": ["video"]}}
    assert "(n2): the group video does not exist" in refusal(plan, probes=probes, slurm_users=users)


def test_slurm_network_picks_among_interfaces():
    probes = {
        host: {"network": {"addresses": [f"192.0.2.{n}", f"198.51.100.{n}"]}}
        for n, host in enumerate(["head", "n1"], 1)
    }
    assert plan(nodes=["n1"], probes=probes)["hosts_block"] == "192.0.2.1 head\n192.0.2.2 n1\n"
    chosen = plan(nodes=["n1"], probes=probes, slurm_network="198.51.100.0/24")
    assert chosen["hosts_block"] == "198.51.100.1 head\n198.51.100.2 n1\n"


def test_short_names_are_listed_only_where_unambiguous():
    assert plan(nodes=["a.x", "a.y", "b.x"])["hosts_block"].splitlines()[1:] == [
        "192.0.2.2 a.x",
        "192.0.2.3 a.y",
        "192.0.2.4 b.x b",
    ]


@pytest.mark.parametrize(
    ("host", "hostname", "is_wrong"), [("n1.x", "n1", False), ("n1", "n1.x", False), ("n1.x", "n1.y", True)]
)
def test_hostnames(host, hostname, is_wrong):
    made = plan(nodes=[host], probes={host: {"network": {"hostname": hostname}}}, slurm_set_hostname=True)
    assert made["hosts"][host]["needs_hostname"] is is_wrong


def test_a_line_of_the_sites_own_that_contradicts_ours_is_pointed_out():
    warnings = plan(
        probes={"n1": {"network": {"hosts_file": {"n2": "203.0.113.9", "printer": "203.0.113.1"}}}}
    )["warnings"]
    assert warnings == "/etc/hosts (n1): a line of the site's own gives n2 another address than Slurm uses."


@pytest.mark.parametrize(
    ("held", "source", "holder", "needy"),
    [
        ({}, "new", "head", ["head", "n1", "n2"]),
        ({"n2": "a"}, "held", "n2", ["head", "n1"]),
        ({"head": "a", "n1": "b", "n2": "b"}, "held", "head", ["n1", "n2"]),
    ],
)
def test_where_the_munge_key_comes_from(held, source, holder, needy):
    made = plan(probes={host: {"munge_key": key} for host, key in held.items()})
    assert made["munge"] == {"source": source, "holder": holder}
    assert [host for host, own in made["hosts"].items() if own["needs_munge_key"]] == needy


def test_no_key_is_made_while_a_member_might_hold_one():
    assert "n2 could not be asked" in refusal(plan, down=["n2"])
    assert plan(down=["n2"], slurm_new_cluster=True)["munge"]["source"] == "new"


def test_a_supplied_key_is_recognised_on_hosts_and_not_changed_under_a_limit():
    key = bytes(range(64))
    options = {
        "slurm_munge_key": base64.encodebytes(key).decode(),
        "probes": {"head": {"munge_key": "old"}, "n1": {"munge_key": on_hosts.fingerprint(key)}},
    }
    assert [own["needs_munge_key"] for own in plan(**options)["hosts"].values()] == [True, False, True]
    assert "without --limit" in refusal(plan, outside=["n2"], **options)


def test_a_new_host_needs_the_controller_in_the_limit():
    assert "Add head to --limit" in refusal(plan, outside=["head"])


def test_a_limit_that_reaches_nobody_is_not_green():
    assert "--limit (n1): none of its hosts" in refusal(plan, outside=["head", "n2"], down=["n1"])


def test_a_host_keeps_its_time_daemon_unless_servers_are_named():
    probes = {"n1": {"clock": {"daemon": "ntpsec", "is_synchronised": False}}}
    made = plan(probes=probes)
    assert [own["time"]["daemon"] for own in made["hosts"].values()] == ["chrony", "ntpsec", "chrony"]
    assert "time (n1): ntpsec is installed, but the clock is not synchronised" in made["warnings"]
    hosts = plan(probes=probes, slurm_time_servers=["head", "ntp.example.org"])["hosts"]
    assert (hosts["head"]["time"]["serves"], hosts["head"]["time"]["servers"]) == (True, ["ntp.example.org"])
    assert (hosts["n1"]["time"]["daemon"], hosts["n1"]["time"]["servers"]) == (
        "chrony",
        ["head", "ntp.example.org"],
    )
    assert plan(slurm_manage_time=False)["hosts"]["n1"]["time"] is None

"""Which ports each host opens, and to whom."""

import ipaddress

from ansible.module_utils._slurmwright import firewall
from hypothesis import given
from hypothesis import strategies as st

from builders import EVERYTHING, built, plan
from slurmwright._features.firewall.plan import networks


def test_each_host_opens_only_its_own_ports():
    probes = {host: {"firewall": "ufw"} for host in ("head", "login", "n1", "n2")}
    options = {"groups": {"slurm_login": ["login"]}, "hosts": {"n2": {"slurm_manage_firewall": False}}}
    ports = plan(probes=probes, slurm_time_servers=["head"], **options, **EVERYTHING)["firewalls"]["ports"]
    profiles = {
        host: firewall.ufw_profile(firewall.merged(own, "32768\t60999\n")) for host, own in ports.items()
    }
    assert {host: profile.split("ports=")[1].strip() for host, profile in profiles.items()} == {
        "head": "111,875,2049,6817,6819,32768:60999/tcp|111,123,875/udp",
        "login": "32768:60999/tcp",
        "n1": "22,1024:65535/tcp",
    }


def test_the_live_ports_stay_open_while_a_change_may_be_rolled_back():
    made = plan(probes=built({"head": {"firewall": "ufw"}}), slurm_config={"SlurmctldPort": 7002})[
        "firewalls"
    ]
    assert made["ports"]["head"]["tcp"] == ["7002", "ephemeral", "6817"]
    assert made["final_ports"]["head"]["tcp"] == ["7002", "ephemeral"]


def test_other_nodes_are_asked_about_firewalls_only_where_the_cluster_has_one():
    def asked(**probes):
        made = plan(nodes=["n1", "n2", "n3"], probes=built(probes), run=("add_node", "n3"))
        return set(made["firewalls"]["ports"])

    assert asked() == set()
    assert asked(head={"firewall": "firewalld"}) == {"head", "n1", "n2"}


@given(st.sets(st.integers(0, 40)))
def test_the_rules_cover_the_members_and_no_other_address(numbers):
    members = {f"192.0.2.{number}" for number in numbers}
    assert {str(address) for rule in networks(members) for address in ipaddress.ip_network(rule)} == members

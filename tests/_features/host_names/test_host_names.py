"""Hostnames, and the block in /etc/hosts."""

import pytest

from builders import plan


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
